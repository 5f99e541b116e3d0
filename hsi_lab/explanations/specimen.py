"""Why a model gave one specimen its class: for `explain`, and for the station."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from acquisition.cube import Cube
from acquisition.errors import HsiLabError
from calibration.quality import sample
from calibration.scale import Scale
from classifiers.activation import feature_maps, occlusion_map
from classifiers.card import PHOTO_BANDS_NM
from classifiers.model import Model
from classifiers.runtime import Network
from hsi_lab.crops import crop_as_rgb
from hsi_lab.explanations.colours import SIDE_PX, Colour, dominant_colours
from hsi_lab.pipeline.classify import crop
from hsi_lab.pipeline.detect import entire
from hsi_lab.pipeline.frame import Frame
from hsi_lab.pipeline.regions import without_rim
from hsi_lab.pipeline.results import Larva

_TOP_CLASSES = 5
_SHOWN_WIDTH_PX = 288
_MAPS_SHOWN = 8
_HEAT_OPACITY = 0.85
_GAMMA = 2.2


@dataclass(frozen=True)
class Explanation:
    """Why a model gave one specimen its class.

    Pictures are 8-bit `(rows, columns, 3)` RGB. They are None for a model or a larva with no crop.
    """

    larva: Larva
    top_classes: list[tuple[str, float]]
    colours: list[Colour]
    """Empty for a cube that does not span blue to red."""
    picture: np.ndarray | None = field(default=None, repr=False)
    grad_cam: np.ndarray | None = field(default=None, repr=False)
    """The picture, coloured where hiding a patch counts most against the top class."""
    feature_maps: list[np.ndarray] = field(default_factory=list, repr=False)
    """A strip of channels for each of an early layer, a middle one and the last."""
    probability_when_hidden: tuple[float, float] | None = None
    """The network's probability of the top class, before and after all that the map marks is hidden."""


def explain_specimen(model: Model, frame: Frame, scale: Scale | None, larva: Larva) -> Explanation:
    """Work out one specimen's top classes, colours, occlusion map and feature maps.

    Parameters
    ----------
    frame
        The shot, read with the model's bands.
    larva
        With the prediction that this model made for it.
    """
    card = model.card
    ranked = sorted(larva.probabilities.items(), key=lambda item: -item[1])[:_TOP_CLASSES]
    colours = _colours(frame, larva, whole=card.whole)
    specimen = entire(frame) if card.whole else larva.specimen()
    if not isinstance(model, Network) or specimen is None or not ranked:
        return Explanation(larva, ranked, colours)
    [cut] = crop(frame, [specimen], card.window, scale)
    occlusion = occlusion_map(model, cut, card.classes.index(ranked[0][0]))
    rows, columns = frame.planes.shape[1:] if card.whole else cut.shape[1:]
    size_px = (_SHOWN_WIDTH_PX, min(max(round(_SHOWN_WIDTH_PX * rows / columns), 32), 2 * _SHOWN_WIDTH_PX))
    picture = cv2.resize(crop_as_rgb(cut, photo=card.photos), size_px, interpolation=cv2.INTER_CUBIC)
    strips = [_strip(maps[:_MAPS_SHOWN], size_px) for maps in feature_maps(model, cut)]
    check = (occlusion.probability, occlusion.probability_when_hidden)
    coloured = _with_heat(picture, occlusion.heat * occlusion.marked)
    return Explanation(larva, ranked, colours, picture, coloured, strips, check)


def _with_heat(picture: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Lay a map from 0 to 1 over a picture, from clear through yellow to red."""
    heat = cv2.resize(heat, picture.shape[1::-1])
    opacity = _HEAT_OPACITY * np.sqrt(heat)[..., None]
    blended = (1 - opacity) * picture + opacity * _coloured(1 - heat, cv2.COLORMAP_AUTUMN)
    return np.asarray(np.rint(blended), np.uint8)


def _colours(frame: Frame, larva: Larva, *, whole: bool) -> list[Colour]:
    """Return the dominant colours inside a larva's outline; none for a cube without blue to red."""
    x, y, width, height = cv2.boundingRect(larva.outline.clip(0))
    if frame.cube.is_photo:
        planes = np.broadcast_to(frame.planes[::-1], (3, *frame.planes.shape[1:]))[:, y : y + height]
    elif (planes := _true_colour(frame.cube, slice(y, y + height))) is None:  # type: ignore[assignment]
        return []
    patch = np.dstack(list(planes[:, :, x : x + width]))
    mask = cv2.fillPoly(np.zeros(patch.shape[:2], np.uint8), [larva.outline], 1, offset=(-x, -y))
    mask = without_rim(mask)
    if (zoom := SIDE_PX / max(patch.shape[:2])) < 1:
        size_px = (max(round(zoom * patch.shape[1]), 1), max(round(zoom * patch.shape[0]), 1))
        patch, mask = (cv2.resize(each, size_px, interpolation=cv2.INTER_AREA) for each in (patch, mask))
    return dominant_colours(patch, None if whole else mask) if mask.any() else []


def _true_colour(cube: Cube, rows: slice) -> np.ndarray | None:
    """Return some rows of a cube as three gamma-corrected planes, or None if it lacks their bands."""
    try:
        planes = np.nan_to_num(cube.read(cube.band_indices(PHOTO_BANDS_NM), rows)).clip(0)
    except HsiLabError:
        return None
    if not cube.is_reflectance:  # the paper is the white
        planes /= np.percentile(sample(planes), 95, axis=(1, 2), keepdims=True).clip(1e-30)
    return np.asarray(planes ** np.float32(1 / _GAMMA))


def _strip(maps: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
    """Lay channels side by side, each stretched to its own range, with white gaps between them."""
    half_px = (size_px[0] // 2, size_px[1] // 2)
    stretched = ((each - each.min()) / (np.ptp(each) or 1) for each in maps)
    tiles = (
        _coloured(cv2.resize(each, half_px, interpolation=cv2.INTER_NEAREST), cv2.COLORMAP_VIRIDIS)
        for each in stretched
    )
    return np.hstack([np.pad(tile, ((0, 0), (0, 4), (0, 0)), constant_values=255) for tile in tiles])


def _coloured(shares: np.ndarray, colour_map: int) -> np.ndarray:
    """Turn values from 0 to 1 into 8-bit RGB with an OpenCV colour map."""
    return cv2.cvtColor(
        cv2.applyColorMap(cv2.convertScaleAbs(shares, alpha=255), colour_map), cv2.COLOR_BGR2RGB
    )
