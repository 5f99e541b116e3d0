"""The scales and references that a workspace keeps."""

import json
import os
from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from acquisition.cube import Cube
from acquisition.errors import HsiLabError, UsageError
from acquisition.files import absolute, flush_to_disk
from acquisition.formats import open_cube
from acquisition.formats.writing import write_cube
from calibration.panel import PERFECT_WHITE, Panel
from calibration.references import References
from calibration.stored import Calibration, Kind, Setup
from hsi_lab.base.paths import AnyPath
from hsi_lab.workspace.database import Database, setup_from_json, setup_to_json
from hsi_lab.workspace.names import name_key

_MAX_VALID_HOURS = 100 * 365 * 24


class Calibrations:
    """Each keeps its number for good, since results name the one they used."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, *, withdrawn: bool = False) -> list[Calibration]:
        """Return those in use; with `withdrawn`, the withdrawn ones too."""
        rows = self._database.execute(
            "SELECT number, kind, setup, valid_hours, exposure_ms, any_rows, mm_per_px, white, dark, panel "
            "FROM calibrations WHERE ? OR NOT withdrawn",
            withdrawn,
        )
        with self._database.decoding():
            rigs, rig_of = self.rigs(), self._database.setting("rigs of scales") or {}
            return [
                replace(each, rig=rig_of.get(str(each.number), ""), rigs=rigs)
                for each in map(self._calibration, rows)
            ]

    def rigs(self) -> dict[str, str]:
        """Return each folder that has been named as a fixed rig's, with the rig's name."""
        stored = self._database.setting("rigs") or {}
        return {str(self._database.full_path(folder)): name for folder, name in stored.items()}

    def name_rig(self, name: str, folder: AnyPath, scales: Sequence[int] = ()) -> None:
        """Record that one fixed rig takes the shots in a folder and in those below it.

        Parameters
        ----------
        name
            Any name. The rig's stored scales serve all the folders that have it.
        scales
            The numbers of stored scales that are this rig's, besides any of no rig measured in the folder.
        """
        name = name_key(str(name))
        folder = absolute(Path(folder))
        if not name:
            raise UsageError("The rig's name is empty. Give any name, such as --rig bench.")
        database = self._database
        with database.transaction():
            stored = {each.number: each for each in self.all() if each.kind == "scale"}
            if unknown := set(scales) - stored.keys():
                raise HsiLabError(
                    f"{database.folder} has no scale {min(unknown)}. See 'hsi-lab calibrate list'."
                )
            database.set("rigs", (database.setting("rigs") or {}) | {database.stored_path(folder): name})
            rigs = self.rigs()
            adopted = {
                str(number): name
                for number, each in stored.items()
                if number in scales or (not each.rig and each.setup.rig_among(rigs) == name)
            }
            database.set("rigs of scales", (database.setting("rigs of scales") or {}) | adopted)

    def has_scale(self, rig: str) -> bool:
        """Tell whether a scale has been stored for a named rig."""
        return any(each.rig == name_key(str(rig)) for each in self.all())

    def faults(self) -> list[str]:
        """Say what is wrong with each stored reference that cannot be read to its end."""
        found = []
        for calibration in self.all():
            for file in (*calibration.white, *calibration.dark):
                try:
                    cube = open_cube(Path(file))
                    for bands, rows in cube.tiles():
                        cube.read(bands, rows)
                except HsiLabError as error:
                    found.append(
                        f"{error} Or withdraw calibration {calibration.number}, and record it again."
                    )
        return found

    def add_scale(
        self, shot: Cube, mm_per_px: float, valid_hours: float, rig: str | None = None
    ) -> Calibration:
        """Keep the scale measured in a stored cube. `rig` names the rig, and the cube's folder as its own."""
        with self._database.transaction():
            number = self._add("scale", shot, valid_hours, mm_per_px=mm_per_px).number
            if rig is not None:
                self.name_rig(rig, shot.path.parent, [number])
            elif named := Setup.of(shot).rig_among(self.rigs()):
                rig_of = self._database.setting("rigs of scales") or {}
                self._database.set("rigs of scales", rig_of | {str(number): named})
            return next(each for each in self.all() if each.number == number)

    def add_references(self, references: References, valid_hours: float) -> Calibration:
        """Keep copies of references."""
        _check_period(valid_hours)
        folder = f"references/{os.urandom(6).hex()}"

        def copies(kind: str, frames: Sequence[Cube]) -> list[str]:
            names = [f"{folder}/{kind}{number}.h5" for number in range(1, len(frames) + 1)]
            for frame, name in zip(frames, names, strict=True):
                write_cube(frame, self._database.full_path(name))
            return names

        white, dark = copies("white", references.whites), copies("dark", references.darks)
        flush_to_disk(list(map(self._database.full_path, white + dark)))  # before the database names them
        return self._add(
            "references", references.frames[0], valid_hours, white=white, dark=dark, panel=references.panel
        )

    def withdraw(self, number: int) -> None:
        """Stop using a calibration. The next `score` redoes the shots that used it."""
        if not self._database.execute(
            "UPDATE calibrations SET withdrawn = 1 WHERE number = ? RETURNING 1", number
        ):
            raise HsiLabError(
                f"{self._database.folder} has no calibration {number}. See 'hsi-lab calibrate list'."
            )

    def _calibration(self, row: Sequence[Any]) -> Calibration:
        def files(listed: str) -> tuple[str, ...]:
            return tuple(str(self._database.full_path(name)) for name in json.loads(listed))

        number, kind, setup, valid_hours, exposure_ms, any_rows, mm_per_px, white, dark, panel = row
        return Calibration(
            number=number,
            kind=kind,
            setup=setup_from_json(setup),
            valid_hours=valid_hours,
            exposure_ms=exposure_ms,
            any_rows=bool(any_rows),
            mm_per_px=mm_per_px,
            white=files(white),
            dark=files(dark),
            panel=Panel(*map(tuple, json.loads(panel))),
        )

    def _add(
        self,
        kind: Kind,
        cube: Cube,
        valid_hours: float,
        *,
        mm_per_px: float | None = None,
        white: Sequence[str] = (),
        dark: Sequence[str] = (),
        panel: Panel = PERFECT_WHITE,
    ) -> Calibration:
        _check_period(valid_hours)
        row = {
            "kind": kind,
            "setup": setup_to_json(Setup.of(cube)),
            "valid_hours": valid_hours,
            "exposure_ms": cube.capture.exposure_ms,
            "any_rows": cube.scans_lines or cube.shape[0] == 1,
            "mm_per_px": mm_per_px,
            "white": json.dumps(white),
            "dark": json.dumps(dark),
            "panel": json.dumps(astuple(panel)),
        }
        number = self._database.insert("calibrations", row)
        return next(each for each in self.all() if each.number == number)


def _check_period(valid_hours: float) -> None:
    if not 0 < valid_hours <= _MAX_VALID_HOURS:
        raise UsageError("--valid-days must be above 0, and under 100 years.")
