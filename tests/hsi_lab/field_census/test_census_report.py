"""The report's four files, and the archive that reproduces them."""

import re
import shlex
import shutil
import string
import zipfile
from pathlib import Path

import openpyxl
import pytest
from pypdf import PdfReader

import hsi_lab
from hsi_lab.field_census.phrases.catalogue import Phrases
from tests.support.census_makers import HIGH, LOW, NEAR, blocks_csv, census_of, fronds, write_register
from tests.support.paths import ROOT

NAMES = ["=1+1", "<img src=x onerror=alert(1)>", "</para>&amp; {0}", "Đồi Иван", "北区", "தோட்டம்"]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("census")
    register = ROOT / "sample_cubes" / "register.csv"
    return hsi_lab.census(register, workspace=folder / "workspace", out=folder / "out", score=True)


def pdf_pages(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def test_the_sample_register_gives_every_section(sample):
    pages = pdf_pages(sample.paths[1])
    assert (sample.problems, sample.notes) == ([], [])
    assert "Treat 3 of 9 blocks: 008, 007, 009." in pages[0]
    assert "Treat now: overdue." in pages[0]
    assert all("SIMULATED" in page for page in pages)
    for words in ("Corrected", "Efficacy 91%", "Block map", "tray001 #", "S2 10–14", "Model starter"):
        assert words in " ".join(pages[1:])
    assert ",".join(blocks_csv(sample.paths[3].parent)[0]).startswith(
        "estate,block,date,fronds,mean,low,high,verdict"
    )


def test_the_page_in_a_browser(sample, page):
    requests, faults = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.goto(sample.paths[0].as_uri())
    assert page.locator("#decision tbody td:nth-child(2)").all_inner_texts() == [
        each.name for each in sample.blocks
    ]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [160] * 24
    assert page.locator("#map circle").count() == 9
    assert page.locator("#instars td svg").first.bounding_box()["width"] > 200
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert ([url for url in requests if not url.startswith("data:")], faults) == ([page.url], [])

    census_of([row for name in NAMES for row in fronds(name, HIGH, latitude=3, longitude=101)])
    page.goto(Path("out/report.html").absolute().as_uri())
    assert sorted(page.locator("#decision tbody td:nth-child(2)").all_inner_texts()) == sorted(NAMES)
    assert page.locator("img, script").count() == 0


def test_users_text_stays_text():
    census_of(
        [
            row
            for name in [*NAMES, "long " * 5000]
            for row in fronds(name, HIGH, estate="@home", latitude=3, longitude=101)
        ]
    )
    assert {("'@home", "'=1+1"), ("'@home", "北区")} < {(row["estate"], row["block"]) for row in blocks_csv()}
    cells = [cell for sheet in openpyxl.load_workbook("out/census.xlsx") for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if cell.value in NAMES} == {"s"}
    assert set(NAMES) < {cell.value for cell in cells}
    printed = pdf_pages("out/report.pdf")[0]
    assert all(name in printed for name in [*NAMES[:5], "[U+0BA4]"])
    assert "<img" not in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("language", "words"), [("ms", "Rawat 1 daripada 3 blok"), ("id", "30,0 (")])
def test_every_phrase_is_translated_with_the_same_values(language, words):
    def fields(phrases):
        return {
            key: {name for _, name, _, _ in string.Formatter().parse(text) if name}
            for key, text in phrases.all.items()
            if not key.endswith("_one")
        }

    assert fields(Phrases(language)) == fields(Phrases("en"))
    census_of(fronds("A", HIGH) + fronds("B", LOW) + fronds("C", NEAR), language=language)
    assert words in pdf_pages("out/report.pdf")[0]
    assert words in Path("out/report.html").read_text(encoding="utf-8")
    assert blocks_csv()[0]["verdict"] == "above"


def test_an_issued_report_is_reproduced_from_its_archive_alone(sample, cli):
    shutil.copy(sample.archive.parents[2] / "workspace" / "reports" / sample.archive.name, "kept.zip")
    cli("census", "kept.zip", "--out", "again")
    with zipfile.ZipFile("kept.zip") as archive:
        assert archive.read("register/register.csv") == (ROOT / "sample_cubes/register.csv").read_bytes()
        for name in ("report.html", "report.pdf", "blocks.csv"):
            assert Path("again", name).read_bytes() == archive.read(name)


def test_a_new_report_keeps_the_earlier_one_and_a_failed_one_changes_nothing(monkeypatch):
    def fill_the_disk(*_):
        raise OSError(28, "No space left on device")

    archives = {census_of(fronds("A", counts)).archive for counts in (LOW, HIGH)}
    assert set(Path("out/issued").iterdir()) == archives
    assert len(archives) == 2
    monkeypatch.setattr("hsi_lab.field_census.output_files.write_tables", fill_the_disk)
    with pytest.raises(hsi_lab.HsiLabError, match="No space left"):
        census_of(fronds("A", NEAR))
    assert (blocks_csv()[0]["verdict"], len(list(Path("out").iterdir()))) == ("above", 8)


@pytest.mark.parametrize(
    ("content", "cause"), [('{"format_version": 99}', "newer hsi-lab"), ("[]", "not an issued census")]
)
def test_another_archive_is_refused(cli, content, cause):
    with zipfile.ZipFile("other.zip", "w") as archive:
        archive.writestr("inputs.json", content)
    assert cause in cli("census", "other.zip", "--out", "out", status=1).stderr


def test_the_report_never_replaces_its_register(cli):
    assert (
        "would replace"
        in cli("census", write_register(fronds("A", LOW), "blocks.csv"), "--out", ".", status=2).stderr
    )


def test_the_manuals_commands(cli):
    shutil.copytree(ROOT / "sample_cubes", "sample_cubes")
    page = (ROOT / "docs" / "reference" / "census.md").read_text(encoding="utf-8")
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        words = shlex.split(line, comments=True)[1:]
        cli(*(next(Path().glob(word)) if "*" in word else word for word in words))
    assert len(blocks_csv("census")) == 27
    assert blocks_csv("today")[0]["treated_on"] == "2026-12-20"


def test_a_large_estate_fits_a_phone_and_prints_its_decision_on_one_page(page):
    rows = [row for number in range(40) for row in fronds(f"PM 2008 {number}", HIGH[:6], column="S2")]
    page.goto(census_of(rows, language="ms").paths[0].absolute().as_uri())
    for width_px in (500, 340):
        page.set_viewport_size({"width": width_px, "height": 800})
        edges_px = page.eval_on_selector_all("td", "all => all.map(it => it.getBoundingClientRect().right)")
        assert max(edges_px) <= width_px
    page.pdf(path="printed.pdf", format="A4", margin=dict.fromkeys(("top", "bottom", "left", "right"), "1cm"))
    assert "blok lagi disenaraikan" in pdf_pages("printed.pdf")[0]
