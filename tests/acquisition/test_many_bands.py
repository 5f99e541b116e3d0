"""Writing whole cubes, in more than one tile."""

import h5py
import numpy as np
import pytest

import hsi_lab


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["u1", "<i2", ">u2", "f2", ">f4", "u4", "i8", "f8"])
def test_an_interleaved_cube_converts_to_the_same_values(monkeypatch, dtype, order):
    monkeypatch.setattr("acquisition.cube._TILE_VALUES", 3 * 9 * 20)  # so that the last chunk is a short one
    values = np.random.default_rng(0).integers(0, 250, (7, 9, 20)).astype(dtype)
    stored = values if order == "C" else np.asfortranarray(np.moveaxis(values, 2, 0))
    np.savez("cube.npz", cube=stored, wavelength=np.arange(500, 580, 4))
    hsi_lab.convert("cube.npz", "copy.h5")
    with h5py.File("copy.h5") as file:
        assert file["cube"].dtype == np.dtype(dtype).newbyteorder("<")
        assert np.array_equal(file["cube"], np.moveaxis(values, 2, 0))
    assert np.array_equal(hsi_lab.read_cube("cube.npz").bands(range(576, 500, -4)), values.T[:0:-1].mT)
