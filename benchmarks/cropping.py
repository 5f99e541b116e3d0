"""Measures the finder against its targets, with the published splitter as a baseline.

    python -m benchmarks.cropping [--photos DIR] [--sorghum DIR] [--rigs N]

`--photos` holds isopods.jpg and beans.jpg. `--sorghum` is the `ManualAnnotation` folder of
NikeeShrestha/SorghumSeedSegmentation. A part whose folder is not given is skipped.
"""

import argparse
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import mean, median

import cv2
import numpy as np

from benchmarks.cropping_scenes import Scene, blurred, photo_variants, simulated, sketched, sorghum_scans
from benchmarks.cropping_scores import Tally, match, otsu_labels, published_splitter, tally, to_grey
from hsi_lab.finding import find_larvae
from hsi_lab.finding.specimen import Specimen

_PHOTO_COUNTS = {"isopods": 20, "beans": 10}
# Seeds that were used neither to fit the weights nor to set any threshold.
_SEED = 4000
_OUT_OF_FOCUS_PX = 4.2


def report(name: str, figure: str, target: str = "", met: bool | None = None, baseline: str = "") -> None:
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"{name:<54}{figure:>12}{target:>10}  {verdict:<7}{baseline:>10}", flush=True)


def specimens_in(scene: Scene, *, with_scale: bool = True) -> list[Specimen]:
    found = find_larvae(scene.planes, mm_per_px=scene.mm_per_px if with_scale else None)
    return found.specimens if found else []


def count(specimens: Iterable[Specimen]) -> int:
    return sum(specimen.count for specimen in specimens)


def photos(folder: Path) -> None:
    for name, true in _PHOTO_COUNTS.items():
        for variant, planes in photo_variants(folder / f"{name}.jpg"):
            specimens = specimens_in(Scene(planes, []))
            exact = count(specimens) == len(specimens) == true
            report(
                f"{name}, {variant}",
                str(count(specimens)),
                str(true),
                exact,
                str(len(published_splitter(planes))),
            )


def sorghum(folder: Path) -> None:
    ours, theirs, errors = Tally(), Tally(), []
    for scan in sorghum_scans(folder):
        specimens, published = specimens_in(scan), published_splitter(scan.planes, pale=True)
        ours += tally([specimen.outline for specimen in specimens], scan.outlines)
        theirs += tally(published, scan.outlines)
        errors.append([abs(found / len(scan.outlines) - 1) for found in (count(specimens), len(published))])
    error, their_error = np.mean(errors, axis=0).tolist()
    report("sorghum, mean count error", f"{error:.2%}", "≤ 1.3%", error <= 0.013, f"{their_error:.1%}")
    report(
        f"sorghum, F1 of {ours.true} seeds", f"{ours.f1:.3f}", "≥ 0.97", ours.f1 >= 0.97, f"{theirs.f1:.3f}"
    )


def separate(name: str, scenes: Iterable[Scene]) -> None:
    exact, errors_mm = [], []
    for scene in scenes:
        scaled, unscaled = (specimens_in(scene, with_scale=known) for known in (True, False))
        published = published_splitter(scene.planes)
        exact.append(
            [found == len(scene.outlines) for found in (count(scaled), count(unscaled), len(published))]
        )
        for true, found in match([specimen.outline for specimen in scaled], scene.outlines).items():
            errors_mm.append(abs(scaled[found].length_px * scene.mm_per_px - scene.lengths_mm[true]))
    *ours, theirs = np.sum(exact, axis=0).tolist()
    for scale, trays in zip(("with", "without"), ours, strict=True):
        report(
            f"{name}, exact trays {scale} a scale",
            str(trays),
            str(len(exact)),
            trays == len(exact),
            str(theirs),
        )
    report(f"{name}, mean length error", f"{mean(errors_mm):.2f} mm", "≤ 0.25", mean(errors_mm) <= 0.25)


def out_of_focus(scenes: Iterable[Scene]) -> None:
    exact = [count(specimens_in(blurred(scene, _OUT_OF_FOCUS_PX))) == len(scene.outlines) for scene in scenes]
    report(
        f"simulated, blurred by {_OUT_OF_FOCUS_PX} px, exact trays",
        str(sum(exact)),
        str(len(exact)),
        all(exact),
    )


def crowded(name: str, scenes: Iterable[Scene], target: float | None = None) -> None:
    scaled, unscaled, theirs = Tally(), Tally(), Tally()
    for scene in scenes:
        scaled += tally([one.outline for one in specimens_in(scene)], scene.outlines)
        unscaled += tally([one.outline for one in specimens_in(scene, with_scale=False)], scene.outlines)
        theirs += tally(published_splitter(scene.planes), scene.outlines)
    wanted, met = ("", None) if target is None else (f"≥ {target}", scaled.f1 >= target)
    report(f"{name}, F1", f"{scaled.f1:.3f}", wanted, met, f"{theirs.f1:.3f}")
    report(f"{name}, F1 without a scale", f"{unscaled.f1:.3f}")


def speed() -> None:
    """The bare passes are given a ready 8-bit picture. Labels alone do not yet say where anything is."""
    times_ms = []
    for seed in range(10):
        scene = simulated(0, _SEED + seed, larvae=10)
        grey = to_grey(scene.planes)
        runs = partial(specimens_in, scene), partial(otsu_labels, grey), partial(_labels_alone, grey)
        times_ms.append([median(_time_ms(run) for _ in range(31)) for run in runs])
    ours, bare, labels = np.mean(times_ms, axis=0).tolist()
    report(f"clean 1000×1000 tray, {cv2.getNumThreads()} threads", f"{ours:.1f} ms")
    report(
        f"  over Otsu, components and their boxes ({bare:.1f} ms)",
        f"{ours / bare:.2f}×",
        "≤ 2×",
        ours <= 2 * bare,
    )
    report(f"  over Otsu and labels alone ({labels:.1f} ms)", f"{ours / labels:.2f}×")


def _labels_alone(grey: np.ndarray) -> None:
    cv2.connectedComponents(cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU | cv2.THRESH_BINARY_INV)[1])


def _time_ms(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--photos", type=Path)
    parser.add_argument("--sorghum", type=Path)
    parser.add_argument("--rigs", type=int, default=31, help="simulated rigs, with one tray of each kind")
    arguments = parser.parse_args()
    rigs = range(arguments.rigs)

    report("", "measured", "target", baseline="published")
    speed()
    if arguments.photos:
        photos(arguments.photos)
    if arguments.sorghum:
        sorghum(arguments.sorghum)
    separate("simulated, separate", (simulated(rig, _SEED, larvae=30) for rig in rigs))
    out_of_focus(simulated(rig, _SEED, larvae=30) for rig in rigs)
    separate("sketched, separate", (sketched(_SEED + seed) for seed in range(5 * len(rigs))))
    fifth_touching = partial(simulated, seed=_SEED, larvae=40, touching=0.2)
    crowded("simulated, a fifth touching", map(fifth_touching, rigs))
    crowded("simulated, hard, a fifth touching", (fifth_touching(rig, hard=True) for rig in rigs), 0.99)


if __name__ == "__main__":
    main()
