"""Registers as staff save them."""

from datetime import date, datetime
from pathlib import Path

import openpyxl
import pytest

from hsi_lab import HsiLabError
from hsi_lab.field_census.records import Problem
from hsi_lab.field_census.register.dates import readings
from hsi_lab.field_census.register.headings import Vocabulary
from hsi_lab.field_census.register.reader import read_register
from tests.support.census_makers import LOW, blocks_csv, fronds, write_register


def read(text, order=None):
    Path("register.csv").write_text(text, encoding="utf-8")
    return read_register(Path("register.csv"), order)


@pytest.mark.parametrize(
    "text",
    [
        "block,date,palm,frond,larvae,latitude,longitude\n007,2027-03-15,1,17,12,-3.5,101.25\n",
        "\ufeffBancian ulat bungkus\n\nBLOK;Tarikh;No. Pokok;Pelepah;Bil. ulat hidup;Latitud;Longitud\n;;\n"
        "007;15 Mac 2027;1;17;12,0;-3,5;101,25\nJumlah;;;;12\n",
        "Blok / Block\tTanggal (dd/mm/yyyy)\tPohon\tPelepah\tJumlah ulat\tLintang\tBujur\n"
        "007\t15/3/27\t1\t17\t 12\t3.5° S\t101.25 E\n",
    ],
)
def test_every_way_of_saving_gives_the_same_record(text):
    register = read(text)
    [record] = register.records
    assert (record.block, record.day, record.palm, record.larvae) == ("007", date(2027, 3, 15), "1", 12)
    assert (record.place, register.problems, register.notes) == ((-3.5, 101.25), [], [])


@pytest.mark.parametrize(
    "text",
    [
        *("2027-08-05", "2027/8/5", "20270805", "2027-08-05T09:30:00+08:00", "2027-08-05 00:00:00", "46604"),
        *("5 Aug 2027", "05-AUG-27", "August 5th, 2027", "Khamis, 5 Ogos 2027", "5 Agustus 2027 09.30"),
    ],
)
def test_dates_that_have_one_meaning(text):
    assert set(readings(text).values()) == {date(2027, 8, 5)}


@pytest.mark.parametrize("text", ["", "soon", "31/02/2027", "Aug 2027", "5/8", "2027", "1/2/3/4", "99999"])
def test_what_is_no_date(text):
    assert readings(text) == {}


@pytest.mark.parametrize("text", ["1035", '"1,035"', "1.035", "1 035", "1035.0", "\uff11\uff10\uff13\uff15"])
def test_a_count_in_thousands(text):
    assert read(f"block,date,larvae\nA,2026-03-15,{text}").records[0].larvae == 1035


def test_the_order_of_day_and_month_is_never_guessed():
    unclear = "block,date,larvae\nA,03/04/2027,1\n"
    with pytest.raises(HsiLabError, match=r"row 2: the date 03/04/2027 .* --dates day-first"):
        read(unclear)
    settled = [
        read(unclear, "month-first"),
        read(unclear + "A,04/13/2027,1"),
        read(unclear + "A,13.04.2027,1"),
        read(unclear.replace("date", "date (dd/mm/yyyy)")),
    ]
    assert [register.records[0].day.month for register in settled] == [3, 3, 4, 4]
    with pytest.raises(HsiLabError, match="both day first"):
        read(unclear + "A,04/13/2027,1\nA,13/04/2027,1")


def test_a_workbook_with_dates_numbers_and_a_merged_block():
    book = openpyxl.Workbook()
    for row in (["Census"], ["Block", "Date", "Palm", "S2", "S7"], ["007", datetime(2027, 3, 4, 8), 1, 2, 1]):
        book.active.append(row)
    book.active.append([None, date(2027, 3, 4), 2, 0])
    book.active.merge_cells("A3:A4")
    book.save("register.xlsx")
    records = read_register(Path("register.xlsx")).records
    assert [(each.block, each.day.day, each.palm, each.larvae) for each in records] == [
        ("007", 4, "1", 3),
        ("007", 4, "2", 0),
    ]
    assert records[0].stages == [0, 2, 0, 0, 0, 1]


def test_a_row_that_cannot_be_used_is_named_and_is_not_zero(cli):
    bad = fronds("A", ["", "?", "many", "-3", "2.5", "1.000"], frond=9)
    bad += [*fronds("A", [1], "32/01/2027"), *fronds("A", [1], S2=4, frond=9)]
    ran = cli("census", write_register(fronds("A", LOW) + bad), "--out", "out", status=1)
    withheld, *failures = ran.stderr.splitlines()
    assert "Block A has no verdict" in withheld
    assert [line.split(":")[1] for line in failures] == [f" Row {row}" for row in range(12, 20)]
    assert [(row["fronds"], row["mean"]) for row in blocks_csv()] == [("10", "1.4")]
    assert "Row 14" in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("palm,larvae\n1,2", "header row with block, date"),
        ("block,date,palm\nA,2026-01-01,1", "shot, larvae or S1"),
        ("block,date,larvae,ulat\nA,2026-01-01,1,2", "two columns for larvae"),
        ("block,date,larvae,treated_on\nA,2026-01-01,1,last week", "row 2: treated_on is 'last week'"),
        ("block,date,larvae\n", "no frond that can be counted"),
        ("block,date,shot\nA,2026-01-01,tray1", "is not a workspace"),
    ],
)
def test_a_register_that_cannot_be_used_writes_nothing(cli, text, cause):
    Path("register.csv").write_text(text)
    assert cause in cli("census", "register.csv", "--out", "out", status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["register.csv"]


def test_a_heading_that_only_resembles_a_column_is_named_and_not_read():
    register = read("block,date,larvae,Larvae (parasitised),Number of palms,Notes\nA,2026-01-01,1,5,9,wet")
    assert Problem("", "unread", "Larvae (parasitised)") in register.reading


@pytest.mark.parametrize("language", ["en", "ms", "id"])
def test_the_template_can_be_filled_in_and_is_never_overwritten(cli, language):
    cli("census", "--template", "blank.xlsx", "--language", language)
    book = openpyxl.load_workbook("blank.xlsx")
    meanings = [Vocabulary().meaning(cell.value) for cell in book.active[1]]
    assert [each.field for each in meanings[:6]] == ["estate", "block", "date", "palm", "frond", "shot"]
    assert len(set(meanings) - {None}) == len(meanings)
    assert book.active.column_dimensions["B"].number_format == "@"
    book.active.append(["North", "007", date(2026, 1, 2), "1", "17", None, 4])
    book.save("blank.xlsx")
    assert "exists" in cli("census", "--template", "blank.xlsx", status=1).stderr
    assert [record.larvae for record in read_register(Path("blank.xlsx")).records] == [4]
