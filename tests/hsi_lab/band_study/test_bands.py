"""`hsi-lab bands` on tables of spectra."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hsi_lab
from hsi_lab.band_study.spectra import clean_spectra
from hsi_lab.band_study.table import read_table
from hsi_lab.pipeline.options import Settings

GRID_NM = np.arange(490, 650, 8)
TRAYS = np.arange(96) // 8
STAGES = TRAYS % 4
QUICK = {"max_count": 3, "repeats": 1, "folds": 3}


def spectra(planted_nm=(), seed=0):
    values = np.random.default_rng(seed).normal(0.5, 0.01, (len(STAGES), len(GRID_NM)))
    for band_nm, level in zip(planted_nm, (STAGES % 2, STAGES // 2), strict=False):
        values[:, band_nm == GRID_NM] += 0.1 * level[:, None]
    return values


def write(values, headings=GRID_NM, separator=",", **columns):
    columns = {
        "label": [f"S{stage + 2}" for stage in STAGES],
        "group": [f"t{tray}" for tray in TRAYS],
    } | columns
    columns = {name: cells for name, cells in columns.items() if cells is not None}
    with Path("table.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ([*names, *row] for *names, row in zip(*columns.values(), values.tolist(), strict=True))
        csv.writer(file, delimiter=separator).writerows([[*columns, *headings], *rows])
    return Path("table.csv")


def study_of(path, **options):
    return hsi_lab.select_bands(path, out="out", **QUICK | options)


def read(path, **options):
    return clean_spectra(read_table(path, Settings.of(**options), hsi_lab.load_species()))


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes longer than these small studies."""
    monkeypatch.setattr("hsi_lab.documents.figures.svg_url", lambda figure: "")


def test_the_command_finds_planted_bands_and_writes_everything(cli, table):
    labels = [["=1+1", "<b>$x^$", "_c", "d"][stage] for stage in STAGES]
    printed = cli("bands", write(spectra((570, 618)), label=labels), "--out", "out").stdout
    found = json.loads(Path("out/bands.json").read_text())
    assert (found["selected_nm"], found["verdict"], found["stability"]) == ([570, 618], "better", [1, 1])
    assert found["accuracy"] > 0.97
    assert found["results"]["shuffled"]["accuracy"] < 0.4
    assert printed.startswith("570 and 618 nm: better than 506/538.")
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert page.count("data:image/svg") == 5
    assert "<b>$x" not in page
    assert "'=1+1" in {row["class"] for row in table("class_spectra", "out")}
    pairs = table("pairs", "out")
    best = max(pairs, key=lambda row: float(row["accuracy"]))
    assert (len(pairs), best["first_nm"], best["second_nm"]) == (190, "570", "618")
    assert len(table("accuracy_by_count", "out")) == 8 + 8 + 1
    assert {row["wavelength_nm"] for row in table("band_frequency", "out") if row["chosen"] != "0"} == {
        "570",
        "618",
    }


@pytest.mark.usefixtures("undrawn")
class TestHonesty:
    def test_the_published_pair_is_not_beaten_where_it_is_right(self):
        study = study_of(write(spectra((506, 538))))
        assert (study.selected_nm, study.verdict) == ([506, 538], "no better")
        assert "no better than 506/538" in Path("out/report.html").read_text(encoding="utf-8")

    def test_trays_that_differ_only_by_chance_score_at_chance_unless_they_are_split(self):
        values = spectra() + np.random.default_rng(1).normal(0, 0.05, (12, len(GRID_NM)))[TRAYS]
        grouped = study_of(write(values), count=3)
        assert grouped.accuracy < 0.45
        assert "No bands were shown to work" in Path("out/report.html").read_text(encoding="utf-8")
        ungrouped = study_of(write(values, group=None), count=3)
        assert ungrouped.accuracy > 0.7
        assert "no group column" in ungrouped.notes[0]

    def test_choosing_among_many_bands_of_noise_gains_nothing(self):
        values = np.random.default_rng(0).normal(size=(len(STAGES), 300))
        study = study_of(write(values, range(400, 700)), count=6, methods="forward", repeats=3)
        assert study.accuracy < 0.35

    @pytest.mark.parametrize(("size_shows", "least", "most"), [(True, 0.85, 1), (False, 0, 0.15)])
    def test_size_is_told_from_colour(self, size_shows, least, most):
        lengths = np.random.default_rng(2).normal(6, 0.4, len(STAGES)) + 2 * STAGES * size_shows
        values = spectra() + 2 / lengths[:, None] if size_shows else spectra((570, 618))
        study = study_of(write(values, length_mm=lengths))
        assert least <= study.results["selected"].size_share <= most
        assert study.gain_over_length.is_gain != size_shows

    def test_a_range_and_filters_bind_the_choice_but_not_the_published_pair(self):
        study = study_of(write(spectra((506, 538))), count=3, range_nm="560:650", filter_width_nm=16)
        assert min(study.selected_nm) >= 560
        assert np.diff(study.selected_nm).min() >= 16
        assert study.results["published"].accuracy > 0.95
        assert study.results["published"].lead.is_loss

    @pytest.mark.parametrize(
        "options", [{"classifier": "knn", "snv": True}, {"classifier": "svm", "methods": "all"}]
    )
    def test_other_classifiers_and_methods(self, options):
        study = study_of(write(spectra((570, 618))), count=2, **options)
        assert (study.selected_nm, study.verdict) == ([570, 618], "better")

    @pytest.mark.parametrize("classifier", ["lda", "knn", "svm"])
    def test_the_least_data_that_is_allowed_proves_nothing(self, classifier):
        path = write(spectra((570,))[[0, 8, 32, 40]], label=list("abab"), group=None)
        assert study_of(path, classifier=classifier, methods="all", max_count=2).verdict == "no better"

    def test_very_many_bands_are_averaged_and_a_missing_published_pair_is_said(self):
        values = np.random.default_rng(0).normal(size=(len(STAGES), 1030))
        values[:, 300:303] += 5 * STAGES[:, None]
        study = study_of(write(values, range(1000, 2030)), count=1, max_count=1, methods="anova")
        assert (study.selected_nm, study.bands, study.verdict) == ([1301], 344, "not compared")


