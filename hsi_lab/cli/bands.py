"""The `bands` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import hsi_lab
from hsi_lab.base.wording import bands_listed
from hsi_lab.cli.display import exit_if_failed, print_table, progress_display, tell
from hsi_lab.cli.options import Overwrite, Seed, SpeciesOption, reads_shots

if TYPE_CHECKING:
    from hsi_lab.band_study.api import BandStudy


@reads_shots
def bands(
    data: Annotated[
        Path,
        Argument(metavar="DATA", help="A folder per class, a labelled workspace, or a table of spectra."),
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for report.html, bands.json and the tables.")
    ],
    species: SpeciesOption = None,
    count: Annotated[
        int | None, Option(metavar="N", help="How many bands. By default the fewest that do as well as any.")
    ] = None,
    max_count: Annotated[int, Option(metavar="N", help="The most bands to try.")] = 8,
    methods: Annotated[
        str | None,
        Option(
            "--methods",
            "--method",
            metavar="A,B",
            help="all, or some of: forward, pairs, ratios (the defaults), "
            "floating, anova, mi, spa, cars, vip.",
        ),
    ] = None,
    classifier: Annotated[str, Option(metavar="NAME", help="lda, knn (weighted) or svm.")] = "lda",
    range_nm: Annotated[
        str | None,
        Option("--range", metavar="FIRST:LAST", help="Choose only among these wavelengths, in nm."),
    ] = None,
    min_spacing: Annotated[
        float | None,
        Option(metavar="NM", help="The least distance between bands. By default the filter width."),
    ] = None,
    filter_width: Annotated[
        float, Option(metavar="NM", help="Judge each band as a filter this wide at half its height.")
    ] = 0,
    smooth: Annotated[int, Option(metavar="N", help="Savitzky-Golay smoothing over this many bands.")] = 0,
    derivative: Annotated[int, Option(metavar="N", help="Use the first or second derivative.")] = 0,
    snv: Annotated[bool, Option("--snv", help="Standardise each spectrum.")] = False,
    whole: Annotated[bool, Option("--whole", help="Each file is one specimen.")] = False,
    folds: Annotated[int, Option(metavar="N", help="Folds of the outer validation.")] = 5,
    repeats: Annotated[
        int | None,
        Option(metavar="N", help="Repeats of those folds. By default 3, or 1 past 1,000 specimens."),
    ] = None,
    seed: Seed = 0,
    cache: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where spectra are kept between runs. By default inside --out."),
    ] = None,
    confirm: Annotated[
        int, Option(metavar="N", help="Train DenseNet121 on the best N sets, and on the species' own bands.")
    ] = 0,
    epochs: Annotated[int | None, Option(metavar="N", help="Epochs of each --confirm training.")] = None,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="Starting weights for --confirm, as in train.")
    ] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Find the few bands that stage your larvae best."""
    with progress_display() as progress:
        study = hsi_lab.select_bands(
            data,
            out=out,
            species=species,
            count=count,
            max_count=max_count,
            methods=methods,
            classifier=classifier,
            range_nm=range_nm,
            min_spacing_nm=min_spacing,
            filter_width_nm=filter_width,
            smooth=smooth,
            derivative=derivative,
            snv=snv,
            whole=whole,
            folds=folds,
            repeats=repeats,
            seed=seed,
            cache=cache,
            confirm=confirm,
            epochs=epochs,
            weights=weights,
            overwrite=overwrite,
            progress=progress,
            **options,
        )
    _print_study(study)
    print(f"\nReport: {out / 'report.html'}. Train on these bands with --bands {out / 'bands.json'}")
    exit_if_failed([failure.message for failure in study.failures])


def _print_study(study: "BandStudy") -> None:
    from hsi_lab.band_study.conclusion import remarks
    from hsi_lab.band_study.study import interval_text

    for remark in remarks(study):
        tell(remark)
    headline, *sentences = study.conclusion
    print(f"{headline}\n")
    rows = [
        *((study.comparison_name(key), each.accuracy, each.interval) for key, each in study.results.items()),
        *(
            (f"DenseNet121, {bands_listed(each.bands_nm)}", each.accuracy, each.interval)
            for each in study.confirmations
        ),
    ]
    cells = [(name, f"{accuracy:.1%}", interval_text(interval)) for name, accuracy, interval in rows]
    print_table([("On unseen shots", "Accuracy", "95% interval"), *cells])
    print("", *sentences, sep="\n")
