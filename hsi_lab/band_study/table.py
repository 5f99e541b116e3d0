"""Read and write tables of spectra, with a `label` column and one for each wavelength."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from acquisition.errors import HsiLabError
from acquisition.numbers import parse_number
from classifiers.bands.arrays import Values
from classifiers.model import UNKNOWN
from classifiers.species import Species
from hsi_lab.band_study.spectra import LabelledSpectra
from hsi_lab.documents.csv_files import write_csv
from hsi_lab.documents.grids import cell_text
from hsi_lab.documents.sheets import Sheet, heading_key, read_sheet
from hsi_lab.pipeline.options import Settings

if TYPE_CHECKING:
    from pandas import DataFrame

_DATAFRAME = Path("The DataFrame")  # in place of a file's name, in messages
_EXPECTED = "a label column and a column for each wavelength, such as label,group,450,454,458"
_LABELS = ("label", "class", "instar", "stage")
_GROUPS = ("group", "shot", "tray")
_LENGTHS = ("length_mm", "length", "length_px")
_BLANKS = ("na", "n/a", "#n/a", "null", "none", "-")
_BAND = re.compile(
    r"(?:[xrbw]|wl|nm|band|wave(?:length)?|refl?(?:ectance)?)?[\s_.]*"
    r"(\d+(?:[.,]\d+)?(?:e[-+]?\d\d?)?)"
    r"[\s_]*[(\[]?(?:nm|[uµμ]m)?[)\]]?",
    re.IGNORECASE,
)
_COLUMNS_NAMED = 8
_PLAUSIBLE_NM = (200, 25_000)


def read_table(path: Path, settings: Settings, species: Species) -> LabelledSpectra:
    """Read labelled spectra from a CSV file or a workbook."""
    return _spectra_in(read_sheet(path, _is_header, _EXPECTED), settings, species)


def read_dataframe(frame: "DataFrame", settings: Settings, species: Species) -> LabelledSpectra:
    """Read labelled spectra from a DataFrame with the columns of a table. A named index counts as columns."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    headings = [cell_text(name) for name in frame.columns]
    if not _is_header(headings):
        raise HsiLabError(f"{_DATAFRAME} is not a table of spectra. It needs {_EXPECTED}.")
    rows = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    return _spectra_in(Sheet(_DATAFRAME, headings, rows, list(range(len(rows)))), settings, species)


def _is_header(headings: Sequence[str]) -> bool:
    return any(heading_key(each) in _LABELS for each in headings) and any(map(_BAND.fullmatch, headings))


def _spectra_in(sheet: Sheet, settings: Settings, species: Species) -> LabelledSpectra:
    """Take the labels, shots, lengths and bands out of a table, and note what it lacks."""
    columns, wavelengths_nm = _bands(sheet, settings)
    label_column = _first(sheet, _LABELS)
    labels = _labels(sheet.texts(label_column), species)
    is_labelled = np.array([label.casefold() not in ("", UNKNOWN, *_BLANKS) for label in labels], bool)
    notes = []
    if (group_column := _first(sheet, _GROUPS)) is None:
        shots = [f"row {number}" for number in sheet.row_numbers]
        notes.append(
            "The table has no group column, so each row counts as a shot. "
            "If rows share a tray or a specimen, name it there, or the accuracy is flattered."
        )
    else:
        shots = _one_spelling(sheet.texts(group_column))
        if missing := [row for row in np.flatnonzero(is_labelled).tolist() if not shots[row]]:
            raise HsiLabError(
                f"{sheet.where(missing[0])} has no {sheet.headings[group_column]}. "
                "Name the shot that each row comes from."
            )
    lengths = None
    unit = "mm"
    if (length_column := _first(sheet, _LENGTHS)) is not None:
        lengths = sheet.numbers([length_column], blanks=_BLANKS)[:, 0]
        unit = "px" if heading_key(sheet.headings[length_column]) == "lengthpx" else "mm"
        if (unknown := np.flatnonzero(is_labelled & ~(np.isfinite(lengths) & (lengths > 0)))).size:
            lengths = None
            notes.append(f"Size is not allowed for, since row {sheet.row_numbers[unknown[0]]} has no length.")
    simulated_column = sheet.column("simulated")
    used = {*columns, label_column, group_column, length_column, simulated_column}
    if unused := [f"'{name}'" for column, name in enumerate(sheet.headings) if name and column not in used]:
        more = " and more" if len(unused) > _COLUMNS_NAMED else ""
        notes.append(f"Columns that were not used: {', '.join(unused[:_COLUMNS_NAMED])}{more}.")
    return LabelledSpectra(
        source=sheet.path,
        species=species,
        wavelengths_nm=wavelengths_nm,
        values=sheet.numbers(columns, blanks=_BLANKS),
        labels=np.array(labels, np.str_),
        shots=np.array(shots, np.str_),
        lengths=lengths,
        length_unit=unit,
        simulated="yes" in sheet.texts(simulated_column),
        notes=tuple(notes),
    ).without_rows(~is_labelled, "unlabelled")


