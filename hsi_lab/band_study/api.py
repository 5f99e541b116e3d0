"""Find the few bands that tell classes apart best, and measure how sure that choice is."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from threadpoolctl import threadpool_limits

from acquisition.errors import HsiLabError, UsageError
from acquisition.extras import require_extra
from acquisition.files import absolute, check_writable
from acquisition.outputs import check_replaceable
from classifiers.bands.nested import validate
from classifiers.bands.plan import DEFAULT_METHODS, METHODS, BandPlan
from classifiers.bands.preprocessing import SpectralPreprocessor
from classifiers.species import Species, load_species
from hsi_lab.band_study.charts import TABLE_FILES, chart_tables
from hsi_lab.band_study.conclusion import with_conclusion
from hsi_lab.band_study.confirming import confirm_sets
from hsi_lab.band_study.preparing import prepare
from hsi_lab.band_study.report import REPORT_FILE, SPECTRA_FILE, SUMMARY_FILE, write_report
from hsi_lab.band_study.shots import read_shots
from hsi_lab.band_study.spectra import LabelledSpectra, clean_spectra
from hsi_lab.band_study.study import BandStudy, summarise
from hsi_lab.band_study.table import read_dataframe, read_table
from hsi_lab.base.parallel import Progress, in_parallel, no_progress
from hsi_lab.base.paths import AnyPath, as_path
from hsi_lab.documents.report_files import is_unlisted_report
from hsi_lab.documents.sheets import SUFFIXES
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.pipeline.options import Settings, ShotOptions

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["BandStudy", "select_bands"]

_CACHE_FOLDER = ".spectra"
_REPEATED_UP_TO = 1000  # specimens; with more, one pass of the folds is steady enough


def select_bands(
    data: "AnyPath | DataFrame",
    *,
    out: AnyPath | None = None,
    species: AnyPath | Species | None = None,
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
    overwrite: bool = False,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> BandStudy:
    """Find the few bands that tell the classes apart best, and test them on unseen shots.

    Parameters
    ----------
    data
        A folder per class, a labelled workspace, or a table of spectra: a file or a DataFrame with `label`,
        an optional `group` and a column for each wavelength.
    out
        The folder for the report, `bands.json` and the figures' tables. Without it, nothing is written.
    species
        A shipped name or a TOML file. Its stages order the classes, and its bands are the ones to beat.
        By default that of the workspace for shots, else *Metisa plana*.
    count, max_count
        How many bands to choose; or, without `count`, the most to try.
    methods
        ``"all"``, or some of forward, pairs, ratios, floating, anova, mi, spa, cars and vip.
    classifier
        ``"lda"``, ``"knn"`` or ``"svm"``, which judges the sets.
    range_nm, min_spacing_nm
        Choose only among these wavelengths, and at least so far apart.
    filter_width_nm, smooth, derivative, snv
        Preprocessing, as in `SpectralPreprocessor`.
    whole
        Each file is one specimen.
    folds, repeats
        Of the outer validation.
    cache
        Where spectra are kept between runs; by default inside `out`.
    confirm, epochs, weights
        Train a network on each of the best `confirm` sets, as `train` would.
    overwrite
        Also replace files in `out` that hsi-lab did not write.

    Returns
    -------
    BandStudy
        Its `accuracy`, from 0 to 1, is that of the whole selection procedure, on shots that it never saw.
    """
    _check_types(int, count=count, max_count=max_count, folds=folds, repeats=repeats, seed=seed)
    _check_types(int, smooth=smooth, derivative=derivative, confirm=confirm, epochs=epochs)
    _check_types(float, min_spacing_nm=min_spacing_nm, filter_width_nm=filter_width_nm)
    steps = SpectralPreprocessor(
        filter_width_nm=filter_width_nm, smooth=smooth, derivative=derivative, snv=snv
    )
    steps.check()
    plan = BandPlan(
        methods=_methods(methods, is_signed=snv or derivative > 0),
        classifier=str(classifier).lower(),
        count=count,
        max_count=max_count,
        min_spacing_nm=filter_width_nm if min_spacing_nm is None else min_spacing_nm,
        folds=folds,
        repeats=3 if repeats is None else repeats,
        seed=seed,
    )
    within_nm = _range(range_nm)
    settings = Settings.of(**options)
    source = _source(data)
    is_table = not isinstance(source, Path) or source.is_file()
    folder = None if out is None else absolute(as_path(out, "out"))
    if confirm < 0 or (confirm and (is_table or folder is None)):
        raise UsageError(
            "--confirm trains networks on pictures. Give it a count, --out, and shots rather than a table."
        )
    if confirm:
        require_extra("train", "--confirm")
    cache_folder = None if cache is None else as_path(cache, "cache")
    if folder is not None:
        overwrite = overwrite or is_unlisted_report(folder / SUMMARY_FILE, "selected_nm")
        _check_output(folder, source, overwrite=overwrite)
        cache_folder = cache_folder or folder / _CACHE_FOLDER
    # Our own threads fill the cores. On matrices this small, the linear algebra library's only spin.
    with threadpool_limits(1):
        spectra = clean_spectra(_read(source, settings, species, whole, folder, cache_folder, progress))
        if repeats is None and len(spectra.labels) > _REPEATED_UP_TO:
            plan = replace(plan, repeats=1)
        samples, published_nm, notes = prepare(spectra, within_nm, steps)
        validation = validate(samples, plan, progress, in_parallel)
        preparation = {name: value for name, value in steps.get_params().items() if name != "wavelengths_nm"}
        study = summarise(
            spectra, samples, plan, validation, published_nm, preparation | {"range_nm": within_nm}, notes
        )
        study = with_conclusion(study)
        if folder is None:
            return study
        progress("Drawing the report", 0, 1)
        tables = chart_tables(study, samples, validation)
    write_report(folder, study, tables, None if is_table else spectra, overwrite=overwrite)
    if confirm:  # after the report, so that a failure in training loses nothing
        training = {
            "whole": whole,
            "species": species,
            "epochs": epochs,
            "weights": weights,
            "seed": seed,
            **options,
        }
        study = confirm_sets(study, confirm, folder, training, progress)
        write_report(folder, study, tables, spectra, overwrite=overwrite)
    return study


def _check_types(kind: type[int] | type[float], **arguments: object) -> None:
    """Raise `UsageError` for an argument that is given and is not a number of this kind."""
    expected, described = (Integral, "a whole number") if kind is int else (Real, "a number")
    for name, value in arguments.items():
        if value is not None and not isinstance(value, expected):
            raise UsageError(f"{name} is {value!r}, of type {type(value).__name__}. Give {described}.")


def _source(data: Any) -> "Path | DataFrame":
    """Return `data` as a path or a DataFrame, or raise `UsageError`."""
    if isinstance(data, str | PathLike):
        return Path(data)
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    if pandas is None or not isinstance(data, pandas.DataFrame):
        raise UsageError(
            f"data is of type {type(data).__name__}. Give a folder, a table's path, or a pandas DataFrame "
            "with a label column and a column for each wavelength."
        )
    return data


def _check_output(folder: Path, source: "Path | DataFrame", *, overwrite: bool) -> None:
    """Refuse now, before the search, a folder where the results could not be written."""
    check_writable(folder)
    paths = [folder / name for name in (SUMMARY_FILE, REPORT_FILE, *TABLE_FILES)]
    if isinstance(source, Path) and absolute(source) in paths:
        raise UsageError(f"The results would replace {source}. Give another folder with --out.")
    if isinstance(source, Path) and source.is_dir():
        paths.append(folder / SPECTRA_FILE)
    check_replaceable(paths, overwrite=overwrite)


def _read(
    source: "Path | DataFrame",
    settings: Settings,
    species: AnyPath | Species | None,
    whole: bool,
    folder: Path | None,
    cache: Path | None,
    progress: Progress,
) -> LabelledSpectra:
    """Read the spectra of a DataFrame, a table or labelled shots."""
    if not isinstance(source, Path):
        return read_dataframe(source, settings, load_species(species))
    if source.suffix.lower() in SUFFIXES and not source.is_dir():
        progress("Reading the table", 0, 1)
        return read_table(source, settings, load_species(species))
    if source.is_file():
        raise HsiLabError(
            f"{source} is not a table. Give a .csv or .xlsx file, or a folder per class of shots."
        )
    labelled = LabelledSource(source, settings, whole=whole, species=species)
    is_among_classes = folder is not None and folder.is_relative_to(absolute(source))
    if is_among_classes and any(folder in shot.path.parents for shot in labelled.shots):
        raise UsageError(f"{folder} holds the shots themselves. Give a folder of its own with --out.")
    return read_shots(labelled, cache, progress)


def _methods(given: str | Sequence[str] | None, *, is_signed: bool) -> tuple[str, ...]:
    """Return the names of the methods to try. Ratios are left out if the values may be negative."""
    if not isinstance(given, Iterable | None):
        raise UsageError(f"methods is of type {type(given).__name__}. Give names, such as 'pairs,forward'.")
    listed = given.split(",") if isinstance(given, str) else given
    names = [str(name).strip().lower() for name in listed or ()]
    if is_signed and "ratios" in names:
        raise UsageError("Ratios need positive values. Leave out ratios, or --snv and --derivative.")
    if names == ["all"]:
        names = list(METHODS)
    return tuple(
        name for name in dict.fromkeys(names or DEFAULT_METHODS) if not (is_signed and name == "ratios")
    )


def _range(given: str | tuple[float, float] | None) -> tuple[float, float] | None:
    """Read a range of wavelengths in nm, given as a pair or as ``FIRST:LAST``."""
    if given is None:
        return None
    try:
        ends = given.replace("-", ":").split(":") if isinstance(given, str) else given
        first_nm, last_nm = map(float, ends)
        if 0 <= first_nm < last_nm < 10**6:
            return first_nm, last_nm
    except (ValueError, TypeError):
        pass
    raise UsageError(f"--range is {given}. Give FIRST:LAST in nm, such as 470:900.")
