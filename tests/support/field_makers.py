"""An estate's map, and phone photos of the pages of its field kit."""

import io
import json
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import pillow_heif
import pypdfium2
from PIL import Image

WEST, SOUTH, SIDE = 101.2, 3.4, 0.004
"""Degrees. Each block is a square of 19.7 ha, east of the one before."""
PX_PER_MM = 6
WHATSAPP_PX = (1200, 1600)


def square(index, across=25):
    west, south = WEST + index % across * SIDE, SOUTH + index // across * SIDE
    return [
        (west, south),
        (west + SIDE, south),
        (west + SIDE, south + SIDE),
        (west, south + SIDE),
        (west, south),
    ]


def position_in(index, east=0.5, north=0.5):
    west, south = square(index)[0]
    return south + north * SIDE, west + east * SIDE


def write_estate(names="ABC", path="estate.geojson", **attributes):
    features = [
        {
            "type": "Feature",
            "properties": {"block": name, "estate": "Sungai"} | attributes,
            "geometry": {"type": "Polygon", "coordinates": [square(index)]},
        }
        for index, name in enumerate(names)
    ]
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return Path(path)


def paste_code(plane, text, module_px, left=0, top=0):
    """Drawn by another library than the one that reads it."""
    code = np.kron(cv2.QRCodeEncoder.create().encode(text) / 255, np.ones((module_px, module_px)))
    plane[top : top + len(code), left : left + len(code)] = 0.08 + 0.7 * code
    return plane


def printed(path, index=0, px_per_mm=PX_PER_MM):
    """A page of a PDF as grey pixels."""
    with pypdfium2.PdfDocument(path) as document:
        return document[index].render(px_per_mm * 25.4 / 72, grayscale=True).to_numpy().squeeze().copy()


def with_larvae(page, lengths_mm, rng):
    """The A4 page in colour, with a brown, tapered case of each length between its squares."""
    page = cv2.cvtColor(page, cv2.COLOR_GRAY2RGB)
    places_mm = [(x, y) for x in range(50, 165, 22) for y in range(70, 245, 22)]
    along = np.linspace(-0.5, 0.5, 12)
    half_width = 0.17 * np.sqrt(1 - (2 * along) ** 2) * (1 - 0.7 * along) + 0.02
    case = np.r_[along + 1j * half_width, along[::-1] - 1j * half_width[::-1]]
    for length_mm, (x, y) in zip(lengths_mm, rng.permutation(places_mm), strict=False):
        outline = length_mm * case * np.exp(1j * rng.uniform(0, 6.3)) + complex(
            x + rng.uniform(-4, 4), y + rng.uniform(-4, 4)
        )
        points = np.rint(16 * PX_PER_MM * np.c_[outline.real, outline.imag]).astype(np.int32)
        cv2.fillPoly(
            page, [points], (rng.uniform(0.8, 1.2) * np.array([92, 66, 42])).tolist(), cv2.LINE_AA, 4
        )
    return page


def photographed(page, rng, size_px=WHATSAPP_PX, tilt=0.045, blur_px=0.7):
    """The page on a bench: tilted, under a slanting shadow, blurred and noisy."""
    width, height = size_px
    page = page if page.ndim == 3 else cv2.cvtColor(page, cv2.COLOR_GRAY2RGB)
    corners = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)])
    seen = (
        (corners - 0.5) * (0.85, 0.9) * rng.uniform(0.9, 1) + 0.5 + rng.uniform(-tilt, tilt, (4, 2))
    ) * size_px
    view = cv2.getPerspectiveTransform(np.float32(corners * page.shape[1::-1]), np.float32(seen))
    photo = cv2.warpPerspective(page, view, size_px, borderValue=(150, 135, 115))
    down, across = np.mgrid[-1:1:80j, -1:1:60j]
    angle = rng.uniform(0, 6.3)
    beyond_edge = np.cos(angle) * across + np.sin(angle) * down - rng.uniform(-0.7, 0.7)
    light = 0.88 - rng.uniform(0.2, 0.42) * (beyond_edge / 0.08 + 0.5).clip(0, 1)
    noise = np.tile(rng.normal(0, 2.5, (200, 200)).astype(np.float32), (height // 200 + 1, width // 200 + 1))
    light = cv2.resize(light.astype(np.float32), size_px)
    photo = cv2.GaussianBlur(photo, (0, 0), blur_px)
    offset = noise[:height, :width] + 18 * light  # ink is not quite black
    return cv2.merge([cv2.convertScaleAbs(channel * light + offset) for channel in cv2.split(photo)])


def save_photo(path, photo, taken=None, position=None, quality=75):
    """Write JPEG or HEIC. `taken` is as in ``2027-01-15 09:30:00``."""
    exif = Image.Exif()
    if taken:
        exif.get_ifd(0x8769)[0x9003] = taken.replace("-", ":")
    if position:
        latitude, longitude = (
            (float(int(abs(it))), float(int(abs(it) % 1 * 60)), round(abs(it) * 3600 % 60, 4))
            for it in position
        )
        exif.get_ifd(0x8825).update(
            {1: "NS"[position[0] < 0], 2: latitude, 3: "EW"[position[1] < 0], 4: longitude}
        )
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".heic":
        encoder = {"preset": "ultrafast", "x265:pools": "none"}
        pillow_heif.from_pillow(Image.fromarray(photo)).save(
            path, quality=50, exif=exif.tobytes(), enc_params=encoder
        )
    else:
        Image.fromarray(photo).save(path, quality=quality, exif=exif)
    return path


def as_sent(photo, quality=70):
    """The green channel after a messenger's compression, from 0 to 1."""
    sent = io.BytesIO()
    Image.fromarray(photo).save(sent, "JPEG", quality=quality)
    return np.asarray(Image.open(sent))[..., 1] / np.float32(255)


def fill_in_order(path, entries, save_as=None):
    """Type each block's date, product and perhaps hectares into a work order."""
    book = openpyxl.load_workbook(path)
    for sheet in book:
        for row in sheet.iter_rows(min_row=5):
            for cell, value in zip(row[4:], entries.get(row[1].value, ()), strict=False):
                cell.value = value
    book.save(save_as or path)
    return save_as or path
