"""`species list`, `species show` and `species fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from hsi_lab.cli.display import print_table
from hsi_lab.cli.options import Overwrite

if TYPE_CHECKING:
    from classifiers.instars import DyarTest
    from classifiers.species import Range

app = Typer(no_args_is_help=True, help="See a pest's stages, or measure your own.")


@app.command("list")
def list_species() -> None:
    """List the species that are shipped."""
    from classifiers.species import shipped_species

    rows = [
        (each.name, _figure(each.threshold), " ".join(each.stage_names), " ".join(each.lengths_mm))
        for each in shipped_species()
    ]
    print_table([("Species", "Threshold", "Stages", "With a length"), *rows], left=(0, 2, 3))


@app.command()
def show(name: Annotated[str, Argument(metavar="NAME|FILE", help="A shipped species, or a file.")]) -> None:
    """Check a species, and show its figures and their sources."""
    from classifiers.species import load_species

    species = load_species(name)
    print(f"{species.name}. Threshold: {_figure(species.threshold)} per {species.sampling_unit}.\n")
    rows = [
        (stage.name, _figure(stage.length_mm), _figure(stage.days), "yes" if stage.treatable else "no")
        for stage in species.stages
    ]
    if rows:
        print_table([("Stage", "Length (mm)", "Days", "Treatable"), *rows])
        print()
    for key, source in species.sources.items():
        print(f"{key}{' (an estimate)' if key in species.estimates else ''}: {source}")
    print("", *species.limitations, sep="\n")


@app.command()
def fit(
    data: Annotated[Path, Argument(metavar="DATA", help="A workspace, or a table of sizes in millimetres.")],
    out: Annotated[Path, Option(metavar="FILE", help="The species file to write, ending in .toml.")],
    name: Annotated[str | None, Option(metavar="TEXT", help="The species' name.")] = None,
    species: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Keep this species' other figures.")
    ] = None,
    threshold: Annotated[float | None, Option(metavar="X", help="Live larvae per frond.")] = None,
    size: Annotated[str | None, Option(metavar="COLUMN", help="The table's sizes.")] = None,
    stage: Annotated[str | None, Option(metavar="COLUMN", help="The table's stages.")] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="The larva or tray, if it has several rows.")
    ] = None,
    labels: Annotated[bool, Option(help="Use the stages that are given, rather than a mixture.")] = True,
    instars: Annotated[int | None, Option(metavar="N", help="Fit a mixture of so many instars.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a species file from measured larvae. Without labels, find the instars too."""
    from hsi_lab.learning.species_fit import fit_species

    result = fit_species(
        data,
        out=out,
        name=name,
        species=species,
        threshold=threshold,
        size=size,
        stage=stage,
        group=group,
        labels=labels,
        instar_count=instars,
        overwrite=overwrite,
    )
    rows = [
        (each.name, result.counts[each.name], _figure(each.length_mm), _figure(each.length_sd_mm))
        for each in result.species.stages
        if each.name in result.counts
    ]
    print_table([("Stage", "Measured", f"Mean of {result.measure}", "SD"), *rows])
    print()
    if not result.labelled:
        print("The instars were found without labels. One that was not sampled shifts their numbers.")
    if result.accuracy is not None:
        split = f"split by {result.grouped_by}" if result.grouped_by else "with each row as another larva"
        print(f"Size alone stages {result.accuracy:.1%} correctly in cross-validation, {split}.")
    if result.dyar:
        print(_describe_dyar(result.dyar))
    if result.simulated:
        print("The larvae are simulated, so this says nothing about real ones.")
    print(*result.species.limitations, f"Wrote {out} and {result.histogram}.", sep="\n")


def _describe_dyar(dyar: "DyarTest") -> str:
    ratio = f"Dyar's ratio is {dyar.ratio:.3f}"
    if dyar.holds is None:
        return f"{ratio}. Testing it takes three instars."
    moults = ", ".join(f"{each:.3f}" for each in dyar.ratios)
    test = "" if dyar.p_value is None else f"; p = {dyar.p_value:.2g} that they are equal"
    verdict = "within 10% from moult to moult" if dyar.holds else "not constant, so an instar may be missing"
    return f"{ratio} ({moults}{test}): {verdict}."


def _figure(value: "float | Range | None") -> str:
    if value is None:
        return "unknown"
    return "–".join(f"{each:g}" for each in (dict.fromkeys(value) if isinstance(value, tuple) else [value]))
