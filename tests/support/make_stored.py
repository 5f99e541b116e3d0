"""Add this release's stored files to `tests/stored`. Run it whenever a format version rises.

    python -m tests.support.make_stored

Never change or remove a folder that a release has written: `test_stored.py` opens them all.
"""

import contextlib
import json
import shutil
import tempfile
from datetime import date

import numpy as np
from PIL import ExifTags, Image

import hsi_lab
from acquisition.cameras.protocol import CameraFrame
from acquisition.formats import fields
from classifiers import card
from hsi_lab.field_census import inputs
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.results import Sample
from hsi_lab.station.recorder import Recorder
from hsi_lab.workspace.database import MIGRATIONS
from hsi_lab.workspace.fronds import Treatment
from tests.support.makers import LENGTHS_MM, MM_PER_PX, STAGES, draw_tray, write_envi, write_tray
from tests.support.paths import ROOT
from tests.support.photos import write_photo

STORED = ROOT / "tests" / "stored"
PRESENT = STORED / (
    f"workspace{len(MIGRATIONS)}-model{card.FORMAT_VERSION}"
    f"-cube{fields.FORMAT_VERSION}-census{inputs.FORMAT_VERSION}"
)


def write_raw(path, reflectance):
    """Raw counts at 506 and 538 nm, under a lamp that is brighter on the right."""
    lamp = np.linspace(2000, 3000, 300)[:, None]
    counts = np.rint(100 + lamp * np.broadcast_to(reflectance, (320, 400, 3))[40:280, 40:340, 1:])
    camera = {"camera_serial": "bench", "acquisition_time": "2027-01-15T09:00:00+08:00"}
    return write_envi(path, counts.astype(np.uint16), (506, 538), **camera)


def larvae_of(shot):
    return [[it.number, it.x_px, it.y_px, it.length_mm, it.stage, it.state, it.count] for it in shot.larvae]


def records(workspace):
    """What a workspace holds, as JSON gives it back."""
    found = {
        "shots": {
            shot.path.relative_to(workspace.folder).as_posix(): {
                "fingerprint": shot.fingerprint,
                "sample": [
                    getattr(shot.sample, name) for name in ("estate", "block", "palm", "frond", "date")
                ],
                "model": shot.model.name,
                "references": shot.references,
                "larvae": larvae_of(shot),
                "probabilities": [larva.probabilities for larva in shot.larvae],
            }
            for shot in workspace.shots
        },
        "corrections": [[it.summary, it.made_by, it.undone_by] for it in workspace.corrections.log()],
        "empty fronds": [[it.sample.block, it.sample.palm] for it in workspace.fronds.empty()],
        "treatments": workspace.fronds.treatments(),
        "threshold": workspace.fronds.threshold,
        "calibrations": [
            [it.number, it.kind, it.setup.time, it.mm_per_px, it.panel.reflectance]
            for it in workspace.calibrations.all()
        ],
        "current model": workspace.models.current().card.digest,
    }
    return json.loads(json.dumps(found, default=str))


def later_records(workspace):
    """What workspaces have held since version 2, as JSON gives it back."""
    found = {
        "shots": [
            [
                it.finder,
                it.flags,
                it.metadata,
                it.checked_regions,
                it.position,
                it.read_sample.date,
                it.sample.row,
            ]
            for it in workspace.shots
        ],
        "hand counts": [it.larvae for it in workspace.fronds.empty()],
        "species": workspace.species.name,
        "rigs": list(workspace.calibrations.rigs().values()),
        "finders": [it.identity for it in workspace.finders.all()],
    }
    return json.loads(json.dumps(found))


def add_photos(place):
    """Two fronds that a phone saved under one name. The second has a date and a position."""
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2026:12:15 09:00:00"
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: (3, 6, 0), 3: "E", 4: (101, 42, 0)})
    for palm, options in (("4", {}), ("5", {"exif": exif})):
        path = write_photo("hsi-workspace/card/IMG_0001.jpg", 3, seed=int(palm), quality=75, **options)
        hsi_lab.score(path, mm_per_px=MM_PER_PX)
        with hsi_lab.Workspace() as workspace:
            workspace.shots.describe([path], palm=palm, row="2", **place)
            workspace.shots.annotate([path], {"replicate": palm})
            workspace.corrections.operator = "fixture"
            workspace.corrections.mark(path, "dead", [1])
            workspace.corrections.check(path, (0, 0, 300, 500))


