"""`species fit`: write a species file from a lab's own measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import tomli_w
from matplotlib.figure import Figure
from scipy import stats

from acquisition.errors import HsiLabError, UsageError
from acquisition.outputs import replacing_own
from acquisition.scan import natural_order
from classifiers import instars
from classifiers.species import MAX_STAGES, Species, Stage, identify, load_species, shipped_species
from hsi_lab.base.paths import AnyPath
from hsi_lab.documents.csv_files import write_csv
from hsi_lab.learning.sizes import MeasuredLarvae, from_table, from_workspace
from hsi_lab.workspace.locate import is_workspace
from hsi_lab.workspace.workspace import Workspace

_LEAST_SIZES = 10
_SIGNIFICANT_DIGITS = 4
_MAX_BINS = 80


@dataclass(frozen=True, kw_only=True)
class SpeciesFit:
    """What `fit_species` found."""

    species: Species
    """As it was written."""
    counts: dict[str, int]
    """How many measurements each fitted stage has."""
    labelled: bool
    """False if the stages were found as a mixture."""
    accuracy: float | None
    """Of staging by size, cross-validated; None without labels, or with too few groups."""
    dyar: instars.DyarTest | None
    """None unless two or more consecutive stages were measured."""
    measure: str
    grouped_by: str
    simulated: bool
    histogram: Path
    """An SVG file, with a CSV file of the same name beside it."""


def fit_species(
    data: AnyPath,
    *,
    out: AnyPath,
    name: str | None = None,
    species: str | PathLike[str] | Species | None = None,
    threshold: float | None = None,
    size: str | None = None,
    stage: str | None = None,
    group: str | None = None,
    labels: bool = True,
    instar_count: int | None = None,
    overwrite: bool = False,
) -> SpeciesFit:
    """Measure each stage's size, test Dyar's rule, and write a species file and a histogram.

    Parameters
    ----------
    data
        A workspace, or a table with a row for each measurement in millimetres.
    out
        The TOML file to write.
    name
        By default that of `species`, else the file's.
    species
        A species whose other figures are kept. By default a workspace's own, if the labels are its stages.
    threshold
        Live larvae per sampling unit.
    size, stage, group
        The table's columns: the size, the stage, and the larva or tray, which a split never parts.
    labels
        False ignores any stages. Without them, the instars are found as a mixture.
    instar_count
        How many instars the mixture has, if that is known.
    overwrite
        Also replace files that hsi-lab did not write, or that were edited.
    """
    path = Path(out)
    if path.suffix.lower() != ".toml":
        raise UsageError(f"--out is {out}. Give a file that ends in .toml.")
    if instar_count is not None and not 1 <= instar_count <= instars.MAX_INSTARS:
        raise UsageError(f"--instars is {instar_count}. Give 1 to {instars.MAX_INSTARS}.")
    base = None if species is None else load_species(species)
    if is_workspace(Path(data)):
        with Workspace(data) as workspace:
            measured, its_own = from_workspace(workspace), workspace.species
        if base is None and name is None and labels and any(map(its_own.stage_name, set(measured.labels))):
            base = its_own
    else:
        measured = from_table(Path(data), size, stage, group)

    labelled = labels and instar_count is None and any(measured.labels)
    stage_of = _stages_given(measured, base) if labelled else np.full(len(measured.labels), "unsorted")
    kept = stage_of != ""
    if kept.sum() < _LEAST_SIZES:
        raise HsiLabError(
            f"{data} has only {kept.sum()} usable sizes. Measure at least {_LEAST_SIZES} larvae."
        )
    sizes_mm = measured.sizes_mm[kept]
    if labelled:
        names = _in_order(stage_of[kept], sizes_mm, base, data)
        numbers = np.array([names.index(each) for each in stage_of[kept]])
    else:
        numbers = instars.find_instars(sizes_mm, instar_count)
        names = _names_for(numbers.max() + 1, base, data)

    source = f"{len(sizes_mm)} measurements of {measured.measure} in {Path(data).absolute().name}"
    source += " (simulated larvae)" if measured.simulated else ""
    source += "" if labelled else ", sorted into instars by a mixture"
    fitted = _with_sizes(base or Species(name=path.stem), names, sizes_mm, numbers, source, labelled)
    if name is not None:
        fitted = replace(fitted, name=name, aliases=fitted.aliases if fitted.is_named(name) else ())
    content = fitted.to_dict() | ({} if threshold is None else {"threshold": threshold})
    try:
        fitted = Species.from_dict(content)
    except ValueError as error:
        raise HsiLabError(f"{data} gives no valid species: {error}. Check the labels and options.") from error

    histogram = path.with_name(f"{path.stem}-sizes.svg")
    with replacing_own(path, overwrite=overwrite) as staged:
        staged.write_text(_as_toml(fitted), encoding="utf-8")
        _draw_histogram(staged.with_name(histogram.name), sizes_mm, numbers, names, measured.measure)
    consecutive = len(names) > 1 and np.ptp([fitted.stage_names.index(each) for each in names]) < len(names)
    groups = measured.groups[kept]
    return SpeciesFit(
        species=fitted,
        counts=dict(zip(names, np.bincount(numbers).tolist(), strict=True)),
        labelled=labelled,
        accuracy=instars.cross_validated_accuracy(sizes_mm, numbers, groups) if labelled else None,
        dyar=instars.dyar_test(sizes_mm, numbers, measured.larvae[kept]) if consecutive else None,
        measure=measured.measure,
        grouped_by=measured.grouped_by,
        simulated=measured.simulated,
        histogram=histogram,
    )


def _stages_given(measured: MeasuredLarvae, base: Species | None) -> np.ndarray:
    """Give each stage one spelling, and another species' larvae an empty one."""
    spellings: dict[str, str] = {}
    stages = {}
    for label in dict.fromkeys(measured.labels.tolist()):
        if base and (identity := identify(label, (base, *shipped_species()))):
            stages[label] = (identity[1] or "") if identity[0] is base else ""
        else:
            stages[label] = spellings.setdefault(label.casefold().replace(" ", ""), label)
    return np.array([stages[label] for label in measured.labels.tolist()])