def write_table(spectra: LabelledSpectra, path: Path) -> None:
    """Write spectra as a CSV file that `read_table` takes."""
    columns: dict[str, list[object]] = {"label": spectra.labels.tolist(), "group": spectra.shots.tolist()}
    if spectra.lengths is not None:
        columns[f"length_{spectra.length_unit}"] = spectra.lengths.tolist()
    if spectra.simulated:
        columns["simulated"] = ["yes"] * len(spectra.labels)
    header = [*columns, *spectra.wavelengths_nm.tolist()]
    rows = (
        [*names, *values] for *names, values in zip(*columns.values(), spectra.values.tolist(), strict=True)
    )
    write_csv(path, chain([header], rows), digits=6)


def _first(sheet: Sheet, names: tuple[str, ...]) -> int | None:
    """Find the first of these columns. An export has a person's `label` beside a model's `stage`."""
    return next((column for name in names if (column := sheet.column(name)) is not None), None)


def _labels(texts: list[str], species: Species) -> list[str]:
    """Give each class one name. Labels such as 1 and 2 count as stages only beside a stage's own name."""
    own_names = {name.casefold() for name in species.stage_names}
    if any(text.casefold() in own_names for text in texts):
        stages = {text: species.stage_name(text) for text in set(texts)}
        texts = [stages[text] or text for text in texts]
    return _one_spelling(texts)


def _one_spelling(names: list[str]) -> list[str]:
    """Replace each name by the first that differs from it only in letter case."""
    first: dict[str, str] = {}
    return [first.setdefault(name.casefold(), name) for name in names]


def _bands(sheet: Sheet, settings: Settings) -> tuple[list[int], Values]:
    """Return the columns that are bands, and their wavelengths in nm."""
    matches = enumerate(map(_BAND.fullmatch, sheet.headings))
    numbers = {column: parse_number(match[1]) for column, match in matches if match}
    if settings.wavelengths is not None:
        if (given := settings.wavelengths_for(len(numbers))) is None:
            raise HsiLabError(
                f"{sheet.path} has {len(numbers)} bands, which --wavelengths does not fit. Give one per band."
            )
        numbers = dict(zip(numbers, given, strict=True))
    elif _are_band_numbers(sorted(numbers.values())):
        raise HsiLabError(
            f"{sheet.path} numbers its bands, and so does not say which wavelengths they are. "
            "Give them with --wavelengths (for an S185, --wavelengths s185)."
        )
    elif max(numbers.values()) < _PLAUSIBLE_NM[1] / 1000:
        numbers = {column: round(1000 * micrometres, 6) for column, micrometres in numbers.items()}
    bands = {column: nm for column, nm in numbers.items() if nm != 0}  # 0 nm is a pan band
    for column, band_nm in bands.items():
        if not _PLAUSIBLE_NM[0] <= band_nm <= _PLAUSIBLE_NM[1]:
            raise HsiLabError(
                f"{sheet.path} has a column '{sheet.headings[column]}', not a wavelength. Rename it."
            )
    if twice := [nm for nm, count in Counter(bands.values()).items() if count > 1]:
        raise HsiLabError(f"{sheet.path} has two columns for {twice[0]:g} nm. Remove one.")
    return list(bands), np.array(list(bands.values()))


def _are_band_numbers(numbers: list[float]) -> bool:
    return numbers[0] <= 1 and numbers == [numbers[0] + step for step in range(len(numbers))]
