"""The `explain` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hsi_lab
from hsi_lab.cli.display import exit_if_failed, print_table, progress_display
from hsi_lab.cli.options import DEFAULT_WORKSPACE, Overwrite, WorkspaceFolder, reads_shots


@reads_shots
def explain(
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="Cubes, photos, or folders of them.", readable=False)
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")],
    model: Annotated[
        str | None, Option(metavar="M", help="By default the one that 'score' would use.")
    ] = None,
    larva: Annotated[
        list[int] | None, Option(metavar="N", help="Only this larva. It can be repeated.")
    ] = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Show each specimen's top classes, occlusion map, feature maps and colours."""
    from hsi_lab.explanations.api import REPORT_FILE

    with progress_display() as progress:
        explained = hsi_lab.explain(
            paths,
            out=out,
            model=model,
            larvae=larva or (),
            workspace=workspace,
            overwrite=overwrite,
            progress=progress,
            **options,
        )
    rows = [
        (
            f"{shot.path.name} (simulated)" if shot.simulated else shot.path.name,
            each.larva.number,
            each.larva.stage or each.larva.kind,
            ", ".join(f"{name} {probability:.0%}" for name, probability in each.top_classes[:3]),
        )
        for shot, explanations in explained.shots
        for each in explanations
    ]
    print_table([("Shot", "Larva", "Class", "Likeliest"), *rows], left=(0, 2, 3))
    print(f"\nReport: {out / REPORT_FILE}")
    exit_if_failed([failure.message for failure in explained.failures])
