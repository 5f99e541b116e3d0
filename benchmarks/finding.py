"""Measure the shipped finder on real and simulated pictures, beside the published bark beetle splitter.

    python -m benchmarks.finding [--rigs N]

A real set that is absent is skipped. docs/methods/data.md names each.
"""

import argparse
import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from statistics import mean

import cv2
import numpy as np

import hsi_lab
from benchmarks.finding_scenes import (
    TruePicture,
    as_planes,
    blurred,
    photo_variants,
    simulated,
    sketched,
    sorghum_scans,
)
from benchmarks.finding_scores import Matches, match, published_splitter, tally
from benchmarks.real_data import find_real_data
from hsi_lab.finding import find_larvae
from hsi_lab.finding.specimen import Specimen

_PHOTO_COUNTS = {"isopods": 20, "beans": 10}
_LABELLED_SETS = {"metisa/test": 0.14, "soldier-fly/test": None, "sticky-traps/test": None}
_SEED = 4000  # used neither in training nor in setting any threshold
_OUT_OF_FOCUS_PX = 4.2


def report(name: str, figure: object, baseline: object = "") -> None:
    print(f"{name:<58}{figure!s:>28}{baseline!s:>12}", flush=True)


def specimens_in(scene: TruePicture, *, with_scale: bool = True) -> list[Specimen]:
    found = find_larvae(scene.planes, mm_per_px=scene.mm_per_px if with_scale else None)
    return found.specimens if found else []


def count(specimens: Iterable[Specimen]) -> int:
    return sum(specimen.count for specimen in specimens)


def photos(folder: Path) -> None:
    for name, true in _PHOTO_COUNTS.items():
        variants = [planes for _, planes in photo_variants(folder / f"{name}.jpg")]
        ours = [count(specimens_in(TruePicture(planes, []))) for planes in variants]
        report(
            f"{true} {name}: as taken, turned, resized, darkened",
            " ".join(map(str, ours)),
            len(published_splitter(variants[0])),
        )


def labelled(folder: Path, name: str, mm_per_px: float | None = None) -> None:
    """Score a COCO folder by its boxes, or a folder with `counts.json` by its counts alone."""
    if (folder / "labels.json").exists():
        score = hsi_lab.evaluate_finder(None, folder, mm_per_px=mm_per_px).score
        report(f"{name}: F1, count error", f"{score.errors.f1:.3f}, {score.count_error:.1%}")
        return
    counts = json.loads((folder / "counts.json").read_bytes())
    found = [
        count(specimens_in(TruePicture(as_planes(cv2.imread(str(folder / file))), []))) for file in counts
    ]
    report(
        f"{name}: count error",
        f"{np.abs(np.subtract(found, list(counts.values()))).sum() / sum(counts.values()):.1%}",
    )


def sorghum(folder: Path) -> None:
    ours, theirs, errors = Matches(), Matches(), []
    for scan in sorghum_scans(folder):
        specimens, published = specimens_in(scan), published_splitter(scan.planes, pale=True)
        ours += tally([specimen.outline for specimen in specimens], scan.outlines)
        theirs += tally(published, scan.outlines)
        errors.append([abs(found / len(scan.outlines) - 1) for found in (count(specimens), len(published))])
    report("sorghum: mean count error", *(f"{error:.1%}" for error in np.mean(errors, axis=0)))
    report(f"sorghum: F1 of {ours.true} seeds", f"{ours.f1:.3f}", f"{theirs.f1:.3f}")


def drawn(name: str, scenes: Iterable[TruePicture]) -> None:
    scaled, unscaled, theirs, errors_mm = Matches(), Matches(), Matches(), []
    for scene in scenes:
        specimens = specimens_in(scene)
        outlines = [specimen.outline for specimen in specimens]
        scaled += tally(outlines, scene.outlines)
        unscaled += tally([one.outline for one in specimens_in(scene, with_scale=False)], scene.outlines)
        theirs += tally(published_splitter(scene.planes), scene.outlines)
        errors_mm += [
            abs(specimens[found].length_px * scene.mm_per_px - scene.lengths_mm[true])
            for true, found in match(outlines, scene.outlines).items()
            if specimens[found].can_be_staged
        ]
    report(
        f"{name}: F1 with a scale, without; length error",
        f"{scaled.f1:.3f}, {unscaled.f1:.3f}; {mean(errors_mm):.2f} mm",
        f"{theirs.f1:.3f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rigs", type=int, default=20, help="simulated rigs, with one tray of each kind")
    rigs = range(parser.parse_args().rigs)

    report("", "finder", "splitter")
    if folder := find_real_data("photos"):
        photos(folder)
    if folder := find_real_data("sorghum"):
        sorghum(folder)
    for name, mm_per_px in _LABELLED_SETS.items():
        if folder := find_real_data(name):
            labelled(folder, name, mm_per_px)
    if blind := find_real_data("blind"):
        for folder in sorted(filter(Path.is_dir, blind.iterdir())):
            labelled(folder, f"blind/{folder.name}")
    separate = [simulated(rig, _SEED, larvae=30) for rig in rigs]
    drawn("simulated", separate)
    drawn("simulated, out of focus", (blurred(scene, _OUT_OF_FOCUS_PX) for scene in separate))
    drawn("sketched", (sketched(_SEED + seed) for seed in range(5 * len(rigs))))
    fifth_touching = partial(simulated, seed=_SEED, larvae=40, touching=0.2)
    drawn("simulated, a fifth touching", map(fifth_touching, rigs))
    drawn("simulated, hard", (fifth_touching(rig, hard=True) for rig in rigs))


if __name__ == "__main__":
    main()
