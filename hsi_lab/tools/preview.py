"""A picture of a cube beside its spectra."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from acquisition.cube import Cube
from acquisition.errors import UsageError
from acquisition.outputs import replacing_own
from hsi_lab.documents import palette
from hsi_lab.pipeline.frame import shown_bands

_SIDE_PX = 1000
_SAMPLED_ROWS = 24
_SAMPLED_COLUMNS = 200


def write_preview(cube: Cube, stored: Cube, path: Path, *, overwrite: bool = False) -> None:
    """Draw `cube` beside its spectra, which come from its `stored` form where that is coarse."""
    if path.suffix.casefold() not in (".png", ".pdf", ".svg"):
        raise UsageError(f"--preview is {path}. End it in .png, .pdf or .svg.")
    if path.exists() and path.samefile(cube.path):
        raise UsageError(f"--preview would replace {path} itself. Give it another name.")
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    picture_axes, spectra_axes = figure.subplots(1, 2)
    title = cube.path.name.encode(errors="replace").decode()
    if cube.simulated:
        title += " (simulated)"
    figure.suptitle(title, parse_math=False)
    picture_axes.imshow(
        cube.preview(_SIDE_PX),
        cmap="gray",
        vmin=0,
        vmax=1,
        extent=(0, cube.shape[1], cube.shape[0], 0),
        aspect="equal" if min(cube.shape[:2]) > 8 else "auto",
    )
    picture_axes.set(title=_caption(cube), xlabel="x (pixels)", ylabel="y (pixels)")

    source = stored if stored.needs_pan and stored.is_reflectance == cube.is_reflectance else cube
    spectra = _sampled_spectra(source)
    along = cube.wavelengths_nm if cube.wavelengths_nm.size else np.arange(cube.shape[2])
    by_brightness = spectra[np.argsort(np.nan_to_num(spectra).mean(axis=1))]
    few = max(len(spectra) // 100, 1)
    for label, part, colour in (
        ("Brightest 1%", by_brightness[-few:], palette.ORANGE),
        ("All", by_brightness, palette.BLUE),
        ("Darkest 1%", by_brightness[:few], palette.INK),
    ):
        spectra_axes.plot(
            along,
            np.ma.masked_invalid(part).mean(axis=0),
            "o-" if len(along) < 20 else "-",
            color=colour,
            label=label,
        )
    for band in shown_bands(cube) if not cube.is_photo else ():
        spectra_axes.axvline(along[band], color=palette.GREEN, linestyle=":", linewidth=1)
    spectra_axes.set(
        title="Mean spectra of sampled pixels",
        xlabel="Wavelength (nm)" if cube.wavelengths_nm.size else "Band",
        ylabel="Reflectance" if cube.is_reflectance else "Value",
    )
    spectra_axes.legend(frameon=False)
    spectra_axes.spines[["top", "right"]].set_visible(False)
    with replacing_own(path, overwrite=overwrite) as staged:
        figure.savefig(staged, dpi=120)


def _caption(cube: Cube) -> str:
    if cube.is_photo:
        return "Photo"
    if not cube.wavelengths_nm.size:
        return f"Band {cube.preview_bands[0]}"
    return ", ".join(f"{nm:.0f} nm" for nm in cube.wavelengths_nm[cube.preview_bands])


def _sampled_spectra(cube: Cube) -> np.ndarray:
    """Read `(pixels, bands)` spectra on an even grid, with NaN in bad bands."""
    rows, columns, band_count = cube.shape
    row_step, column_step = max(rows // _SAMPLED_ROWS, 1), max(columns // _SAMPLED_COLUMNS, 1)
    grid = np.empty(
        (band_count, len(range(0, rows, row_step)), len(range(0, columns, column_step))), np.float32
    )
    for bands, part in cube.tiles():
        values = cube.read(bands, part)[:, -part.start % row_step :: row_step, ::column_step]
        top = math.ceil(part.start / row_step)
        grid[bands.start : bands.stop, top : top + values.shape[1]] = values
    grid[list(cube.bad_bands)] = np.nan
    return grid.reshape(band_count, -1).T