@pytest.mark.parametrize(
    "spell", ["{} nm".format, "X{}".format, "{:e}".format, "{},0".format, lambda nm: f"{nm / 1000} µm"]
)
def test_wavelengths_as_people_write_them(spell):
    labels = [f" {'sS'[row % 2]}{stage + 2}" for row, stage in enumerate(STAGES)]
    path = write(spectra()[:, ::-1], map(spell, GRID_NM[::-1]), ";", label=None, Class=labels, rep1=STAGES)
    found = read(path)
    assert (found.wavelengths_nm.tolist(), found.classes) == (GRID_NM.tolist(), ["S2", "S3", "S4", "S5"])
    np.testing.assert_allclose(found.values, spectra())
    assert found.notes == ("Columns that were not used: 'rep1'.",)


def test_numbered_bands_need_wavelengths():
    path = write(spectra(), [f"band{number}" for number in range(1, 21)])
    with pytest.raises(hsi_lab.HsiLabError, match="--wavelengths"):
        read(path)
    assert read(path, wavelengths="490:642").wavelengths_nm.tolist() == GRID_NM.tolist()


def test_blanks_copies_and_dead_bands_are_set_aside_and_counted():
    values = spectra()
    values[:, 0], values[:, 5], values[1], values[2], values[3] = 0, np.nan, 0, np.nan, values[4]
    values[3], values[9, 10] = values[4], np.inf
    found = read(write(values, label=["" if row == 20 else f"S{stage}" for row, stage in enumerate(STAGES)]))
    assert found.set_aside == {"unlabelled": 1, "blank": 2, "copies": 1, "dead_bands": 2}
    assert found.values.shape == (92, 18)
    assert np.isfinite(found.values).all()
    assert "490 and 530 nm" in found.notes[0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {
                "group": [
                    "lone" if stage == 2 else f"t{tray}" for stage, tray in zip(STAGES, TRAYS, strict=True)
                ]
            },
            "Class S4 in table.csv is found in only one shot, lone",
        ),
        ({"label": ["S2"] * 96}, "only one class, S2"),
        ({"label": range(96)}, "96 classes"),
        ({"label": None}, "a label column"),
        ({"group": ["a", ""] * 48}, "row 3 has no group"),
        ({"506 nm": STAGES}, "two columns for 506 nm"),
        ({"700": ["high"] * 96}, "'high' under '700' is not a number"),
    ],
)
def test_a_bad_table_is_refused_by_name(cli, columns, message):
    assert message in cli("bands", write(spectra(), **columns), "--out", "out", status=1).stderr
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "options",
    [
        "--count 0", "--count 21", "--count 3 --min-spacing 100", "--methods best", "--classifier tree",
        "--range 900:950", "--range green", "--smooth 4", "--smooth 21", "--derivative 3",
        "--methods ratios --count 3", "--methods ratios --snv", "--folds 1", "--confirm 1",
        "--filter-width nan",
    ],
)  # fmt: skip
def test_wrong_options(cli, options):
    assert cli("bands", write(spectra()), "--out", "out", *options.split(), status=2).stderr.startswith(
        "Error: "
    )


