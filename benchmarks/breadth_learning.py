"""The breadth benchmark's commands that learn from a lab's own data, without their training."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

import hsi_lab
from benchmarks.breadth_timing import SEED, Job, compare, compare_all, table
from benchmarks.census import write_register
from classifiers import finder
from hsi_lab.learning.species_fit import fit_species

SHIPPED_FINDER = Path(finder.__file__).with_name("shipped")
_CELL_PX = 80


def write_sizes(path, larvae, seed=SEED):
    """Write a table of larvae in five instars, ten to a tray."""
    rng = np.random.default_rng(seed)
    rows = [
        {"length_mm": round(2 * 1.4**instar * rng.lognormal(0, 0.06), 3), "stage": f"L{instar + 1}"}
        | {"tray": number // 10}
        for number, instar in enumerate(rng.integers(0, 5, larvae).tolist())
    ]
    return write_register(path, rows)


def write_labelled_photos(folder, count, grid=(6, 8), seed=SEED):
    """Write a YOLO folder of photos, with a dark case in each cell of a grid."""
    folder.mkdir()
    rng, size_px = np.random.default_rng(seed), _CELL_PX * np.array(grid[::-1])
    for number in range(count):
        photo, lines = rng.normal(215, 3, (*size_px[::-1], 3)).astype(np.uint8), []
        for cell in np.ndindex(grid[::-1]):
            centre = (_CELL_PX * (cell + rng.uniform(0.35, 0.65, 2))).astype(int)
            outline = cv2.ellipse2Poly(centre.tolist(), (18, 6), int(rng.integers(180)), 0, 360, 10)
            cv2.fillPoly(photo, [outline], (40, 60, 90), cv2.LINE_AA)
            lines.append("0 {} {} {} {}".format(*centre / size_px, *(np.ptp(outline, axis=0) + 2) / size_px))
        cv2.imwrite(folder / f"{number}.jpg", photo)
        (folder / f"{number}.txt").write_text("\n".join(lines))
    return folder


def learning(scratch):
    def fitting(larvae):
        sizes, out = write_sizes(scratch / f"{larvae}.csv", larvae), scratch / "pest.toml"
        command, fit = ("species", "fit", sizes, "--out", out), partial(fit_species, sizes, out=out)
        return {
            "`species fit`": Job(command, fit),
            "`species fit --no-labels`": Job((*command, "--no-labels"), partial(fit, labels=False)),
        }

    def evaluating(count):
        photos, out = write_labelled_photos(scratch / f"photos{count}", count), scratch / f"report{count}"
        return Job(
            ("evaluate", SHIPPED_FINDER, photos, "--out", out),
            partial(hsi_lab.evaluate_finder, None, photos, out=out),
            lambda: hsi_lab.score(photos, workspace=None),
        )

    table("500 and 5,000 measured larvae")
    compare_all(fitting(500), fitting(5000))
    compare("`species list`", Job(("species", "list")))
    compare("`species show`", Job(("species", "show", scratch / "pest.toml")))
    table("5 and 50 labelled photos of 48 larvae", "`score`")
    compare("`evaluate` of a finder", evaluating(5), evaluating(50))
