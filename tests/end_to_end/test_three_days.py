"""Three people's working days, from end to end, as the manual tells them."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
from PyQt5.QtCore import Qt

import hsi_lab
from acquisition.cameras.simulator import SimulatedCamera
from hsi_lab.station.selection import inner_point
from tests.support.makers import truth_of

TRAYS = 20


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_technician_calibrates_captures_corrects_trains_and_switches(start, table):
    operator = start(SimulatedCamera(seed=3, larvae=4, frames_per_s=5))
    window, camera = operator.window, operator.camera
    operator.wait_for_tray()
    operator.calibrate()
    operator.scan("North/007/1/17\r")
    operator.wait_for_tray()

    stages = []
    for tray in range(TRAYS):
        operator.press(" ")
        operator.press("c")
        for true in camera.truth:
            if (larva := operator.selection.larva_at(true.x_px, true.y_px)).stage != true.stage:
                operator.click(*inner_point(larva))
                operator.press(true.stage[1])
        stages += [true.stage for true in camera.truth]
        if tray == TRAYS - 1:  # the day's only S6 must not stop the training
            operator.click(*inner_point(operator.selection.larva_at(true.x_px, true.y_px)))
            operator.press("6")
            stages[-1] = "S6"
        operator.press(" ")
        operator.until(lambda: operator.shot)
    assert operator.counts == (4,) * TRAYS
    assert window.tally_panel.advice.text() == "Stop: this block is below the threshold."

    operator.press(Qt.Key_PageUp)
    window.jobs.train(architecture="small.random", epochs=2)
    dialog = operator.outcome("training")
    assert "The current model, starter" in dialog.text.text()
    card = hsi_lab.load_model(dialog.task.state.product).card
    assert (card.classes, card.training["larvae"]) == (("S2", "S3", "S4", "S5"), 4 * TRAYS - 1)
    dialog.go_on.click()
    operator.station.screen.go_live()
    operator.until(lambda: window.status.model.text().startswith(f"Model: {card.name}"))
    window.close()

    assert sorted(row["label"] for row in table("larvae")) == sorted(stages)
    assert [(row["block"], row["palm"], row["references"]) for row in table("shots")] == [
        ("007", str(palm), "calibration 1") for palm in range(1, TRAYS + 1)
    ]
    [block] = hsi_lab.census(out="today").blocks
    assert (block.latest.density.mean, block.latest.density.verdict) == (4, "below")


def test_an_analyst_scores_an_archive_with_bad_files_and_sends_the_report(cli, table):
    counts = {"007": 18, "008": 2}
    register = ["Fortnightly census", "", "Block;Date;Palm;Frond;Shot"]
    for seed, (block, larvae) in enumerate(counts.items()):
        hsi_lab.simulate(f"archive/{block}", trays=7, larvae=larvae, mixed=True, seed=seed)
        register += [f"{block};15/3/2026;{palm};17;{block}\\tray{palm:03}.hdr" for palm in range(1, 8)]
    Path("archive/register.csv").write_text("\n".join(register))
    shutil.copytree("archive/007", "backup")
    Path("archive/007/tray002.cue").write_bytes(b"half a copy")
    Path("archive/007/tray003_PAN.tiff").unlink()
    Path("archive/notes.h5").write_text("no cube")

    scored = cli("score", "archive", status=1)
    assert "in 12 shots; 3 failed" in scored.stdout
    assert [cause in scored.stderr for cause in ("truncated", "no pan image", "notes.h5")] == [True] * 3
    assert [row["larvae"] for row in table("shots") if row["status"] == "failed"] == [""] * 3
    first = cli("census", "archive/register.csv", "--out", "census", status=1)
    withheld, *unused = first.stderr.splitlines()
    assert "Block 007 has no verdict" in withheld
    assert [line.split(":")[1] for line in unused] == [" Row 5", " Row 6"]
    assert [(row["fronds"], float(row["mean"])) for row in rows_of("census/blocks.csv")] == [
        ("5", 18),
        ("7", 2),
    ]

    shutil.copytree("backup", "archive/007", dirs_exist_ok=True)
    sent = cli("census", "archive/register.csv", "--score", "--language", "ms", "--out", "census")
    assert "Treat 1 of 2 blocks: 007." in sent.stdout
    assert [(row["block"], row["fronds"], row["verdict"]) for row in rows_of("census/blocks.csv")] == [
        ("007", "7", "above"),
        ("008", "7", "below"),
    ]
    young = [true["stage"] < "S4" for path in Path("archive/007").glob("*.hdr") for true in truth_of(path)]
    assert abs(float(rows_of("census/blocks.csv")[0]["critical_share"]) - np.mean(young)) < 0.03
    assert Path("census/report.pdf").read_bytes().startswith(b"%PDF")
    assert len(list(Path("census/issued").iterdir())) == 2


PLAN = """
title = "A network, or something simpler?"
split = { test_share = 0.3 }
networks = { Small = "small", KNN = "knn", Length = "length" }
recipe = { epochs = 2, refit = false }

[study.methods]
vary.network = ["Small", "KNN", "Length"]
show = [{ kind = "table" }, { kind = "bars", x = "network" }]
"""


def test_a_researcher_selects_bands_compares_models_and_exports_figures(cli):
    cli("simulate", "trays", "--trays", 12, "--larvae", 5)
    cli("bands", "trays", "--out", "study", "--count", 2, "--repeats", 1, "--methods", "forward")
    selected_nm = json.loads(Path("study/bands.json").read_text())["selected_nm"]
    assert (len(selected_nm), len(list(Path("study").glob("*.svg")))) == (2, 5)

    Path("plan.toml").write_text(PLAN)
    run = cli(
        "experiment", "plan.toml", "--data", "trays", "--bands", "study/bands.json", "--out", "comparison"
    )
    assert "Length (" in run.stdout  # two epochs are too few to beat it, and the researcher is told
    assert list(hsi_lab.load_model("comparison/model").card.bands_nm) == selected_nm
    compared = rows_of("comparison/exhibits/1-1-table-1.csv")
    assert [row["network"] for row in compared] == ["Small", "KNN", "Length"]
    assert float(compared[-1]["accuracy"]) > 0.6
    assert "<svg" in Path("comparison/exhibits/1-2-bars-1.svg").read_text(encoding="utf-8")

    cli("simulate", "unseen", "--trays", 4, "--larvae", 5, "--seed", 1)
    assert "On 20 larvae in 4 shots" in cli("evaluate", "comparison/model", "unseen", "--out", "test").stdout
    for model in ("comparison/model", "length"):
        cli("score", "unseen", "--model", model)
    assert "in the 4 shots" in cli("models", "compare", "comparison/model", "length").stdout
    cli("explain", "unseen/S5", "--model", "comparison/model", "--larva", 1, "--out", "why")
    assert Path("why/explanation.html").read_text(encoding="utf-8").count("<img") == 5
    cli("export", "--format", "crops", "--out", "figures")
    assert len(list(Path("figures/crops").rglob("*.png"))) == 20
