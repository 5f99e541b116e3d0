"""Add the blemishes that a larva gets on a real tray to its crop."""

import cv2
import numpy as np

from acquisition.cube import Floats

_BODY_SHARE_OF_DARKEST = 0.5


def worn(crops: Floats, share: float, rng: np.random.Generator) -> Floats:
    """Give crops the blemishes of real larvae, which hardly change their lengths.

    Parameters
    ----------
    crops
        `(specimens, bands, height, width)`, in which paper is 1.
    share
        Of the crops, that get each blemish.

    Returns
    -------
    numpy.ndarray
        New crops of the same shape.
    """
    darkness = 1 - crops
    for crop in darkness:
        for change, relative_share in _CHANGES:
            if rng.random() < share * relative_share:
                crop[:] = change(crop, rng)
    return 1 - darkness


def body_of(darkness: Floats) -> np.ndarray:
    """List the `(row, column)` of the specimen's pixels in a `(bands, height, width)` crop's darkness."""
    grey = darkness.mean(axis=0)
    return np.argwhere(grey >= min(_BODY_SHARE_OF_DARKEST * grey.max(), grey.max()))


def tone_of(darkness: Floats, body: np.ndarray) -> np.ndarray:
    """Return the specimen's usual darkness, as `(bands, 1, 1)`."""
    return np.median(darkness[:, body[:, 0], body[:, 1]], axis=1).reshape(-1, 1, 1).clip(0, 1)


def _pale_band(darkness: Floats, rng: np.random.Generator) -> np.ndarray:
    """Add a ring of bare silk."""
    body = body_of(darkness)
    length_px = np.ptp(body[:, 1]) + 1
    down, along = offsets_from(darkness, body.mean(axis=0))
    across_px = np.abs(along - length_px * rng.uniform(-0.2, 0.25) + rng.normal(0, 0.15) * down)
    band = (0.5 + length_px * rng.uniform(0.02, 0.06) - across_px).clip(0, 1)
    return np.asarray(darkness * (1 - rng.uniform(0.4, 0.95) * band))


def _pellet(darkness: Floats, rng: np.random.Generator) -> np.ndarray:
    """Add frass, or a scrap of a neighbour."""
    body = body_of(darkness)
    radius_px = darkness.shape[2] * rng.uniform(0.01, 0.035)
    disc = (0.5 + radius_px - np.hypot(*offsets_from(darkness, _on_the_rim(body, rng)))).clip(0, 1)
    return np.asarray(darkness + disc * (tone_of(darkness, body) ** rng.uniform(0.3, 1.2) - darkness))


def _bite(darkness: Floats, rng: np.random.Generator) -> np.ndarray:
    """Take a bite out, as where a neighbour was cut away."""
    body = body_of(darkness)
    length_px = np.ptp(body[:, 1]) + 1
    centre, radius_px = _on_the_rim(body, rng), length_px * rng.uniform(0.1, 0.4)
    centre[0] += np.sign(centre[0] - body[:, 0].mean()) * (radius_px - 0.05 * length_px * rng.random() - 1)
    return np.asarray(darkness * (np.hypot(*offsets_from(darkness, centre)) > radius_px))


def _tinted(darkness: Floats, rng: np.random.Generator) -> np.ndarray:
    return np.asarray(1 - (1 - darkness).clip(0) ** np.exp(rng.uniform(-0.35, 0.35)))


def _refocused(darkness: Floats, rng: np.random.Generator) -> np.ndarray:
    """Make it softer or sharper."""
    blurred = np.array([cv2.GaussianBlur(plane, (0, 0), 1) for plane in darkness])
    return np.asarray(darkness + rng.uniform(-1.5, 1) * (blurred - darkness) * (darkness > 0))


def _noisy(darkness: Floats, rng: np.random.Generator) -> np.ndarray:
    return darkness + rng.uniform(0, 0.025) * rng.standard_normal(darkness.shape[1:]) * (darkness > 0)


_CHANGES = ((_pale_band, 1), (_pellet, 1), (_bite, 1), (_tinted, 3), (_refocused, 3), (_noisy, 2))


def _on_the_rim(body: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    column = rng.choice(body[:, 1])
    rows = body[body[:, 1] == column, 0]
    return np.array([rng.choice((rows[0] - 1, rows[-1] + 1)), column], float)


def offsets_from(darkness: Floats, place: np.ndarray) -> np.ndarray:
    """Return each pixel's offset in rows and columns from a place, as `(2, height, width)`."""
    return np.asarray(np.indices(darkness.shape[1:]) - place.reshape(2, 1, 1))