def test_the_results_never_replace_the_table(cli):
    path = write(spectra()).rename("pairs.csv")
    assert "would replace" in cli("bands", path, "--out", ".", status=2).stderr


def frame_of(values):
    frame = pd.DataFrame(values, columns=GRID_NM)
    return frame.assign(label=[f"S{stage + 2}" for stage in STAGES], group=TRAYS)


@pytest.mark.usefixtures("undrawn")
class TestNotebooks:
    def test_a_dataframe_gives_the_study_of_its_file_and_writes_nothing(self, table):
        values = spectra((570, 618))
        study = hsi_lab.select_bands(frame_of(values), **QUICK)
        assert not list(Path().iterdir())
        from_file = study_of(write(values))
        assert (study.selected_nm, study.accuracy) == ([570, 618], from_file.accuracy)
        pd.testing.assert_frame_equal(from_file.to_dataframe(), pd.read_csv("out/comparisons.csv"), rtol=1e-5)

    def test_labels_may_be_an_index_or_categories_and_values_may_be_missing(self):
        frame = frame_of(spectra((570, 618))).astype({"label": "category"}).convert_dtypes()
        frame.loc[3, 490] = pd.NA
        study = hsi_lab.select_bands(frame.set_index(["group", "label"]), **QUICK)
        assert (study.selected_nm, study.shots) == ([570, 618], 12)
        assert "1 missing value" in study.notes[0]

    def test_jupyter_shows_the_conclusion_and_keeps_text_as_text(self):
        frame = frame_of(spectra((570, 618))).assign(**{"<b>note": ""})
        shown = hsi_lab.select_bands(frame, **QUICK)._repr_html_()
        assert "570 and 618 nm: better than 506/538." in shown
        assert "<td>506/538 nm</td>" in shown
        assert "&lt;b&gt;note" in shown

    @pytest.mark.parametrize(
        ("data", "options", "message"),
        [
            (np.ones((3, 3)), {}, "data is of type ndarray"),
            (pd.DataFrame({"a": [1]}), {}, "not a table of spectra"),
            (pd.DataFrame({"label": [], 506: [], 538: []}), {}, "no labelled spectra"),
            ("table.csv", {"count": "2"}, "Give a whole number"),
            ("table.csv", {"out": 3}, "out is of type int"),
        ],
    )
    def test_a_wrong_argument_gets_our_own_error(self, data, options, message):
        with pytest.raises(hsi_lab.HsiLabError, match=message):
            hsi_lab.select_bands(data, **options)


@pytest.mark.usefixtures("undrawn")
class TestSpecies:
    STAGE_NAMES = ("young", "middle", "old", "final")

    def species_file(self, bands):
        stages = "".join(f'[[stages]]\nname = "{name}"\n' for name in self.STAGE_NAMES)
        Path("pest.toml").write_text(f'name = "Pest"\n{bands}\n{stages}', encoding="utf-8")
        return "pest.toml"

    def test_its_bands_are_the_ones_to_beat_and_its_stages_give_the_order(self, cli):
        labels = [self.STAGE_NAMES[stage].upper() for stage in STAGES]
        species = self.species_file("bands_nm = [570, 600, 618]")
        path = write(spectra((570, 618)), label=labels)
        printed = cli("bands", path, "--out", "out", "--species", species, "--repeats", "1").stdout
        assert printed.startswith("570 and 618 nm: no better than 570/600/618.")
        assert "506/538" not in printed + Path("out/report.html").read_text(encoding="utf-8")
        found = json.loads(Path("out/bands.json").read_text())
        assert (tuple(found["class_accuracy"]), found["published_nm"]) == (self.STAGE_NAMES, [570, 602, 618])

    def test_without_bands_nothing_is_compared(self):
        study = study_of(write(spectra((570, 618))), species=self.species_file(""))
        assert (study.verdict, "published" in study.results) == ("not compared", False)
        assert "names no bands" in study.notes[0]

    def test_numbered_classes_are_not_taken_for_stages(self):
        assert read(write(spectra(), label=(STAGES + 1).tolist())).classes == ["1", "2", "3", "4"]


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("name", ["report.html", "bands.json", "pairs.csv", "pairs.svg"])
def test_a_file_of_the_users_own_is_replaced_only_when_asked(name):
    path = write(spectra())
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    with pytest.raises(hsi_lab.HsiLabError, match=f"{name} is not a file that hsi-lab wrote"):
        study_of(path)
    assert [(each.name, each.read_text()) for each in Path("out").iterdir()] == [(name, "mine")]
    study_of(path, overwrite=True)
    assert Path("out", name).read_text(encoding="utf-8") != "mine"
    study_of(path, seed=1)
