"""The census: from counts on fronds to a report on which blocks to treat, and by when."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acquisition.errors import UsageError
from classifiers.species import Species
from hsi_lab.base.defaults import WORKSPACE_FOLDER
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath, as_path, path_list
from hsi_lab.documents.grids import Grid, grid_of_frame
from hsi_lab.field_census.estate_facts import EstateOptions
from hsi_lab.field_census.issuing import CensusRequest, issue
from hsi_lab.field_census.register.dates import DateOrder
from hsi_lab.field_census.result import Census

if TYPE_CHECKING:
    from pandas import DataFrame


def census(
    register: "AnyPath | Sequence[AnyPath] | DataFrame | None" = None,
    *,
    out: AnyPath | None = None,
    workspace: AnyPath | None = WORKSPACE_FOLDER,
    species: AnyPath | Species | None = None,
    threshold: float | Mapping[str, float] | None = None,
    language: str | None = None,
    instar_days: str | None = None,
    last_treatable: str | None = None,
    interval_days: int | None = None,
    temperature: float | AnyPath | None = None,
    boundaries: AnyPath | None = None,
    gangs: int | str | Sequence[str] | None = None,
    products: AnyPath | None = None,
    dates: DateOrder | None = None,
    headings: Mapping[str, str] | None = None,
    score: bool = False,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Census:
    """Judge each block against the threshold, and say which to treat and by when.

    A block whose verdict could be changed by anything unread or ambiguous is ``undecided``, with its reason.

    Parameters
    ----------
    register
        The fronds examined: one or more files, or a DataFrame. Or an issued report's archive, to make it
        again. Without one, the workspace's sample details are used. A zipped export of ODK or Kobo, and a
        filled-in work order, may be among the files.
    out
        The folder for `report.html`, `report.pdf`, `census.xlsx` and `blocks.csv`, and for any maps and work
        order. Without one, no report is written.
    workspace
        By default the one that the register belongs to, if there is one. None uses and makes none.
    species
        A name or a species file, for the counts that name none. By default the workspace's.
    threshold
        Live larvae per frond, for that species; or a threshold for each of several, by name. By default
        the station's, and else each species' own.
    language
        ``"en"``, ``"ms"`` or ``"id"``.
    instar_days, last_treatable
        How long an instar lasts, as in ``"10-14"`` or ``"10-14,S1=7-9"``; and the oldest that is treatable.
    interval_days
        Days until the next census; by default 14.
    temperature
        For the forecast: a mean in °C, or a table of dates and temperatures. By default 27 °C.
    boundaries
        The blocks, as GeoJSON, KML, a shapefile or a table with their hectares.
    gangs
        How many, or their names. They share the blocks that `boundaries` gives no gang.
    products
        A table of the user's own products, with `price per ha`. A workspace keeps these three.
    dates
        ``"day-first"`` or ``"month-first"``, for a register whose dates could be in either order.
    headings
        What the register's own headings mean, as in ``{"Kawasan": "block", "Skor": "ignore"}``. The
        workspace remembers them.
    score
        First score the register's shots that the workspace does not hold.
    overwrite
        Also replace files in `out` that hsi-lab did not write, or that were edited.
    progress
        Called with a task's name, and the steps done and in all.

    Returns
    -------
    Census
        The blocks, most urgent first, and the rows that could not be used.

    Examples
    --------
    >>> import pandas as pd
    >>> counts = [22, 31, 18, 27, 25, 35]
    >>> frame = pd.DataFrame({"block": "007", "date": "2026-03-02", "palm": range(1, 7), "larvae": counts})
    >>> census(frame).to_dataframe()[["block", "fronds", "verdict"]]
      block  fronds verdict
    0   007       6   above
    """
    if not isinstance(headings or {}, Mapping):
        raise UsageError(f"headings is of type {type(headings).__name__}. Give a dict of their meanings.")
    return issue(
        CensusRequest(
            sources=_sources(register),
            out=None if out is None else as_path(out, "out"),
            workspace=None if workspace is None else as_path(workspace, "workspace"),
            species=species,
            rule_options={
                "threshold": threshold,
                "instar_days": instar_days,
                "last_treatable": last_treatable,
                "interval_days": interval_days,
                "language": language,
            },
            headings=headings or {},
            estate_options=EstateOptions(
                boundaries=boundaries, temperature=temperature, gangs=gangs, products=products
            ),
            dates=dates,
            score=score,
            overwrite=overwrite,
            progress=progress,
        )
    )


def _sources(register: Any) -> list[Path | Grid]:
    if register is None:
        return []
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    if pandas and isinstance(register, pandas.DataFrame):
        return [grid_of_frame(register)]
    if isinstance(register, Mapping):
        raise UsageError("register is a dict. Give a path, a list of paths or a pandas DataFrame.")
    paths = {Path(each).absolute(): Path(each) for each in path_list(register, "register")}
    if not paths:
        raise UsageError("register names no file. Give a path, or None for the workspace's own details.")
    return list(paths.values())
