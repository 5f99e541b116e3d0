"""`models`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import hsi_lab
from hsi_lab.base.wording import counted
from hsi_lab.cli.display import print_table, progress_display
from hsi_lab.cli.options import DEFAULT_WORKSPACE, WorkspaceFolder

if TYPE_CHECKING:
    from hsi_lab.pipeline.results import Larva

app = Typer(no_args_is_help=True, help="List, import, choose and compare the workspace's models.")

ModelName = Annotated[str, Argument(metavar="MODEL", help="A model's folder or name, length or starter.")]


@app.command("list")
def list_all(workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """List the models that are kept here or have scored shots."""
    with hsi_lab.Workspace(workspace) as opened:
        rows = [
            (
                each.card.name,
                each.card.digest,
                "current" if each.is_current else "kept" if each.is_kept else "",
                " ".join(each.card.classes),
                ("simulated larvae" if each.card.simulated else "real larvae") if each.card.window else "",
                f"{each.card.validation['accuracy']:.1%}" if each.card.validation else "",
                each.shots,
            )
            for each in opened.models.all()
        ]
    print_table(
        [("Model", "Digest", "Status", "Classes", "Trained on", "Held-out accuracy", "Shots"), *rows],
        left=range(5),
    )


@app.command("import")
def import_model(
    model: ModelName,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    name: Annotated[str | None, Option(metavar="TEXT", help="What to call it here.")] = None,
) -> None:
    """Copy a model into the workspace."""
    with hsi_lab.Workspace(workspace, create=True) as opened:
        card = opened.models.add(model, name=name).card
    print(f"Imported {card.name}. Score with --model, or make it the default with 'hsi-lab models use'.")


@app.command()
def use(model: ModelName, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Import a model, and score with it by default."""
    with hsi_lab.Workspace(workspace, create=True) as opened:
        card = opened.models.use(model).card
    print(f"{card.name} is the current model of {workspace}.")
    if card.photos:
        print("It was trained on photos, so cubes get the length rule, or starter if they are simulated.")
    if card.simulated:
        print("It was trained on simulated larvae, so real shots still get the length rule.")


@app.command()
def compare(
    first: Annotated[str, Argument(metavar="MODEL")],
    second: Annotated[str, Argument(metavar="OTHER")],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Show the larvae on which two models disagree. Score with both first."""
    with progress_display() as progress:
        comparison = hsi_lab.compare_models(first, second, workspace=workspace, progress=progress)
    rows = [
        (each.shot, each.first.number, _said(each.first), _said(each.second), each.first.label)
        for each in comparison.disagreements
    ]
    if rows:
        print_table([("Shot", "Larva", first, second, "A person"), *rows], left=(0, 2, 3, 4))
        print()
    print(
        f"They disagree on {len(rows):,} of {counted(comparison.larvae, 'larva', 'larvae')}, "
        f"in the {counted(comparison.shots, 'shot')} that both have scored."
    )


def _said(larva: "Larva") -> str:
    return f"{larva.predicted} {larva.confidence:.0%}"
