"""Our own parsers give a result or our own error, whatever slip is made in a good file or option."""

from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.errors import HsiLabError
from calibration.panel import read_panel
from classifiers.experiments.plan_files import SHIPPED, parse_change, read_plan
from classifiers.species import default_species
from hsi_lab.band_study.table import read_table
from hsi_lab.documents.sheets import read_sheet
from hsi_lab.experiments.taxonomy import read_taxonomy
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.register.dates import readings
from hsi_lab.field_census.register.reader import read_register
from hsi_lab.field_census.rules import Rules
from hsi_lab.learning.band_choice import read_bands
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.results import Sample
from hsi_lab.station.entry import advanced, scanned
from tests.support.make_stored import PRESENT

SLIPS = st.sampled_from(
    [
        *"\n\r\t\0 ,;|.:-+=/\\\"'[]{}%#eS019²٣\uff11é\u00a0\ufeff",
        *("", "nan", "inf", "1e999", "-1", "0", "null", "true", "[]", "{}", "9" * 20, "9" * 5000, "[" * 2000),
    ]
)
SHARES = st.sampled_from([place / 1000 for place in range(1001)])
EDITS = st.lists(st.tuples(SHARES, st.integers(0, 6), SLIPS), min_size=1, max_size=3)
REGISTER = """estate,block,date,palm,frond,larvae,S2,S3,dead,treated on,round,control
North,007,15/01/2027,1,17,3,1,2,0,8 Jan 2027,1,no
North,007,2027-01-15,2,17,12,,,1,,1,
"""
SPECTRA = "label,group,length_mm,506,538.5\n" + "S2,a,4.6,0.11,0.12\nS3,b,5.9,0.13,0.14\n"
FILES = {
    "register.csv": (REGISTER, read_register),
    "spectra.csv": (SPECTRA, lambda path: read_table(path, Settings(), default_species())),
    "taxonomy.csv": (
        "species,family,group\na,F,x\nb,G,\n",
        lambda path: read_taxonomy(path, "ab", ["family"]),
    ),
    "panel.csv": ("nm;R\n450;98,5\n550;99,1\n950;97,5\n", lambda path: read_panel(str(path))),
    "bands.json": ('{"selected_nm": [506.0, 538]}', read_bands),
    "plan.toml": (
        "".join(line for line in SHIPPED["dhdcnet"].read_text("utf-8").splitlines(True) if line[0] != "#"),
        lambda path: read_plan(path, {}),
    ),
}
OPTIONS = {
    "bands": ("506,538 nm", read_bands),
    "panel": ("95%", read_panel),
    "wavelengths": ("400:1000", lambda text: Settings.of(wavelengths=text)),
    "region": ("100,50,900,950", lambda text: Settings.of(region=text)),
    "instar days": ("10-14,S1=7-9", lambda text: Rules().changed(None, text, None, None, None)),
    "set": (
        "recipe.window_px=[32,32]",
        lambda text: read_plan(SHIPPED["bagworm"], dict([parse_change(text)])),
    ),
    "date": ("15 Jan 2027 09:30", readings),
    "barcode": ("North/007/R3-009/17", lambda text: advanced(scanned(Sample(), text), "palm")),
}


def edited(text, edits):
    for share, cut, slip in edits:
        at = round(share * len(text))
        text = text[:at] + slip + text[at + cut :]
    return text


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=100)
@given(EDITS)
def test_a_file(name, edits):
    (text, read), path = FILES[name], Path(name)
    path.write_text(text, encoding="utf-8")
    read(path)
    path.write_text(edited(text, edits), encoding="utf-8")
    with suppress(HsiLabError):
        read(path)


@pytest.mark.parametrize("name", OPTIONS)
@settings(max_examples=100)
@given(EDITS)
def test_an_option(name, edits):
    text, read = OPTIONS[name]
    read(text)
    with suppress(HsiLabError):
        read(edited(text, edits).replace("\0", ""))  # no command line can hold one


@given(SHARES, st.binary(min_size=1, max_size=8))
def test_an_issued_census(share, noise):
    stored = next((PRESENT / "workspace/reports").glob("*.zip"))
    whole = stored.read_bytes()
    at = int(len(whole) - 400 + 1500 * share) % len(whole)  # the archive's index, and its first member
    Path("a.zip").write_bytes(whole[:at] + noise + whole[at + len(noise) :])
    with suppress(HsiLabError):
        assert len(Inputs.from_archive(Path("a.zip")).records) == 5


@given(
    st.dates(date(1990, 1, 1), date(2099, 12, 31)),
    st.sampled_from(
        ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%Y%m%d", "%d-%b-%y 09:30"]
    ),
)
def test_a_date_reads_back_as_itself(day, spelling):
    if day.year >= 2000 or "%Y" in spelling:
        assert readings(day.strftime(spelling))["day-first"] == day


@given(
    st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=6), st.sampled_from([",.", ";,", "\t,", ";.", "|."])
)
def test_numbers_read_back_with_any_separator_and_decimal_sign(values, marks):
    cells = [f"{value:.4f}" for value in values]
    lines = [[f"c{number}" for number in range(len(cells))], [cell.replace(".", marks[1]) for cell in cells]]
    Path("a.csv").write_text("\n".join(map(marks[0].join, lines)))
    sheet = read_sheet(Path("a.csv"), lambda headings: "c0" in headings, "c0")
    assert sheet.numbers(range(len(cells))).tolist() == [list(map(float, cells))]


def test_spellings_that_look_alike_are_one_family():
    Path("a.csv").write_text("species,family\na,Apidae\nb,Ａｐｉｄａｅ\n", encoding="utf-8")  # noqa: RUF001
    assert read_taxonomy(Path("a.csv"), "ab", ["family"]).levels == {"family": ("Apidae", "Apidae")}