def _in_order(stage_of: np.ndarray, sizes_mm: np.ndarray, base: Species | None, data: AnyPath) -> list[str]:
    """Sort the stages. Numbered ones go by number, so that a mix-up shows as sizes out of order."""
    names, counts = (each.tolist() for each in np.unique(stage_of, return_counts=True))
    if len(names) > MAX_STAGES:
        raise HsiLabError(f"{data} has {len(names)} different stages. Name the right column with --stage.")
    for name, count in zip(names, counts, strict=True):
        if count < instars.LEAST_PER_INSTAR:
            raise HsiLabError(
                f"{data} has only {count} of stage '{name}'. Measure more, or correct the label."
            )
        if base and base.stages and name not in base.stage_names:
            raise HsiLabError(
                f"{data} has a stage '{name}', which {base.name} lacks. Correct it, or give --name."
            )
    if base and base.stages:
        return sorted(names, key=base.stage_names.index)
    if all(any(map(str.isdigit, name)) for name in names):
        return sorted(names, key=natural_order)
    return sorted(names, key=lambda name: sizes_mm[stage_of == name].mean())


def _names_for(count: int, base: Species | None, data: AnyPath) -> list[str]:
    if base is None or not base.stages:
        return [f"L{number}" for number in range(1, count + 1)]
    if count != len(base.stages):
        raise HsiLabError(
            f"{data} shows {count} instars and {base.name} has {len(base.stages)}, so nothing tells "
            "which they are. Label some larvae, or leave --species out."
        )
    return list(base.stage_names)


def _with_sizes(
    base: Species,
    names: Sequence[str],
    sizes_mm: np.ndarray,
    numbers: np.ndarray,
    source: str,
    labelled: bool,
) -> Species:
    stages = {each.name: each for each in base.stages}
    for name, *figures in zip(names, *instars.means_and_spreads(sizes_mm, numbers), strict=True):
        mean_mm, sd_mm = (float(f"{figure:.{_SIGNIFICANT_DIGITS}g}") for figure in figures)
        stages[name] = replace(stages.get(name, Stage(name=name)), length_mm=mean_mm, length_sd_mm=sd_mm)
    keys = ("length_mm", "length_sd_mm")
    sources = dict.fromkeys(keys, source)
    estimates = [key for key in base.estimates if key not in keys] + ([] if labelled else ["length_mm"])
    if unmeasured := [name for name in base.lengths_mm if name not in names]:
        sources = {key: f"{source}. {', '.join(unmeasured)}: {base.sources.get(key, 'kept')}" for key in keys}
        estimates = list(base.estimates)
    return replace(
        base, stages=tuple(stages.values()), sources=base.sources | sources, estimates=tuple(estimates)
    )


def _as_toml(species: Species) -> str:
    """Write a species as TOML, with a table for each stage, which is easy to add to."""
    content = species.to_dict()
    stages = [f"\n[[stages]]\n{tomli_w.dumps(each)}" for each in content.pop("stages")]
    return tomli_w.dumps(content) + "".join(stages)


def _draw_histogram(
    path: Path, sizes_mm: np.ndarray, numbers: np.ndarray, names: Sequence[str], measure: str
) -> None:
    """Write the figure, and its counts as CSV."""
    edges_mm = np.histogram_bin_edges(sizes_mm, int(np.clip(1.5 * len(sizes_mm) ** 0.5, 10, _MAX_BINS)))
    members = [sizes_mm[numbers == number] for number in range(len(names))]
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    # A dollar sign would start mathematics.
    shown_names = [name.replace("$", r"\$") for name in names]
    counts = np.array([np.histogram(each, edges_mm)[0] for each in members])
    for name, own, top in zip(shown_names, counts, counts.cumsum(axis=0), strict=True):
        axes.stairs(top, edges_mm, baseline=top - own, fill=True, label=name)
    along_mm = np.linspace(edges_mm[0], edges_mm[-1], 400)
    for each, mean_mm, sd_mm in zip(members, *instars.means_and_spreads(sizes_mm, numbers), strict=True):
        per_bin = len(each) * (edges_mm[1] - edges_mm[0])
        axes.plot(along_mm, per_bin * stats.norm.pdf(along_mm, mean_mm, sd_mm), color="black", linewidth=0.8)
    unit = "" if "mm" in measure else " (mm)"
    axes.set(xlabel=measure.replace("$", r"\$") + unit, ylabel="Measurements")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
    rows = zip(edges_mm[:-1].tolist(), edges_mm[1:].tolist(), *counts.tolist(), strict=True)
    write_csv(path.with_suffix(".csv"), [("from_mm", "to_mm", *names), *rows], digits=6)
