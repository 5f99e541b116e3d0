"""The breadth benchmark's large files: each format, `convert`, `calibrate` and photos."""

import shutil
from functools import partial

import cv2
import h5py
import numpy as np
import scipy.io
import tifffile

import hsi_lab
from benchmarks.breadth_timing import SEED, Job, compare, compare_all, scoring, table
from benchmarks.reading import INTERLEAVES, NM, write_header

MM_PER_PX = 0.14
_PHOTO_SUFFIXES = {"JPEG": ".jpg", "PNG": ".png", "TIFF": ".tif", "WebP": ".webp", "BMP": ".bmp"}


def counts(scratch, larvae, side_px, bands_nm=NM):
    """The middle of a simulated tray, as `(rows, columns, bands)` counts. Further bands are copies."""
    [path] = hsi_lab.simulate(scratch / "tray", trays=1, larvae=larvae, mixed=True, seed=SEED)
    cube, part = hsi_lab.read_cube(path), slice(500 - side_px // 2, 500 + side_px // 2)
    planes = np.stack([(3000 * cube.band(nm)[part, part]).clip(0).astype(np.uint16) for nm in NM])
    return np.ascontiguousarray(np.moveaxis(planes, 0, 2).repeat(len(bands_nm) // len(NM), axis=2))


def envi(path, values, bands_nm, interleave):
    stored = np.ascontiguousarray(values.transpose(INTERLEAVES[interleave]))
    stored.tofile(path.with_suffix(".img"))
    write_header(path, values.shape, interleave, bands_nm)
    axes = np.argsort(INTERLEAVES[interleave])
    return lambda: np.fromfile(path.with_suffix(".img"), np.uint16).reshape(stored.shape).transpose(axes)


def hdf5(path, values, bands_nm, *, matlab=False, **storage):
    with h5py.File(path, "w", userblock_size=512 * matlab) as file:
        file["wavelength"] = bands_nm
        file.create_dataset("cube", data=values.T if matlab else values, **storage)
    if matlab:
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3".ljust(124) + b"\0\2IM")

    def load():
        with h5py.File(path) as file:
            return file["cube"][()].T if matlab else file["cube"][()]

    return load


def mat5(path, values, bands_nm, **storage):
    scipy.io.savemat(path, {"wavelength": bands_nm, "cube": values}, **storage)
    return lambda: scipy.io.loadmat(path)["cube"]


def npz(path, values, bands_nm, save=np.savez):
    save(path, wavelength=bands_nm, cube=values)
    return lambda: np.load(path)["cube"]


def tiff(path, values, bands_nm, planarconfig, **storage):
    axes = (2, 0, 1) if planarconfig == "separate" else (0, 1, 2)
    described = {"photometric": "minisblack", "metadata": {"wavelength": bands_nm.tolist()}}
    tifffile.imwrite(path, values.transpose(axes), planarconfig=planarconfig, **described, **storage)
    return lambda: tifffile.imread(path).transpose(np.argsort(axes))


# Each writes a cube, and returns the format's own library's way to load it.
WRITERS = {
    **{f"ENVI {name.upper()}": (".hdr", partial(envi, interleave=name)) for name in INTERLEAVES},
    "HDF5": (".h5", hdf5),
    "HDF5, gzip": (".h5", partial(hdf5, compression=1)),
    "MAT 5": (".mat", mat5),
    "MAT 5, compressed": (".mat", partial(mat5, do_compression=True)),
    "MAT 7.3, gzip": (".mat", partial(hdf5, matlab=True, compression=1)),
    "NumPy": (".npz", npz),
    "NumPy, compressed": (".npz", partial(npz, save=np.savez_compressed)),
    "TIFF, bands first": (".tif", partial(tiff, planarconfig="separate")),
    "TIFF, bands last": (".tif", partial(tiff, planarconfig="contig")),
    "TIFF, bands first, LZW": (".tif", partial(tiff, planarconfig="separate", compression="lzw")),
    "TIFF, bands last, LZW": (".tif", partial(tiff, planarconfig="contig", compression="lzw")),
}


def formats(scratch):
    table("200×200 pixels of 125 and 1,250 bands", "Its library, whole")
    grids = (NM, np.arange(10 * len(NM)) * 0.4 + NM[0])
    sizes = [(counts(scratch, 60, 200, bands_nm), bands_nm) for bands_nm in grids]

    def jobs(suffix, write, values, bands_nm):
        path, copy = scratch / f"cube{len(bands_nm)}{suffix}", scratch / "copy.hdr"
        load = write(path, values, bands_nm)
        return {
            "`score`": scoring(path, scratch / "workspace", load, mm_per_px=MM_PER_PX),
            "`convert`": Job(
                call=partial(hsi_lab.convert, path, copy, overwrite=True),
                plain=lambda: np.ascontiguousarray(np.moveaxis(load(), 2, 0)).tofile(scratch / "plain"),
            ),
        }

    for name, (suffix, write) in WRITERS.items():
        compare_all(*(jobs(suffix, write, *size) for size in sizes), f"{name}: ")
        for path in scratch.glob("cube*"):
            path.unlink()


def cubes(scratch):
    table("Interleaved ENVI of 25 and 250 MB")
    tray, rng = counts(scratch, 10, 1000), np.random.default_rng(SEED)

    def jobs(values):
        folder = scratch / str(len(values))
        folder.mkdir()
        raw, white, dark, copy = (folder / f"{name}.hdr" for name in ("raw", "white", "dark", "copy"))
        noise = rng.integers(0, 8, values.shape, np.uint16)
        loads = [
            envi(path, each, NM, "bip")
            for path, each in ((raw, values + 100 + noise), (white, noise + 3100), (dark, noise[::-1] + 96))
        ]
        references, flags = {"white": white, "dark": dark}, ("--white", white, "--dark", dark)
        workspace, compressed = folder / "workspace", folder / "compressed.h5"

        def by_band(values):
            return np.ascontiguousarray(np.moveaxis(values, 2, 0))

        def reflectance():
            seen, brightest, darkest = (load().astype(np.float32) for load in loads)
            by_band((seen - darkest) / (brightest - darkest)).tofile(folder / "plain")

        def h5py_alone():
            chunks = (1, *values.shape[:2])
            hdf5(folder / "plain", by_band(loads[0]()), NM, chunks=chunks, compression=1, shuffle=True)

        return {
            "`info`": Job(
                ("info", raw),
                lambda: hsi_lab.read_cube(raw).bands([506, 538]),
                lambda: loads[0]()[..., [14, 22]],
            ),
            "`info --preview`": Job(("info", raw, "--preview", folder / "preview.png")),
            "`convert` to ENVI": Job(
                ("convert", raw, copy, "--overwrite"),
                partial(hsi_lab.convert, raw, copy, overwrite=True),
                lambda: by_band(loads[0]()).tofile(folder / "plain"),
            ),
            "`convert` to HDF5": Job(
                ("convert", raw, compressed, "--overwrite"),
                partial(hsi_lab.convert, raw, compressed, overwrite=True),
                h5py_alone,
            ),
            "`convert` that back": Job(
                ("convert", compressed, copy, "--overwrite"),
                partial(hsi_lab.convert, compressed, copy, overwrite=True),
                lambda: h5py.File(compressed)["cube"][()].tofile(folder / "plain"),
            ),
            "`calibrate cube`": Job(
                ("calibrate", "cube", raw, copy, "--overwrite", *flags),
                partial(hsi_lab.convert, raw, copy, overwrite=True, **references),
                reflectance,
            ),
            "`calibrate references`": Job(
                ("calibrate", "references", "-w", workspace, *flags),
                partial(hsi_lab.store_references, workspace=workspace, **references),
                lambda: [shutil.copy(path.with_suffix(".img"), folder / "plain") for path in (white, dark)],
            ),
            "`calibrate scale`": Job(
                ("calibrate", "scale", raw, "-w", workspace, "--mm-per-px", MM_PER_PX),
                partial(hsi_lab.store_scale, raw, workspace=workspace, mm_per_px=MM_PER_PX),
            ),
        }

    compare_all(jobs(tray[:316, :316]), jobs(tray))
    page = scratch / "target.pdf"
    compare("`calibrate target`", Job(("calibrate", "target", page), partial(hsi_lab.write_target, page)))


def photos(scratch):
    table("A photo of 2.4 and 24 megapixels", "Decoding it")
    [tray] = hsi_lab.simulate(scratch / "tray", trays=1, mixed=True, seed=SEED)
    colours = np.dstack(hsi_lab.read_cube(tray).bands([465, 540, 610])).clip(0, 1) ** (1 / 2.2)

    def jobs(suffix, side_px):
        path = scratch / f"photo{side_px}{suffix}"
        cv2.imwrite(path, cv2.resize(cv2.convertScaleAbs(colours, alpha=255), (side_px, side_px)))
        scale, decode = {"mm_per_px": MM_PER_PX * 1000 / side_px}, partial(cv2.imread, path)
        return {
            "`score`": scoring(path, scratch / "workspace", decode, **scale),
            "`score --pictures`": scoring(path, scratch / "workspace", decode, pictures=True, **scale),
        }

    for name, suffix in _PHOTO_SUFFIXES.items():
        compare_all(jobs(suffix, 1549), jobs(suffix, 4899), f"{name}: ")
