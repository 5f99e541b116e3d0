"""How often a real photo that was saved again is known as the same tray, and a different one is not.

    python -m benchmarks.copies [FOLDER...]

The folders are sets of photos in the public data; by default `photos`, `soldier-fly`, `sticky-traps`
and `whitefly`.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from PIL import Image, ImageOps

import hsi_lab
from benchmarks.harness import heading, row
from benchmarks.real_data import real_data

PHOTOS_PER_SET = 5
COPIES = {
    "Forwarded: at most 1,600 px, quality 70": (1600, 0, 70),
    "Turned a quarter, at most 1,600 px, quality 85": (1600, 90, 85),
    "Shrunk to 800 px, quality 50": (800, 0, 50),
}


def save_copy(source, target, side_px, degrees, quality):
    with Image.open(source) as opened:
        photo = ImageOps.exif_transpose(opened).convert("RGB")
    photo.thumbnail((side_px, side_px))
    photo.rotate(degrees, expand=True).save(target, quality=quality)
    return target


def main(*sets):
    sets = sets or ("photos", "soldier-fly", "sticky-traps", "whitefly")
    photos = [path for name in sets for path in sorted(real_data(name).rglob("*.[jp][pn]g"))[:PHOTOS_PER_SET]]
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch, "workspace")
        originals = hsi_lab.score(photos, workspace=workspace)
        with_larvae = [shot for shot in originals.shots if shot.count]
        for number, (kind, recipe) in enumerate(COPIES.items()):
            for index, shot in enumerate(with_larvae):
                copy = save_copy(shot.path, Path(scratch, f"{number}-{index}.jpg"), *recipe)
                run = hsi_lab.score(copy, workspace=workspace)
                is_known = run.shot_ids == [originals.shot_ids[originals.shots.index(shot)]]
                outcomes[kind, "failed" if run.failures else is_known] += 1
    heading("Copy", "The same tray", "A new tray", "Failed")
    for kind in COPIES:
        row(kind, *(outcomes[kind, outcome] for outcome in (True, False, "failed")))
    print(f"\nOf {len(photos)} different photos, {originals.copies} were taken for a copy of another.")


if __name__ == "__main__":
    main(*sys.argv[1:])
