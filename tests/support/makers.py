"""Test files, written without the product's own writers."""

import json
from pathlib import Path

import cv2
import h5py
import numpy as np
import scipy.io
import tifffile

MM_PER_PX = 0.14
BANDS_NM = (502, 506, 538)
LENGTHS_MM = (4.6, 5.9, 9.5, 11.3)
STAGES = ["S2", "S3", "S4", "S5"]
ENVI_TYPES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12, "u4": 13, "i8": 14, "u8": 15}
_AXES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}


def draw_tray(lengths_mm=LENGTHS_MM, *, seed=0, shape=(320, 400), noise=0.005):
    """`(rows, columns, 3)` reflectance: larva n is a dark ellipse centred at `centre_of(n)`."""
    cover = np.zeros((4 * shape[0], 4 * shape[1]), np.uint8)
    for number, length_mm in enumerate(lengths_mm, start=1):
        length_px = 4 * length_mm / MM_PER_PX
        centre = tuple(4 * value + 1.5 for value in centre_of(number))
        cv2.ellipse(cover, (centre, (length_px, length_px / 3.5), 12 * number), 255, cv2.FILLED)
    share = cv2.resize(cover, shape[::-1], interpolation=cv2.INTER_AREA)[..., None] / 255
    scene = (1 - share) * (0.78, 0.79, 0.84) + share * (0.11, 0.12, 0.15)
    return (scene + np.random.default_rng(seed).normal(0, noise, scene.shape)).astype(np.float32)


def centre_of(number):
    return 90 + 200 * (number % 2), 20 + 55 * number


def write_envi(path, values, wavelengths=BANDS_NM, *, interleave="bsq", suffix=".img", offset=0, **fields):
    """Keyword names become header keys with spaces; None leaves a key out."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    data = np.ascontiguousarray(values.transpose(_AXES[interleave.lower()]))
    path.with_name(path.stem + suffix).write_bytes(b"\xff" * offset + data.tobytes())
    header = {
        **dict(zip(("lines", "samples", "bands"), values.shape, strict=True)),
        "header_offset": offset,
        "data_type": ENVI_TYPES[values.dtype.str[1:]],
        "interleave": interleave,
        "byte_order": int(values.dtype.str[0] == ">"),
        "wavelength": wavelengths,
    } | fields
    lines = [
        f"{key.replace('_', ' ')} = "
        + (str(value) if np.isscalar(value) else f"{{{', '.join(map(str, value))}}}")
        for key, value in header.items()
        if value is not None
    ]
    path.write_text("\n".join(["ENVI", *lines, ""]), encoding="utf-8")
    return path


def write_tray(path, lengths_mm=LENGTHS_MM, *, seed=0, **fields):
    """A cube that passes for a real one and gives its own scale."""
    return write_envi(path, draw_tray(lengths_mm, seed=seed), **{"mm_per_pixel": MM_PER_PX} | fields)


def truth_of(path):
    return json.loads(Path(path).with_suffix(".truth.json").read_text())["larvae"]


def _hdf5(order, **storage):
    def write(stem, values, nm):
        with h5py.File(f"{stem}.h5", "w") as file:
            file.create_dataset("scene/data", data=values.transpose(order), **storage)
            file["scene/Wavelengths"] = nm
        return f"{stem}.h5"

    return write


def _matlab_73(**storage):
    def write(stem, values, nm):
        with h5py.File(f"{stem}.mat", "w", userblock_size=512) as file:
            file.create_dataset("cube", data=values.T, **storage)
            file["bands"] = np.array([nm], float).T
        with Path(f"{stem}.mat").open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
        return f"{stem}.mat"

    return write


def _matlab(nested=False, **options):
    def write(stem, values, nm):
        variables = {"note": "a tray", "lambda": np.array(nm, float), "normcube": values}
        scipy.io.savemat(f"{stem}.mat", {"scan": variables} if nested else variables, **options)
        return f"{stem}.mat"

    return write


def _tiff(order, **options):
    def write(stem, values, nm):
        metadata = {"wavelength": list(nm)}
        tifffile.imwrite(
            f"{stem}.tif", values.transpose(order), photometric="minisblack", metadata=metadata, **options
        )
        return f"{stem}.tif"

    return write


def _sidecar(path, nm):
    Path(path).with_suffix(".hdr").write_text(f"ENVI\nwavelength = {{{', '.join(map(str, nm))}}}\n")
    return path


def _tiff_pages(stem, values, nm):
    with tifffile.TiffWriter(f"{stem}.tif") as file:
        for band in range(values.shape[2]):
            file.write(values[..., band])
    return _sidecar(f"{stem}.tif", nm)


def _npy(stem, values, nm):
    np.save(f"{stem}.npy", np.asfortranarray(values))
    return _sidecar(f"{stem}.npy", nm)


def _npz(save):
    def write(stem, values, nm):
        save(f"{stem}.npz", cube=values, wavelengths_nm=nm)
        return f"{stem}.npz"

    return write


def _envi(interleave, order, **options):
    def write(stem, values, nm):
        stored = values.astype(values.dtype.newbyteorder(order))
        return write_envi(f"{stem}.hdr", stored, nm, interleave=interleave, **options)

    return write


WRITERS = {
    "envi-bsq": _envi("bsq", "<"),
    "envi-bil-big-endian": _envi("bil", ">", suffix=".raw", offset=37),
    "envi-bip": _envi("bip", "<", suffix=""),
    "hdf5-bands-last": _hdf5((0, 1, 2)),
    "hdf5-bands-first": _hdf5((2, 0, 1)),
    "hdf5-bands-between-gzip": _hdf5((0, 2, 1), compression="gzip"),
    "hdf5-chunked": _hdf5((0, 1, 2), chunks=(2, 3, 2)),
    "mat-5": _matlab(),
    "mat-5-compressed": _matlab(do_compression=True),
    "mat-5-struct": _matlab(nested=True),
    "mat-7.3": _matlab_73(),
    "mat-7.3-gzip": _matlab_73(compression="gzip"),
    "tiff-interleaved": _tiff((0, 1, 2), planarconfig="contig"),
    "tiff-interleaved-lzw": _tiff((0, 1, 2), planarconfig="contig", compression="lzw", rowsperstrip=3),
    "tiff-planar-tiled": _tiff((2, 0, 1), planarconfig="separate", compression="zlib", tile=(16, 16)),
    "tiff-page-per-band-big-endian": _tiff((2, 0, 1), byteorder=">"),
    "tiff-page-per-row-zlib": _tiff((0, 1, 2), compression="zlib"),
    "tiff-pages-written-singly": _tiff_pages,
    "npy": _npy,
    "npz": _npz(np.savez),
    "npz-compressed": _npz(np.savez_compressed),
}
"""Each takes a file's stem, `(rows, columns, bands)` values and wavelengths, and returns the path."""
