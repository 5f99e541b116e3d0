"""Reading, converting and refusing cubes.

    python -m benchmarks.reading [FOLDER_OF_S185_TIFFS]

Needs 15 GB of scratch space.
"""

import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import tifffile

import hsi_lab
from benchmarks.harness import HSI_LAB, best_seconds, heading, machine, row, run

NM = np.arange(450, 950, 4.0)
BANDS = (14, 22)
INTERLEAVES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}


def write_header(path, shape, interleave, bands_nm=NM):
    wavelengths = ", ".join(map(str, bands_nm))
    path.write_text(
        "ENVI\nlines = {}\nsamples = {}\nbands = {}\n".format(*shape)
        + f"data type = 12\ninterleave = {interleave}\nbyte order = 0\nwavelength = {{{wavelengths}}}\n"
    )
    return path


def layouts(folder, values):
    """Each uncompressed layout: its name, its path, and the order of its axes in the file."""
    for interleave, order in INTERLEAVES.items():
        values.transpose(order).copy().tofile(folder / "cube.img")
        write_header(folder / "cube.hdr", values.shape, interleave)
        yield f"ENVI {interleave.upper()}", folder / "cube.img", order
    for name, order in (("bands first", (2, 0, 1)), ("bands last", (0, 1, 2))):
        stored = values.transpose(order).copy()
        with h5py.File(folder / "h.h5", "w") as file:
            file["wavelength"], file["cube"] = NM, stored
        yield f"HDF5, {name}", folder / "h.h5", order
        planes = "separate" if order[0] else "contig"
        tifffile.imwrite(folder / "t.tif", stored, photometric="minisblack", planarconfig=planes)
        yield f"TIFF, {name}", folder / "t.tif", order
        np.save(folder / "n.npy", stored)
        yield f"NumPy, {name}", folder / "n.npy", order
    scipy.io.savemat(folder / "m.mat", {"wavelength": NM, "cube": values})
    yield "MAT 5", folder / "m.mat", (2, 1, 0)


def two_bands(folder):
    values = np.random.default_rng(0).integers(0, 10_000, (1000, 1000, 125), np.uint16)
    heading("Layout", "Two bands", "Bare memory map", "Ratio (target 1.5)", "Opening the file")
    for name, path, order in layouts(folder, values):
        stored = values.transpose(order)
        with path.open("rb") as file:
            offset = file.read(2**16).index(stored[0, 0, :16].tobytes())

        def bare(path=path, stored=stored, offset=offset, order=order):
            mapped = np.memmap(path, np.uint16, "r", offset, stored.shape).transpose(np.argsort(order))
            planes = np.empty((2, 1000, 1000), np.float32)
            planes[0], planes[1] = (mapped[..., band] for band in BANDS)
            return planes

        def opened(path=path):
            return hsi_lab.read_cube(path, wavelengths="s185")

        cube = opened()
        assert np.array_equal(cube.bands([506, 538]), bare())
        ours, floor, opening = (
            best_seconds(work, 15) for work in (lambda cube=cube: cube.bands([506, 538]), bare, opened)
        )
        row(
            name,
            f"{1000 * ours:.2f} ms",
            f"{1000 * floor:.2f} ms",
            f"{ours / floor:.2f}",
            f"{1000 * opening:.2f} ms",
        )


def large_cubes(folder):
    shape = (5000, 2000, 125)
    heading("2.5 GB cube", "Time", "Peak memory (target 500 MB)")
    block = np.random.default_rng(0).normal(2000, 20, 2000 * 125 * 100).astype(np.uint16)
    for name, gain in (("large", 2), ("white", 3), ("dark", 1)):
        with (folder / f"{name}.img").open("wb") as file:
            for _ in range(50):
                file.write((block * gain).data)
    for interleave in INTERLEAVES:
        source, white, dark = (
            write_header(folder / f"{name}.hdr", shape, interleave) for name in ("large", "white", "dark")
        )
        jobs = {"convert to ENVI": ("convert", source, folder / "out.hdr")}
        if interleave == "bip":
            jobs["convert to HDF5"] = ("convert", source, folder / "out.h5")
        jobs["calibrate"] = (
            "calibrate",
            "cube",
            source,
            folder / "out.hdr",
            "--white",
            white,
            "--dark",
            dark,
        )
        for job, arguments in jobs.items():
            ran = run(*HSI_LAB, *arguments)
            row(f"{interleave.upper()}, {job}", f"{ran.seconds:.1f} s", f"{ran.peak_mb:.0f} MB")
            for written in folder.glob("out.*"):
                written.unlink()
    ran = run(*HSI_LAB, "info", write_header(folder / "large.hdr", (10**6, 10**6, 125), "bsq"), status=1)
    row("A header that claims 250 TB, refused (target 1 s)", f"{ran.seconds:.2f} s", f"{ran.peak_mb:.0f} MB")


def public_tiffs(folder):
    paths, right = sorted(Path(folder).rglob("*.tif")), 0
    for path in paths:
        cube, values = hsi_lab.read_cube(path, wavelengths="s185"), tifffile.imread(path)
        right += cube.shape == values.shape and np.array_equal(
            np.dstack(cube.bands([506, 538])), values[..., BANDS]
        )
    print(f"\nS185 TIFFs with the right shape and values: {right} of {len(paths)}")


def main(tiffs=None):
    machine()
    for part in (two_bands, large_cubes):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
    if tiffs:
        public_tiffs(tiffs)


if __name__ == "__main__":
    main(*sys.argv[1:])
