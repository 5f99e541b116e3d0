"""Models of photos, of whole pictures and of other bands, from training to `score` and `explain`."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import hsi_lab
from hsi_lab import HsiLabError
from hsi_lab.explanations.colours import dominant_colours
from hsi_lab.learning.band_choice import read_bands
from tests.support.makers import draw_tray, write_tray
from tests.support.training import COLOURS, train_small, trays, write_specimen


@pytest.fixture(scope="session")
def identifier(tmp_path_factory):
    """A model of whole photos. One red specimen lies in the blue folder."""
    folder = tmp_path_factory.mktemp("identifier")
    for label, (name, colour) in enumerate(COLOURS.items()):
        for number in range(30):
            write_specimen(folder / "data" / name / f"{number}.png", colour, [label, number])
    write_specimen(folder / "data/blue/misfiled.png", COLOURS["Red"], 99)
    return folder / "model", train_small(folder / "data", folder / "model", whole=True, epochs=12)


def test_a_whole_model_identifies_photos_with_no_scale(identifier, cli, table):
    cli("models", "use", identifier[0])
    write_specimen("in/a.jpg", COLOURS["blue"], 1)
    write_specimen("in/b.png", COLOURS["Red"], 2)
    write_tray("in/c.hdr")
    cli("score", "in", "--pictures")
    rows = table("larvae")
    assert [(row["stage"], row["length_px"], row["flags"]) for row in rows[:2]] == [
        ("blue", "", "whole"),
        ("Red", "", "whole"),
    ]
    assert {row["model"] for row in rows[2:]} == {"length"}  # a model of photos is no default for cubes
    assert "trained on photos" in cli("score", "in/c.hdr", "--model", identifier[0], status=1).stderr


def test_the_report_names_a_misfiled_photo(identifier):
    [suspect] = json.loads((identifier[0] / "metrics.json").read_text())["likely_wrong_labels"]
    assert (Path(suspect["file"]).name, suspect["label"], suspect["predicted"]) == (
        "misfiled.png",
        "blue",
        "Red",
    )
    assert "blue/misfiled.png" in (identifier[0] / "report.html").read_text(encoding="utf-8")


def test_a_photo_of_something_else_gets_no_class(identifier):
    stripes = np.tile(np.array([(0, 160, 0), (0, 0, 0)], np.uint8).repeat(6, axis=0), (60, 8, 1))
    cv2.imwrite("stripes.png", stripes)
    [[found]] = (shot.larvae for shot in hsi_lab.score("stripes.png", model=identifier[0]).shots)
    assert (found.stage, found.flags) == ("unknown", ("whole", "unfamiliar"))


def test_corrected_photos_train_the_next_model(identifier):
    for number in range(4):
        write_specimen(f"in/{number}.png", COLOURS["blue"], number)
    hsi_lab.score("in", model=identifier[0])
    with hsi_lab.Workspace() as workspace:
        for number in "0123":
            workspace.corrections.relabel(number, "Red" if number in "01" else "blue", [1])
        assert [shot.count for shot in workspace.shots] == [1] * 4
    assert train_small("hsi-workspace", "next", whole=True, epochs=1).model.training["larvae"] == 4


def test_explain_points_at_the_specimen_and_gives_its_colour(identifier, cli):
    photo = write_specimen("<i>.png" if Path.cwd().anchor == "/" else "i.png", COLOURS["blue"], 5)
    assert "blue" in cli("explain", photo, "--model", identifier[0], "--out", "why").stdout
    [row] = json.loads(Path("why/explanation.json").read_text())["specimens"]
    red, green, blue = bytes.fromhex(row["colours"][0]["code"][1:])
    assert (blue, green, red) == pytest.approx(COLOURS["blue"], abs=12)
    assert next(iter(row["top_classes"])) == "blue"
    page = Path("why/explanation.html").read_text(encoding="utf-8")
    assert (page.count("<img"), "<i>" in page, Path("hsi-workspace").exists()) == (5, False, False)


def test_the_station_identifies_an_opened_photo(identifier, start):
    from acquisition.cameras.folders import ReplayCamera

    with hsi_lab.Workspace(create=True) as workspace:
        workspace.models.use(identifier[0])
    operator = start(ReplayCamera(write_tray("in/tray.hdr").parent.absolute()))
    operator.station.review.open_file(write_specimen("a.png", COLOURS["blue"], 3).absolute())
    panel = operator.window.explanation_panel
    operator.until(lambda: panel.colours.shown)
    assert panel.classes.text().splitlines()[0].endswith("blue")
    assert not panel.picture.pixmap().isNull()
    assert operator.window.centre.title.text().startswith("a.png: blue")


def test_trays_in_photos_train_a_model_in_colour():
    for name, length_mm in (("small", 4.6), ("large", 11.3)):
        Path("data", name).mkdir(parents=True)
        for number in range(3):
            tray = draw_tray([length_mm] * 4, seed=number)
            cv2.imwrite(f"data/{name}/{number}.png", (255 * tray).astype(np.uint8))
    with pytest.raises(HsiLabError, match="--whole"):
        train_small("data", "model")
    card = train_small("data", "model", mm_per_px=0.14, window=(96, 32), epochs=1).model
    assert (card.photos, card.whole, len(card.bands_nm)) == (True, False, 3)
    assert hsi_lab.score("data/large/0.png", model="model", mm_per_px=0.14).shots[0].larvae[0].probabilities
    write_tray("data/small/cube.hdr", seed=9)
    with pytest.raises(HsiLabError, match="mixes photos"):
        train_small("data", "model", mm_per_px=0.14)


@pytest.mark.parametrize("bands_nm", [[502], [538, 502, 506]])
def test_scoring_follows_a_models_bands(bands_nm):
    Path("bands.json").write_text(json.dumps({"selected_nm": bands_nm}))
    card = train_small(trays("data"), "model", bands="bands.json", window=(96, 32), epochs=1).model
    assert list(card.bands_nm) == bands_nm
    assert hsi_lab.score(write_tray("a.hdr"), model="model").shots[0].larvae[0].probabilities
    [failure] = hsi_lab.score(
        write_tray("b.hdr", wavelength=[506, 522, 538], bbl=[1, 0, 1]), model="model"
    ).failures or [None]
    assert (failure is not None) == (len(bands_nm) == 3)


@pytest.mark.parametrize("given", ["506,538", "506, 538 nm", "506nm;538nm", "506.0 538", (506, 538)])
def test_bands_as_users_type_them(given):
    assert read_bands(given) == (506, 538)


@pytest.mark.parametrize("given", ["", "506,506", "5.0.6", "green", [0]])
def test_unusable_bands_are_refused(given):
    with pytest.raises(HsiLabError):
        read_bands(given)


def test_dominant_colours_leave_out_the_background_but_not_a_pale_spot():
    picture = np.ones((100, 100, 3), np.float32)
    picture[20:80, 10:70], picture[20:80, 70:90], picture[35:65, 25:45] = (0.6, 0, 0), (0, 0, 0.8), 1
    shares = {colour.code: colour.share for colour in dominant_colours(picture)}
    assert shares == pytest.approx({"#990000": 0.625, "#0000cc": 0.25, "#ffffff": 0.125}, abs=0.01)
