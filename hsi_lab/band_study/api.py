"""`select_bands`: which few bands tell the classes apart best, how sure that is, and against what."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from threadpoolctl import threadpool_limits

from acquisition.errors import HsiLabError, UsageError
from acquisition.extras import require_extra
from acquisition.files import absolute, check_writable
from classifiers.bands.nested import validate
from classifiers.bands.plan import DEFAULT_METHODS, METHODS, Plan
from classifiers.bands.preprocessing import SpectralPreprocessor
from hsi_lab.band_study.charts import TABLE_FILES, chart_tables
from hsi_lab.band_study.confirming import confirm_sets
from hsi_lab.band_study.preparing import prepare
from hsi_lab.band_study.report import write_report
from hsi_lab.band_study.shots import read_shots
from hsi_lab.band_study.spectra import LabelledSpectra, cleaned
from hsi_lab.band_study.study import BandStudy, summarise
from hsi_lab.band_study.table import read_table
from hsi_lab.base.parallel import Progress, in_parallel, no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.documents.sheets import SUFFIXES
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.pipeline.options import Settings, ShotOptions

__all__ = ["BandStudy", "select_bands"]

_CACHE_FOLDER = ".spectra"
_REPEATED_UP_TO = 1000  # specimens; with more, one pass of the folds is steady enough


def select_bands(
    data: AnyPath,
    *,
    out: AnyPath,
    count: int | None = None,
    max_count: int = 8,
    methods: str | Sequence[str] | None = None,
    classifier: str = "lda",
    range_nm: str | tuple[float, float] | None = None,
    min_spacing_nm: float | None = None,
    filter_width_nm: float = 0.0,
    smooth: int = 0,
    derivative: int = 0,
    snv: bool = False,
    whole: bool = False,
    folds: int = 5,
    repeats: int | None = None,
    seed: int = 0,
    cache: AnyPath | None = None,
    confirm: int = 0,
    epochs: int | None = None,
    weights: AnyPath | None = None,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> BandStudy:
    """Choose bands from a folder per class, a labelled workspace or a table of spectra.

    The report, `bands.json` and the figures' tables go in `out`. The accuracy is that of the whole act of
    choosing, on shots that it never saw. The options are those of ``hsi-lab bands``.
    """
    steps = SpectralPreprocessor(
        filter_width_nm=filter_width_nm, smooth=smooth, derivative=derivative, snv=snv
    )
    steps.check()
    plan = Plan(
        methods=_methods(methods, is_signed=snv or derivative > 0),
        classifier=classifier.lower(),
        count=count,
        max_count=max_count,
        min_spacing_nm=filter_width_nm if min_spacing_nm is None else min_spacing_nm,
        folds=folds,
        repeats=3 if repeats is None else repeats,
        seed=seed,
    )
    within_nm, settings = _range(range_nm), Settings.of(**options)
    source, folder = Path(data), absolute(Path(out))
    if confirm < 0 or (confirm and source.is_file()):
        raise UsageError(
            "--confirm trains networks on pictures. Give it a count, and shots rather than a table."
        )
    if confirm:
        require_extra("train", "--confirm")
    check_writable(folder)
    # Our own threads fill the cores. On matrices this small, the linear algebra library's only spin.
    with threadpool_limits(1):
        spectra = cleaned(
            _read(source, settings, whole, folder, Path(cache or folder / _CACHE_FOLDER), progress)
        )
        if repeats is None and len(spectra.labels) > _REPEATED_UP_TO:
            plan = replace(plan, repeats=1)
        samples, published_nm, notes = prepare(spectra, within_nm, steps)
        validation = validate(samples, plan, progress, in_parallel)
        preparation = {name: value for name, value in steps.get_params().items() if name != "wavelengths_nm"}
        study = summarise(
            spectra, samples, plan, validation, published_nm, preparation | {"range_nm": within_nm}, notes
        )
        progress("Drawing the report", 0, 1)
        tables = chart_tables(study, samples, validation)
    write_report(folder, study, tables, None if source.is_file() else spectra)
    if confirm:  # after the report, so that a failure in training loses nothing
        training = {"whole": whole, "epochs": epochs, "weights": weights, "seed": seed, **options}
        study = confirm_sets(study, confirm, folder, training, progress)
        write_report(folder, study, tables, spectra)
    return study


def _read(
    source: Path, settings: Settings, whole: bool, folder: Path, cache: Path, progress: Progress
) -> LabelledSpectra:
    if source.suffix.lower() in SUFFIXES and not source.is_dir():
        if absolute(source) in [folder / name for name in TABLE_FILES]:
            raise UsageError(f"The results would replace {source}. Give another folder with --out.")
        progress("Reading the table", 0, 1)
        return read_table(source, settings)
    if source.is_file():
        raise HsiLabError(
            f"{source} is not a table. Give a .csv or .xlsx file, or a folder per class of shots."
        )
    labelled = LabelledSource(source, settings, whole=whole)
    if any(folder in shot.path.parents for shot in labelled.shots if folder.is_relative_to(absolute(source))):
        raise UsageError(f"{folder} holds the shots themselves. Give a folder of its own with --out.")
    return read_shots(labelled, cache, progress)


def _methods(given: str | Sequence[str] | None, *, is_signed: bool) -> tuple[str, ...]:
    """A ratio means nothing once values may be negative."""
    names = [name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given or ())]
    if is_signed and "ratios" in names:
        raise UsageError("Ratios need positive values. Leave out ratios, or --snv and --derivative.")
    chosen = METHODS if names == ["all"] else dict.fromkeys(names) or DEFAULT_METHODS
    return tuple(name for name in chosen if not (is_signed and name == "ratios"))


def _range(given: str | tuple[float, float] | None) -> tuple[float, float] | None:
    if given is None:
        return None
    try:
        first_nm, last_nm = map(
            float, given.replace("-", ":").split(":") if isinstance(given, str) else given
        )
        if 0 <= first_nm < last_nm < 10**6:
            return first_nm, last_nm
    except ValueError:
        pass
    raise UsageError(f"--range is {given}. Give FIRST:LAST in nm, such as 470:900.")
