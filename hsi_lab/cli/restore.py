"""The `restore` command: list a workspace's backups, or put one back."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hsi_lab
from hsi_lab.base.wording import counted
from hsi_lab.cli.display import print_table, progress_display
from hsi_lab.cli.options import DEFAULT_WORKSPACE, WorkspaceFolder
from hsi_lab.cli.shots import changing


def restore(
    backup: Annotated[
        Path | None, Argument(metavar="[BACKUP]", help="By default the newest sound one.", readable=False)
    ] = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    list_only: Annotated[bool, Option("--list", help="Only list the backups.")] = False,
    keep: Annotated[
        bool, Option("--keep", help="Restore nothing: accept the changes made to it by another program.")
    ] = False,
) -> None:
    """Bring back a lost or damaged workspace from its backups."""
    from hsi_lab.workspace import backups, locate

    folder = locate.find_existing_workspace(workspace).absolute()
    if list_only:
        rows = [
            (path.name, f"{backups.made_at(path).astimezone():%Y-%m-%d %H:%M}")
            for path in locate.backups_in(folder)
        ]
        print_table([("Backup", "Made"), *rows], left=(0, 1))
        return
    if keep:
        backups.accept_changes(folder)
        hsi_lab.export(folder)
        print(f"{folder} is kept as it is.")
        return
    with progress_display("Restoring"):
        restored = hsi_lab.restore(folder, backup)
    with changing(folder) as opened:
        print(
            f"Restored the backup of {restored.made_at.astimezone():%Y-%m-%d %H:%M}, with "
            f"{counted(len(opened.shots), 'shot')} and "
            f"{counted(len(opened.corrections.log()), 'correction')}. "
            "Score again any shots that came later."
        )
    if restored.set_aside:
        print(f"The database that it replaced is kept as {restored.set_aside}.")
