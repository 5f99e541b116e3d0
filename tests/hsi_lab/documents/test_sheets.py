"""Tables as people save them."""

import tracemalloc
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import xlsxwriter

from acquisition.errors import HsiLabError
from hsi_lab.documents import grids
from hsi_lab.documents.sheets import heading_key, read_sheet


def read(text=None, name="table.csv"):
    if text is not None:
        Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_sheet(Path(name), lambda row: "name" in map(heading_key, row), "a name")


@pytest.mark.parametrize(
    "text",
    [
        "name,mass\n007,1.5\nb,1200\n",
        "\ufeffsep=;\r\nA title, with commas\r\n\r\nNAME;Mass\r\n007;1,5\r\n;\r\nb;1.200\r\n",
        "Name \t mass\n 007\t1,5\nName\tmass\nb\t1 200\t\n",
        'name,mass\r007,"1.5"\rb,"1,200"',
        "name|mass\n007|1.5\nb|1.2e3\n",
    ],
)
def test_every_way_of_saving_gives_the_same_table(text):
    sheet = read(text)
    assert sheet.texts(sheet.column("name")) == ["007", "b"]
    assert sheet.numbers([sheet.column("weight", "mass")]).tolist() == [[1.5], [1200]]


def test_a_workbook_keeps_its_row_numbers_and_dates():
    book = openpyxl.Workbook()
    book.active["A1"] = "Notes"
    table = book.create_sheet()
    for row in ([], [None, "Title"], [None, "Name", "Day", "Mass"], [None, 17, date(2027, 1, 2)]):
        table.append(row)
    book.save("table.XLSX")
    sheet = read(name="table.XLSX")
    assert (sheet.texts(1), sheet.rows[0][2], sheet.where(0)) == (
        ["17"],
        date(2027, 1, 2),
        "table.XLSX, row 4",
    )
    assert np.isnan(sheet.numbers([3])).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name,mass\n\na,"1,200"', "row 3: '1,200' under 'mass' may have a decimal comma"),
        ("name,mass\na,heavy", "row 2: 'heavy' under 'mass' is not a number"),
        ("name,mass\na,1,5", "row 2 has more cells"),
        ("name,mass,MASS\na,1,2", "two columns for mass"),
        ("a,b\n1,2", "header row with a name"),
        ("", "header row"),
        ("name,mass\n" + "a,1\n" * 60, "million cells"),
    ],
)
def test_what_is_unclear_is_named(text, cause, monkeypatch):
    monkeypatch.setattr(grids, "MAX_CELLS", 100)
    with pytest.raises(HsiLabError, match=cause):
        (sheet := read(text)).numbers([sheet.column("mass")])


def test_a_merged_cell_names_all_its_rows_but_counts_once_and_an_error_is_not_a_blank():
    book = openpyxl.Workbook()
    for row in (["name", "mass", "tray"], ["a", 5, 1], [None, None, "#N/A"]):
        book.active.append(row)
    for cells in ("A2:A3", "B2:B3"):
        book.active.merge_cells(cells)
    book.save("table.xlsx")
    sheet = read(name="table.xlsx")
    assert (sheet.texts(0), np.nansum(sheet.numbers([1]))) == (["a", "a"], 5)
    with pytest.raises(HsiLabError, match="row 3: '#N/A'"):
        sheet.numbers([2])


def write_formulas(*values):
    with xlsxwriter.Workbook("table.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["name", "mass"])
        for row, value in enumerate(values, start=1):
            sheet.write(row, 0, "a")
            sheet.write_formula(row, 1, "=C1*2", None, value)
    return read(name="table.xlsx")


@pytest.mark.parametrize("stored", ["", 0])
def test_a_formula_that_was_never_calculated_is_neither_empty_nor_0(stored):
    sheet = write_formulas(stored)
    for use in (lambda: sheet.numbers([1]), lambda: sheet.texts(1)):
        with pytest.raises(HsiLabError, match=r"table\.xlsx, row 2: .* 'mass' .* never calculated"):
            use()


def test_a_calculated_0_is_a_value():
    assert write_formulas(0, 4).numbers([1]).tolist() == [[0], [4]]


def test_a_damaged_workbook_is_named():
    with pytest.raises(HsiLabError, match=r"table\.xlsx cannot be read"):
        read("name,mass", "table.xlsx")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_each_encoding_that_excel_writes(encoding):
    assert read("name\tmass\r\nPeña 32°\t1\r\n".encode(encoding)).texts(0) == ["Peña 32°"]


def test_a_stray_cell_far_away_takes_no_memory_for_the_space_between(monkeypatch):
    book = openpyxl.Workbook()
    for row in (["name", "mass"], ["a", 5]):
        book.active.append(row)
    book.active["XFD5000"] = "x"
    book.save("table.xlsx")
    monkeypatch.delattr(grids, "CalamineWorkbook")  # its memory is not traced
    tracemalloc.start()
    sheet = read(name="table.xlsx")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (sheet.texts(0)[0], sheet.numbers([1])[0, 0]) == ("a", 5)
    assert peak_bytes < 50e6
