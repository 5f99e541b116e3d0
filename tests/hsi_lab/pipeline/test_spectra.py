"""One spectrum for a larva, wherever it is shown."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import hsi_lab
from hsi_lab.band_study.shots import read_shots
from hsi_lab.base.parallel import no_progress
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reload import reopen
from hsi_lab.pipeline.spectra import read_spectra


@pytest.fixture
def shot(simulated):
    shutil.copytree(simulated, "trays/A")
    return hsi_lab.score("trays/A").shots[0]


def test_the_workspace_the_export_and_a_band_study_give_the_same_spectrum(shot):
    with hsi_lab.Workspace() as workspace:
        spectra = workspace.spectra(shot.path)
    assert spectra.was_mixed
    [path] = hsi_lab.export(format="spectra").paths
    rows = list(csv.DictReader(path.read_text().splitlines()))[: len(shot.larvae)]
    exported = [[float(row[f"{nm:g}"]) for nm in spectra.wavelengths_nm] for row in rows]
    np.testing.assert_allclose(exported, spectra.values, rtol=1e-4)

    studied = read_shots(LabelledSource(Path("trays"), Settings.of()), Path("cache"), no_progress)
    is_larva = [larva.kind == "larva" for larva in shot.larvae]
    own = studied.values[studied.shots == str(shot.path)]
    np.testing.assert_allclose(own * spectra.paper[is_larva], spectra.values[is_larva], atol=0.01)


@pytest.mark.parametrize("sharpened", [False, True])
def test_a_point_and_the_whole_frame_get_their_plain_means(shot, sharpened):
    processor = reopen(shot, [])[0]
    source = processor.cube if sharpened else processor
    plane = processor.cube.band(506)
    band = processor.cube.band_indices([506])[0]
    bottom, right = np.subtract(plane.shape, 1)
    frame = np.array([[0, 0], [right, 0], [right, bottom], [0, bottom]], np.int32)
    point = np.array([[500, 20]], np.int32)
    assert read_spectra(source, [frame]).values[0, band] == pytest.approx(plane.mean(), rel=0.01)
    assert read_spectra(source, [point]).values[0, band] == pytest.approx(plane[20, 500], rel=0.02)
    assert read_spectra(source, []).values.shape == (0, processor.cube.shape[2])
