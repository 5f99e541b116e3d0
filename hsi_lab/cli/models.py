"""The `models` commands: the models and finders that a workspace keeps."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import hsi_lab
from hsi_lab.base.wording import counted
from hsi_lab.cli.display import print_table, progress_display
from hsi_lab.cli.options import DEFAULT_WORKSPACE, WorkspaceFolder
from hsi_lab.cli.summary import from_here

if TYPE_CHECKING:
    from hsi_lab.pipeline.results import Larva
    from hsi_lab.workspace.finders import KnownFinder
    from hsi_lab.workspace.models import KnownModel

app = Typer(no_args_is_help=True, help="List, import, choose and compare the workspace's models and finders.")

ModelName = Annotated[
    str, Argument(metavar="MODEL", help="A model's or finder's folder or name, length, starter or general.")
]


@app.command("list")
def list_all(workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """List the models and finders that are kept here or have scored shots."""
    with hsi_lab.Workspace(workspace) as opened:
        models, finders = opened.models.all(), opened.finders.all()
    header = ("Model", "Digest", "Status", "Classes", "Trained on", "Held-out accuracy", "Shots")
    print_table([header, *map(_model_row, models)], left=range(5))
    if finders:
        print()
        finder_header = ("Finder", "Status", "Held-out precision", "Held-out recall", "Shots")
        print_table([finder_header, *map(_finder_row, finders)], left=range(2))


@app.command("import")
def import_model(
    model: ModelName,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    name: Annotated[str | None, Option(metavar="TEXT", help="What to call it here.")] = None,
) -> None:
    """Copy a model or a finder into the workspace."""
    with hsi_lab.Workspace(workspace, create=True) as opened:
        if opened.finders.is_finder(model):
            name, option = opened.finders.add(model, name=name).card.name, "--finder"
        else:
            name, option = opened.models.add(model, name=name).card.name, "--model"
    print(f"Imported {name}. Score with {option}, or make it the default with 'hsi-lab models use'.")


@app.command()
def use(model: ModelName, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Import a model or a finder, and score with it by default."""
    with hsi_lab.Workspace(workspace, create=True) as opened:
        if opened.finders.is_finder(model):
            name = opened.finders.use(model).card.name
            print(f"{name} is the current finder of {from_here(opened.folder)}.")
            print("Score earlier shots again to redo them with it. Their corrections stay.")
            return
        card, species = opened.models.use(model).card, opened.species
    print(f"{card.name} is the current model of {from_here(opened.folder)}.")
    if not card.species.is_same(species):
        print(f"It is of {card.species.name}, so it is not used while the species is {species.name}.")
    if card.photos:
        print("It was trained on photos, so cubes get the length rule, or starter if they are simulated.")
    if card.simulated:
        print("It was trained on simulated larvae, so real shots still get the length rule.")


@app.command()
def compare(
    first: Annotated[str, Argument(metavar="MODEL", help="A model's folder or name.")],
    second: Annotated[str, Argument(metavar="OTHER", help="The model to compare it with.")],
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


def _status(known: "KnownModel | KnownFinder") -> str:
    if known.is_current:
        return "current"
    return "kept" if known.is_kept else ""


def _model_row(model: "KnownModel") -> tuple[object, ...]:
    card, trained_on = model.card, ""
    if card.window:
        trained_on = "simulated larvae" if card.simulated else "real larvae"
    accuracy = f"{card.validation['accuracy']:.1%}" if card.validation else ""
    return card.name, card.digest, _status(model), " ".join(card.classes), trained_on, accuracy, model.shots


def _finder_row(finder: "KnownFinder") -> tuple[object, ...]:
    errors = finder.card.errors
    shares = (f"{errors.precision:.1%}", f"{errors.recall:.1%}") if errors else ("", "")
    return finder.identity, _status(finder), *shares, finder.shots
