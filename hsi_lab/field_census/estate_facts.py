"""What a census knows of the estate besides its counts: blocks, weather, gangs, treatments and prices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import shapely

from acquisition.errors import UsageError
from hsi_lab.base.paths import AnyPath, as_path
from hsi_lab.estate.blocks import EstateBlock, EstateMap
from hsi_lab.estate.reading import blocks_for, kept_blocks, read_blocks
from hsi_lab.field_census.forecast.weather import Weather, weather_of
from hsi_lab.field_census.register.dates import DateOrder
from hsi_lab.field_census.work_orders.applications import Application, read_prices
from hsi_lab.workspace.workspace import Workspace

_MAX_GANGS = 100


@dataclass(frozen=True, kw_only=True)
class EstateOptions:
    """The options of `census` with these names."""

    boundaries: AnyPath | None = None
    temperature: float | AnyPath | None = None
    gangs: int | str | Sequence[str] | None = None
    products: AnyPath | None = None


@dataclass
class EstateFacts:
    """It is archived with the census.

    Attributes
    ----------
    gangs
        They share the blocks that have no gang of their own.
    prices
        Of treating a hectare, by product.
    """

    blocks: EstateMap = field(default_factory=EstateMap)
    weather: Weather = field(default_factory=Weather)
    gangs: list[str] = field(default_factory=list)
    applications: list[Application] = field(default_factory=list)
    prices: dict[str, float] = field(default_factory=dict)

    def update(self, options: EstateOptions, workspace: Workspace | None, dates: DateOrder | None) -> None:
        """Apply the options, over what a workspace has kept. It keeps them too, but for the temperature."""
        if options.temperature is not None:
            self.weather = weather_of(options.temperature, dates)
        given: dict[str, Any] = {}
        if options.gangs is not None:
            given["gangs"] = _gang_names(options.gangs)
        if options.products is not None:
            given["prices"] = read_prices(as_path(options.products, "products"))
        for name in ("gangs", "prices"):
            kept = workspace.database.setting(name) if workspace else None
            setattr(self, name, given.get(name, kept or getattr(self, name)))
        if workspace and not workspace.is_read_only:
            self.blocks = blocks_for(workspace.folder, options.boundaries)
            for name, value in given.items():
                workspace.database.set(name, value)
            return
        if workspace:
            self.blocks = kept_blocks(workspace.folder)
        if options.boundaries is not None:
            self.blocks = self.blocks.updated(read_blocks(Path(options.boundaries)))

    def to_dict(self) -> dict[str, Any]:
        blocks = [vars(block) | {"outline": shapely.to_wkb(block.outline, hex=True)} for block in self.blocks]
        return vars(self) | {"blocks": blocks, "weather": vars(self.weather)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        try:
            blocks = [
                EstateBlock(**each | {"outline": shapely.from_wkb(each["outline"])})
                for each in stored["blocks"]
            ]
        except shapely.errors.ShapelyError as error:
            raise ValueError(error) from error
        applications = list(map(Application.from_stored, stored["applications"]))
        return cls(
            EstateMap(blocks), Weather(**stored["weather"]), stored["gangs"], applications, stored["prices"]
        )


def _gang_names(gangs: int | str | Sequence[str]) -> list[str]:
    if str(gangs).isdecimal():
        names = [str(number) for number in range(1, min(int(str(gangs)), _MAX_GANGS + 1) + 1)]
    else:
        parts = str(gangs).split(",") if isinstance(gangs, str | int) else gangs
        names = list(dict.fromkeys(filter(None, map(str.strip, parts))))
    if not 0 < len(names) <= _MAX_GANGS:
        raise UsageError(f"--gangs is {gangs}. Give 1 to {_MAX_GANGS}, or names such as North,South.")
    return names
