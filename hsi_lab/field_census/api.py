"""The census: from counts on fronds to a report on which blocks to treat, and by when."""

from pathlib import Path
from typing import TYPE_CHECKING

from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.field_census.register.dates import DateOrder
from hsi_lab.workspace.workspace import DEFAULT_FOLDER

if TYPE_CHECKING:
    from hsi_lab.field_census.issuing import Census


def census(
    register: AnyPath | None = None,
    *,
    out: AnyPath,
    workspace: AnyPath = DEFAULT_FOLDER,
    threshold: float | None = None,
    language: str | None = None,
    instar_days: str | None = None,
    last_treatable: str | None = None,
    interval_days: int | None = None,
    dates: DateOrder | None = None,
    score: bool = False,
    progress: Progress = no_progress,
) -> "Census":
    """Write `report.html`, `report.pdf`, `census.xlsx` and `blocks.csv` into `out`.

    A row that cannot be used is listed in the result's `problems`, and the others are still reported.

    Parameters
    ----------
    register
        A table of the fronds examined, or an issued report's archive. Without one, the workspace's
        sample details are used.
    threshold
        Live larvae per frond. By default the station's, and else 10.
    language
        ``"en"``, ``"ms"`` or ``"id"``.
    instar_days, last_treatable
        How long an instar lasts, as in ``"10-14"`` or ``"10-14,S1=7-9"``; and the oldest that is treatable.
    dates
        For a register whose dates could be in either order.
    score
        First score the register's shots that the workspace does not hold.
    """
    from hsi_lab.field_census.issuing import issue  # not above, since the station imports this package

    options = {
        "threshold": threshold,
        "instar_days": instar_days,
        "last_treatable": last_treatable,
        "interval_days": interval_days,
        "language": language,
    }
    source = None if register is None else Path(register)
    return issue(source, Path(workspace), Path(out), options, dates, score, progress)
