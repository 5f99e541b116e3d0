"""`teach`, and what `evaluate` prints for a finder."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import hsi_lab
from hsi_lab.base.wording import counted
from hsi_lab.cli.display import print_json, print_table, progress_display, tell
from hsi_lab.cli.options import AsJson, Bands, Device, Overwrite, Seed, reads_shots

if TYPE_CHECKING:
    from hsi_lab.learning.teaching.report import FinderAssessment

UnlabelledAreEmpty = Annotated[
    bool,
    Option("--unlabelled-are-empty", help="A picture with no labels holds no specimen. Else it is left out."),
]
_NAMES_SHOWN = 3


@reads_shots
def teach(
    data: Annotated[
        Path, Argument(metavar="DATA", help="A workspace with checked shots, a COCO file or a YOLO folder.")
    ],
    out: Annotated[Path, Option(metavar="FINDER", help="The folder for the finder and its report.")],
    bands: Bands = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="How long to train. By default 600 to 2,500.")
    ] = None,
    unlabelled_are_empty: UnlabelledAreEmpty = False,
    seed: Seed = 0,
    device: Device = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Teach the finder your own specimens and grounds."""
    with progress_display() as progress:
        assessment = hsi_lab.teach(
            data,
            out=out,
            bands=bands,
            steps=steps,
            seed=seed,
            device=device,
            unlabelled_are_empty=unlabelled_are_empty,
            overwrite=overwrite,
            progress=progress,
            **options,
        )
    print_finder_assessment(assessment, out, as_json=as_json)
    if assessment.is_better and not as_json:
        print(f"Use it with 'hsi-lab score --finder {out}', or keep it with 'hsi-lab models import {out}'.")


def print_finder_assessment(assessment: "FinderAssessment", folder: Path, *, as_json: bool) -> None:
    """Print a finder's figures beside the shipped one's."""
    if unlabelled := assessment.unlabelled:
        names = ", ".join(path.name for path in unlabelled[:_NAMES_SHOWN])
        tell(
            f"Left out {counted(len(unlabelled), 'picture')} without labels, such as {names}. "
            "If they hold no specimen, add --unlabelled-are-empty."
        )
    if as_json:
        print_json(assessment.to_dict())
        return
    is_taught = assessment.finder.card.size is not None
    rows = [
        (
            score.name,
            f"{score.errors.precision:.1%}",
            f"{score.errors.recall:.1%}",
            f"{score.errors.f1:.3f}",
            f"{score.count_error:.1%}",
        )
        for score in ([assessment.score, assessment.shipped] if is_taught else [assessment.score])
    ]
    print_table([("Finder", "Precision", "Recall", "F1", "Count error"), *rows])
    errors, kind = assessment.score.errors, "held-out specimen" if assessment.is_held_out else "specimen"
    print(
        f"\nOn {counted(errors.found + errors.missed, kind)} "
        f"in {counted(len(assessment.score.pictures), 'picture')}."
    )
    if assessment.worst:
        print(f"Most errors: {', '.join(each.path.name for each in assessment.worst[:_NAMES_SHOWN])}.")
    if is_taught and not assessment.is_better:
        print("It is no better than the shipped finder. Keep that one, or label more pictures.")
    print(f"Report: {folder / 'report.html'}")
