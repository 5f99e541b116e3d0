"""`record_treatments`: a filled-in work order into the workspace."""

from hsi_lab.base.paths import AnyPath, as_path
from hsi_lab.field_census.register.dates import DateOrder
from hsi_lab.field_census.work_orders.applications import Application, keep_applications, read_applications
from hsi_lab.workspace.workspace import DEFAULT_FOLDER, Workspace


def record_treatments(
    work_order: AnyPath, *, workspace: AnyPath = DEFAULT_FOLDER, dates: DateOrder | None = None
) -> list[Application]:
    """Record the treatments in a filled-in work order, for later censuses. If a row is faulty, none is.

    Parameters
    ----------
    work_order
        The `work-order.xlsx` of a census, or a table with `block`, `treated_on`, and perhaps `estate`,
        `product` and `hectares`. Giving a work order again corrects its earlier rows.
    dates
        ``"day-first"`` or ``"month-first"``, for dates that could be in either order.

    Returns
    -------
    list of Application
        The rows that had a date of treatment.
    """
    path = as_path(work_order, "work_order")
    applications = read_applications(path, dates)
    with Workspace(workspace, create=True, near=[path]) as opened:
        keep_applications(opened, applications)
    return applications
