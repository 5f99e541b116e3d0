"""The pictures on which the finder is measured, each with its true outlines."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from acquisition.cube import Floats
from acquisition.simulator.camera import expose
from acquisition.simulator.cases import STAGES
from acquisition.simulator.rig import numbered_rig
from acquisition.simulator.sketches import FORMS, in_a_grid, sketch
from acquisition.simulator.tray import lay_tray
from classifiers.card import PUBLISHED_BANDS_NM
from hsi_lab.finding.specimen import Outline
from hsi_lab.pipeline.reading import CubeProcessor

_OUTLYING_SHARE = 0.1


@dataclass(frozen=True)
class TruePicture:
    planes: Floats
    outlines: list[Outline]
    mm_per_px: float | None = None
    lengths_mm: tuple[float, ...] = ()


def simulated(
    rig_number: int,
    seed: int,
    *,
    larvae: int,
    stages: Sequence[str] = tuple(STAGES),
    touching: float = 0.0,
    hard: bool = False,
) -> TruePicture:
    """A sharpened shot of mixed stages. A hard tray has 300 pellets, and a tenth of it is S1 or S6."""
    rig, rng = numbered_rig(rig_number), np.random.default_rng([rig_number, seed])
    drawn = [
        str(rng.choice(list(("S1", "S6") if hard and rng.random() < _OUTLYING_SHARE else stages)))
        for _ in range(larvae)
    ]
    tray = lay_tray(drawn, rig, rng, frass=300 if hard else 40, touching=touching, hard=hard)
    exposure = expose(tray, rig, rng)
    cube = CubeProcessor(exposure.spectra, pan=exposure.pan.astype(np.float32)).cube
    return TruePicture(
        cube.bands(PUBLISHED_BANDS_NM),
        [np.array(larva.outline_px, np.int32) for larva in tray.larvae],
        rig.mm_per_px,
        tuple(larva.length_mm for larva in tray.larvae),
    )


def blurred(scene: TruePicture, sigma_px: float) -> TruePicture:
    return replace(
        scene, planes=np.stack([cv2.GaussianBlur(plane, (0, 0), sigma_px) for plane in scene.planes])
    )


def sorghum_scans(folder: Path) -> Iterator[TruePicture]:
    """The scans in SorghumSeedSegmentation's `ManualAnnotation`, with its authors' outlines."""
    for path in sorted(folder.glob("JsonFiles/*.json")):
        coco = json.loads(path.read_text(encoding="utf-8"))
        for image in coco["images"]:
            outlines = [
                np.rint(seed["segmentation"][0]).reshape(-1, 2).astype(np.int32)
                for seed in coco["annotations"]
                if seed["image_id"] == image["id"]
            ]
            yield TruePicture(as_planes(cv2.imread(str(folder / "Images" / image["file_name"]))), outlines)


def photo_variants(path: Path) -> Iterator[tuple[str, Floats]]:
    """A photo as it is, and turned, rescaled and darkened."""
    photo = cv2.imread(str(path))
    yield "as taken", as_planes(photo)
    for angle_deg in (90, 180, 17, 45):
        yield f"turned {angle_deg}°", as_planes(_turned(photo, angle_deg))
    yield "halved", as_planes(cv2.resize(photo, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    yield "doubled", as_planes(cv2.resize(photo, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC))
    for gain in (0.5, 0.25):
        yield f"darkened to {gain:.0%}", as_planes(cv2.convertScaleAbs(photo, alpha=gain))


def as_planes(photo: np.ndarray) -> Floats:
    planes = np.ascontiguousarray(photo.transpose(2, 0, 1), np.float32)
    planes /= 255
    return planes


def _turned(photo: np.ndarray, angle_deg: float) -> np.ndarray:
    """On a black canvas that holds all of it."""
    size = np.array(photo.shape[1::-1])
    transform = cv2.getRotationMatrix2D(((size - 1) / 2).tolist(), angle_deg, 1)
    canvas = np.rint(np.abs(transform[:, :2]) @ size).astype(int)
    transform[:, 2] += (canvas - size) / 2
    return cv2.warpAffine(photo, transform, canvas.tolist())


def sketched(seed: int) -> TruePicture:
    """Separate geometric larvae, with the frame, scale, contrast, noise and vignetting drawn at random."""
    rng = np.random.default_rng([seed, 4])
    rows, columns = (int(side) for side in rng.choice((200, 320, 512, 800, 1200), 2))
    mm_per_px = rng.uniform(0.08, 0.22)
    size_mm = (rows * mm_per_px, columns * mm_per_px)
    room = int(size_mm[0] // 20) * int(size_mm[1] // 20)
    lengths_mm = rng.choice(
        [form.length_mm for form in STAGES.values()], rng.integers(1, min(room, 20) // 2 + 2)
    )
    figures = in_a_grid(lengths_mm.tolist(), size_mm, FORMS[seed % 3], int(rng.choice((0, 3, 6))), rng)
    tone = rng.choice((0.1, 0.25, 0.45, 0.7))
    planes, outlines = sketch(
        figures,
        (rows, columns),
        mm_per_px,
        rng,
        tone=tone,
        noise=rng.choice((0, 0.01, 0.03, 0.06)) * (1 - tone),
        vignetting=rng.choice((0, 0.3, 0.6)),
        frass=int(rng.choice((0, 40))),
    )
    return TruePicture(planes, outlines, mm_per_px, tuple(lengths_mm))
