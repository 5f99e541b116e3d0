"""`doctor`."""

import typer

import hsi_lab
from hsi_lab.cli.display import print_table, progress_display
from hsi_lab.cli.options import DEFAULT_WORKSPACE, WorkspaceFolder


def doctor(workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Check the installation, the machine and the workspace."""
    with progress_display("Checking"):
        checks = hsi_lab.doctor(workspace)
    print_table([(check.name, check.status, check.detail) for check in checks], left=(0, 1, 2))
    if any(check.status == "fault" for check in checks):
        raise typer.Exit(1)
