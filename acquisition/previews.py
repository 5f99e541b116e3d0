"""Planes as a picture to look at, for notebooks and `info --preview`."""

import base64
import html
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

COMPOSITE_NM = (630, 545, 470)
"""Shown as red, green and blue."""


def for_display(planes: NDArray[np.float32], *, stretch: bool) -> NDArray[np.float32]:
    """Turn `(bands, rows, columns)` planes into a `(rows, columns, bands)` picture from 0 to 1.

    With `stretch`, each band is scaled on its own, which makes the brightest thing in view white.
    """
    planes = np.nan_to_num(planes, posinf=0, neginf=0)
    if stretch:
        white = np.percentile(planes, 99.8, axis=(1, 2), keepdims=True).clip(1e-30)
        planes = np.sqrt((planes / white).clip(0))
    return np.dstack(list(planes)).clip(0, 1)


def as_png(picture: NDArray[np.float32]) -> bytes:
    """Encode a grey or RGB picture from 0 to 1 as a PNG file."""
    return cv2.imencode(".png", np.rint(255 * picture[..., ::-1]).astype(np.uint8))[1].tobytes()


def as_figure(png: bytes, caption_lines: Sequence[str]) -> str:
    """Write an HTML figure that holds a PNG file above its caption."""
    caption = "<br>".join(map(html.escape, caption_lines))
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<figure><img src="{source}" alt="The cube"><figcaption>{caption}</figcaption></figure>'
