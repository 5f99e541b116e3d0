"""Scoring phone photos of the printed target: time against their decoding, and peak memory.

python -m benchmarks.large_photos
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import hsi_lab
from benchmarks.harness import HSI_LAB, heading, machine, row, run

LARVAE = 12
ORIENTATION_TAG, TURNED_LEFT = 274, 6


def write_photos(folder, count, size_px, *, turned=False):
    """Draw larvae on the target, and save it on a dark bench as JPEGs with a phone's noise and quality."""
    folder.mkdir()
    hsi_lab.write_target(folder.with_suffix(".png"), size="a4")
    for seed in range(count):
        rng = np.random.default_rng(seed)
        page = cv2.convertScaleAbs(cv2.imread(str(folder.with_suffix(".png"))), alpha=0.8, beta=20)
        for place in range(LARVAE):
            centre_px = np.add((650 + 400 * (place % 3), 700 + 500 * (place // 3)), rng.uniform(-90, 90, 2))
            length_px = rng.uniform(46, 113)
            cv2.ellipse(
                page, (centre_px, (length_px, length_px / 3.5), rng.uniform(0, 180)), (70, 55, 40), -1
            )
        scene = cv2.resize(cv2.copyMakeBorder(page, 115, 115, 150, 150, 0, value=(70, 70, 70)), size_px)
        noise = cv2.randn(np.empty(size_px[::-1], np.int8), 0, 3)
        photo = Image.fromarray(cv2.add(scene, cv2.merge([noise] * 3), dtype=cv2.CV_8U))
        exif = Image.Exif()
        if turned:
            photo, exif[ORIENTATION_TAG] = photo.transpose(Image.Transpose.ROTATE_90), TURNED_LEFT
        photo.save(folder / f"{seed}.jpg", quality=95, exif=exif)
    return sorted(folder.iterdir())


def cpu_ms(work):
    times_s = []
    for _ in range(3):
        started_s = time.process_time()
        work()
        times_s.append(time.process_time() - started_s)
    return 1000 * min(times_s)


def score(paths):
    assert [shot.count for shot in hsi_lab.score(paths, workspace=None).shots] == [LARVAE] * len(paths)


def main():
    machine()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        heading("12 megapixels", "Each further photo", "`cv2.imread`", "Ratio")
        for name, turned in (("Upright", False), ("Turned by EXIF", True)):
            paths = write_photos(Path(scratch, name), 6, (3000, 4000), turned=turned)
            ours_ms = (cpu_ms(partial(score, paths)) - cpu_ms(partial(score, paths[:2]))) / 4
            decoding_ms = cpu_ms(partial(cv2.imread, str(paths[0])))
            row(name, f"{ours_ms:.0f} ms", f"{decoding_ms:.0f} ms", f"{ours_ms / decoding_ms:.1f}")
        heading("Five photos of 48 megapixels", "Peak memory")
        paths = write_photos(Path(scratch, "large"), 5, (6000, 8000), turned=True)
        for options in ([], ["--pictures"]):
            ran = run(*HSI_LAB, "score", *paths, "-w", Path(scratch, f"workspace{len(options)}"), *options)
            row(" ".join(["score", *options]), f"{ran.peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
