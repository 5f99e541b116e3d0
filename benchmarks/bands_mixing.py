"""Whether size passes for colour: simulated larvae of one material, so that any stage signal is false."""

from dataclasses import replace

import cv2
import numpy as np

from acquisition.cube import ALL_ROWS
from acquisition.simulator.camera import WAVELENGTHS_NM, expose
from acquisition.simulator.materials import Material, reflectance
from acquisition.simulator.rig import Rig
from acquisition.simulator.tray import lay_tray
from benchmarks.harness import heading, row
from hsi_lab.pipeline.reading import CubeProcessor
from hsi_lab.pipeline.spectra import outline_means, read_spectra

TRAYS_PER_STAGE = 4
STAGES = ("S2", "S3", "S4", "S5")


def readings(stage, rng):
    """Each way's `(larvae, bands)` of one tray, where the paper is 1."""
    tray, spectra = lay_tray([stage] * 10, Rig(), rng), reflectance(WAVELENGTHS_NM)
    tray.materials[..., Material.BROWN] = tray.materials[..., Material.BROWN :].sum(axis=-1)
    tray.materials[..., Material.BROWN + 1 :] = 0
    exposure, paper = expose(tray, Rig(), rng), spectra[Material.PAPER]
    processor = CubeProcessor(exposure.spectra, pan=exposure.pan.astype(np.float32))
    planes = processor.cube.read(range(len(paper)), ALL_ROWS)
    sharpened = replace(processor.cube, read=lambda bands, rows: planes[list(bands), rows])
    outlines = [np.array(larva.outline_px, np.int32) for larva in tray.larvae]
    smooth = cv2.blur(tray.materials, (7, 7))
    centres = [smooth[round(larva.y_px), round(larva.x_px)] for larva in tray.larvae]
    return {
        "Truth": centres @ spectra / paper,
        "Mean inside the outline": outline_means(processor, outlines)[1:] / paper,
        "Unmixed, from cube and pan": read_spectra(processor, outlines).relative,
        "Unmixed, from a sharpened cube": read_spectra(sharpened, outlines).relative,
    }


def mixing(_folder):
    rng = np.random.default_rng(0)
    trays = {stage: [readings(stage, rng) for _ in range(TRAYS_PER_STAGE)] for stage in STAGES}
    near_infrared, green = WAVELENGTHS_NM > 800, WAVELENGTHS_NM < 550
    heading("Near infrared less green, where paper is 1", *STAGES)
    for way in trays[STAGES[0]][0]:
        means = (np.concatenate([tray[way] for tray in trays[stage]]).mean(axis=0) for stage in STAGES)
        row(way, *(f"{mean[near_infrared].mean() - mean[green].mean():.2f}" for mean in means))