def answers(model):
    """For dark bars of three lengths, so that neither finding nor cropping plays a part."""
    crops = np.ones((3, 2, 32, 96), np.float32)
    for crop, half_px in zip(crops, (14, 22, 32), strict=True):
        crop[:, 11:21, 48 - half_px : 48 + half_px] = 0.15
    return model.answers(crops, [4.7, 7.3, 10.7]).probabilities.tolist()


def verdicts(census):
    return [[it.latest.density.verdict, round(it.latest.density.mean, 6)] for it in census.blocks]


def make_workspace():
    for number in range(12):
        lengths_mm = LENGTHS_MM[number % 4] * np.random.default_rng(number).uniform(0.93, 1.07, 4)
        write_tray(f"trays/{STAGES[number % 4]}/{number}.hdr", lengths_mm, seed=number)
    hsi_lab.train("trays", out="model", architecture="small.random", window=(96, 32), epochs=30, device="cpu")
    white, dark = write_raw("white.hdr", 0.95), write_raw("dark.hdr", 0.0)
    hsi_lab.store_references(white=[white], dark=[dark], panel="0.95")
    tray = write_raw("tray.hdr", draw_tray(noise=0))
    hsi_lab.store_scale(tray, mm_per_px=MM_PER_PX)
    with hsi_lab.Workspace() as workspace:
        workspace.models.use("model")
    hsi_lab.convert(write_raw("first.hdr", draw_tray(LENGTHS_MM[:2], noise=0)), "hsi-workspace/first.h5")
    hsi_lab.score("hsi-workspace/first.h5")

    recorder = Recorder("hsi-workspace", None, Settings())
    place = {"estate": "Ladang Selatan", "block": "007", "frond": "17", "date": "2026-12-15"}
    with recorder.workspace as workspace:
        workspace.shots.describe(["first"], palm="1", **place)
        shot, _ = recorder.record(recorder.save(CameraFrame(number=0, cube=hsi_lab.read_cube(tray))))
        workspace.shots.retake("first", shot)
        correct = workspace.corrections
        correct.operator = "fixture"
        correct.relabel(shot, "S1", [1])
        correct.mark(shot, "dead", [2])
        correct.add(shot, 150, 120, "S4")
        correct.split(shot, 4, [(25, 172), (75, 228)], "S2")
        correct.relabel(shot, "S4", [3])
        correct.delete(shot, [3])
        correct.undo()
        workspace.fronds.record_empty(Sample(palm="2", **place))
        workspace.fronds.record_treatment(Treatment("Ladang Selatan", "007", date(2026, 12, 8)))
        workspace.fronds.record_count(Sample(palm="3", **place), 7)
        workspace.fronds.threshold = 5
        workspace.calibrations.name_rig("bench", "hsi-workspace/captures")
    add_photos(place)
    census = hsi_lab.census(out="census")
    with hsi_lab.Workspace() as workspace:
        workspace.database.execute("DELETE FROM settings WHERE name = 'tables'")  # it names this folder
        for table in ("shots", "calibrations"):  # so do these
            workspace.database.execute(f"UPDATE {table} SET setup = json_set(setup, '$[4]', '')")
        workspace.database.execute("VACUUM")
        return {
            "workspace": records(workspace),
            "since version 2": later_records(workspace),
            "model": answers(workspace.models.current()),
            "census": verdicts(census),
        }


if __name__ == "__main__":
    PRESENT.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        expected = make_workspace()
        shutil.copytree(
            "hsi-workspace", PRESENT / "workspace", ignore=shutil.ignore_patterns("*.csv", "backups")
        )
    (PRESENT / "expected.json").write_text(json.dumps(expected, indent=1) + "\n", encoding="utf-8")
