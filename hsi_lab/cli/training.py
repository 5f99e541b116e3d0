"""`train` and `evaluate`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import hsi_lab
from acquisition.errors import UsageError
from hsi_lab.base.wording import counted
from hsi_lab.cli.display import exit_if_failed, print_json, print_table, progress_display
from hsi_lab.cli.options import (
    DEFAULT_WORKSPACE,
    AsJson,
    Bands,
    Device,
    MixSimulated,
    Overwrite,
    Seed,
    SpeciesOption,
    WorkspaceFolder,
    reads_shots,
)
from hsi_lab.cli.summary import print_new_model
from hsi_lab.cli.teaching import print_finder_assessment

if TYPE_CHECKING:
    from hsi_lab.learning.accuracy import Assessment

Data = Annotated[Path, Argument(metavar="DATA", help="A folder per class, or a labelled workspace.")]
ModelName = Annotated[str, Argument(metavar="MODEL", help="A model's or finder's folder, length or starter.")]


@reads_shots
def train(
    data: Data,
    out: Annotated[Path, Option(metavar="MODEL", help="The folder for the model and its report.")],
    whole: Annotated[bool, Option("--whole", help="Each file is one specimen, not a tray.")] = False,
    species: SpeciesOption = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    bands: Bands = None,
    preset: Annotated[
        str | None,
        Option(metavar="NAME", help="fast (the default for trays), frozen (for --whole), whole or paper."),
    ] = None,
    architecture: Annotated[
        str | None, Option(metavar="NAME", help="A timm network. Join several with + for an ensemble.")
    ] = None,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="Pretrained weights, for a bench with no network.")
    ] = None,
    epochs: Annotated[
        int | None, Option(metavar="N", help="Passes over the data. By default the preset's.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="N", help="Crops in a step. By default the preset's.")
    ] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="X", help="The peak rate. By default the preset's.")
    ] = None,
    window: Annotated[
        str | None,
        Option(metavar="WxH", help="The crop in pixels, such as 192x64. By default validation chooses it."),
    ] = None,
    refit: Annotated[bool, Option(help="After validating, train on with all shots.")] = True,
    seed: Seed = 0,
    device: Device = None,
    mix_simulated: MixSimulated = False,
    compare_with: Annotated[
        str | None, Option(metavar="M", help="Also score this model on the held-out shots.")
    ] = None,
    **options: Any,
) -> None:
    """Train a model on your own trays or photos."""
    with progress_display() as progress:
        assessment = hsi_lab.train(
            data,
            out=out,
            whole=whole,
            species=species,
            workspace=workspace,
            bands=bands,
            preset=preset,
            architecture=architecture,
            weights=weights,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            window=None if window is None else _window_px(window),
            refit=refit,
            seed=seed,
            device=device,
            mix_simulated=mix_simulated,
            compare_with=compare_with,
            progress=progress,
            **options,
        )
    _print_assessment(assessment, "held-out shot", out)
    if (by_length := assessment.length_rule) and by_length.accuracy > assessment.accuracy:
        print("The length rule did better. Check the labels, or add trays, before you use this model.")
    print_new_model(out)
    exit_if_failed([failure.message for failure in assessment.failures])


@reads_shots
def evaluate(
    model: ModelName,
    data: Data,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report, its figures and tables.")],
    include_training_shots: Annotated[
        bool, Option("--include-training-shots", help="Also score shots that the model was trained on.")
    ] = False,
    species: SpeciesOption = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Measure a model's accuracy on labelled trays, or a finder's."""
    from classifiers.finder.network import FINDER_FILE

    if Path(model, FINDER_FILE).is_file():
        with progress_display() as progress:
            found = hsi_lab.evaluate_finder(
                model, data, out=out, overwrite=overwrite, progress=progress, **options
            )
        print_finder_assessment(found, out, as_json=as_json)
        return
    with progress_display() as progress:
        assessment = hsi_lab.evaluate(
            model,
            data,
            out=out,
            include_training_shots=include_training_shots,
            species=species,
            workspace=workspace,
            overwrite=overwrite,
            progress=progress,
            **options,
        )
    if as_json:
        print_json(assessment.to_dict())
    else:
        _print_assessment(assessment, "shot", out)
    exit_if_failed([failure.message for failure in assessment.failures])


def _window_px(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"\s*([0-9]{1,4})\s*[x×]\s*([0-9]{1,4})\s*", text, re.IGNORECASE)
    if sides is None:
        raise UsageError(f"--window is {text}. Give its width and height in pixels, such as 192x64.")
    return int(sides[1]), int(sides[2])


def _print_assessment(assessment: "Assessment", kind_of_shot: str, folder: Path) -> None:
    metrics = assessment.metrics
    rows = assessment.summary_rows()
    print_table([list(rows[0]), *(list(row.values()) for row in rows)])
    noun = ("specimen", "specimens") if assessment.model.whole else ("larva", "larvae")
    print(f"\nOn {counted(metrics.larvae, *noun)} in {counted(metrics.shots, kind_of_shot)}.")
    for note in assessment.notes:
        print(note)
    if assessment.suspects:
        print(f"The report shows {counted(len(assessment.suspects), 'likely wrong label')}.")
    print(f"Report: {folder / 'report.html'}")
