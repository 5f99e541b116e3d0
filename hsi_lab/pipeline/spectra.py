"""Each larva's spectrum and colour, for the station, the export and band studies alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import ALL_ROWS, Cube, Floats
from calibration.quality import sample
from hsi_lab.finding.specimen import Outline
from hsi_lab.pipeline.reading import CubeProcessor
from hsi_lab.pipeline.regions import mean_spectra, outline_mask, without_rim
from hsi_lab.pipeline.unmixing import Unmixed, unmix

# Roughly a colour camera's red, green and blue channels.
_CHANNEL_PEAKS_NM = np.array([610, 540, 465])
_CHANNEL_SPREAD_NM = 30
_PAPER_SHOWN_AS = 0.8
_GAMMA = 2.2


@dataclass(frozen=True)
class Spectra:
    """The spectrum and colour of each of a shot's larvae, in the order of `shot.larvae`."""

    wavelengths_nm: NDArray[np.float64]
    values: Floats
    """`(larvae, bands)`, in the cube's own units: reflectance, if it is calibrated."""
    colours: list[str]
    """``#rrggbb``; empty where the cube does not span blue to red."""
    paper: Floats
    """`(larvae, bands)`: the ground beside each, in the same units. NaN in dead bands, or if none shows."""
    was_mixed: bool
    """Whether the spectral pixels were so coarse that the paper had to be unmixed."""

    @property
    def relative(self) -> Floats:
        """`values` over `paper`, which takes out differences in light between trays."""
        return np.divide(self.values, self.paper, out=np.full_like(self.values, np.nan), where=self.paper > 0)


def read_spectra(
    source: Cube | CubeProcessor, outlines: Sequence[Outline], *, with_colours: bool = True
) -> Spectra:
    """Measure each larva's own spectrum, free of the paper that shares its spectral pixels.

    Where there is nothing to unmix by, as in a photo or for an outline that fills the frame, it is the
    mean inside the outline.

    Parameters
    ----------
    source
        The shot. A cube's pan image, which only its processor has, makes the unmixing more exact.
    outlines
        Of all the shot's larvae, as `(x, y)` pixels, since neighbours are unmixed from each other.
    with_colours
        Whether to fill in `colours`.
    """
    processor = (
        source
        if isinstance(source, CubeProcessor)
        else CubeProcessor(replace(source, pan_path=None, pan=None))
    )
    cube = processor.cube
    unmixed = Unmixed.unknown(len(outlines), cube.shape[2])
    if outlines and cube.wavelengths_nm.size and not cube.is_photo:
        unmixed = unmix(processor, outlines)
    values, paper = unmixed.values, unmixed.paper
    if (is_missing := np.isnan(values).all(axis=1)).any():
        ground, *means = outline_means(processor, outlines)
        values[is_missing] = np.array(means)[is_missing]
        paper[is_missing] = ground
    colours = _colours(cube, values, paper) if with_colours else []
    return Spectra(
        cube.wavelengths_nm, values.astype(np.float32), colours, paper.astype(np.float32), unmixed.was_mixed
    )


def unsharpened(processor: CubeProcessor) -> Cube:
    """Return the calibrated cube at its spectral pixels' own resolution."""
    return CubeProcessor(replace(processor.stored, pan_path=None, pan=None), processor.references).cube


def outline_means(processor: CubeProcessor, outlines: Sequence[Outline]) -> np.ndarray:
    """Return the mean spectrum of an even sample of the ground, then that inside each outline."""
    cube = processor.cube
    regions = np.full(cube.shape[:2], -1, np.int32)
    sample(regions)[:] = 0
    for number, outline in enumerate(outlines, start=1):
        box, mask = outline_mask(outline, regions.shape)
        regions[box][without_rim(mask) > 0] = number
    if processor.pan is None:
        return mean_spectra(cube, regions, len(outlines) + 1)[0]
    coarse = unsharpened(processor).read(range(cube.shape[2]), ALL_ROWS)
    means = processor.registered_pan.sharpened_means(coarse, regions, len(outlines) + 1)
    means[:, list(cube.bad_bands)] = np.nan
    return means


def _colours(cube: Cube, spectra: np.ndarray, paper: np.ndarray) -> list[str]:
    """Return each spectrum as ``#rrggbb``. The paper sets the white of an uncalibrated cube."""
    if cube.is_photo:
        shown = np.broadcast_to(spectra[:, ::-1], (len(spectra), 3))
    else:
        reflectance = spectra
        if not cube.is_reflectance:
            reflectance = _PAPER_SHOWN_AS * spectra / np.where(paper > 0, paper, np.nan)
        distances = np.subtract.outer(cube.wavelengths_nm, _CHANNEL_PEAKS_NM) / _CHANNEL_SPREAD_NM
        usable = np.isfinite(reflectance).all(axis=0)
        if not cube.wavelengths_nm.size or not (np.abs(distances[usable]) < 1).any(axis=0).all():
            return [""] * len(spectra)
        weights = np.exp(-(distances[usable] ** 2) / 2)
        shown = (reflectance[:, usable] @ (weights / weights.sum(axis=0))).clip(0, 1) ** (1 / _GAMMA)
    return ["#" + bytes(row).hex() for row in np.rint(255 * np.nan_to_num(shown).clip(0, 1)).astype(np.uint8)]
