"""Decoding picture files, each with the library that keeps its bit depth and does not copy it twice."""

import io
import warnings
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import MAX_PIXELS, Capture, check_shape
from acquisition.errors import HsiLabError, reading

HEIF_SUFFIXES = (".heic", ".heif", ".hif")
RAW_SUFFIXES = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2")
"""Cameras' raw files, which LibRaw develops."""

_EXIF_BLOCK, _MODEL, _ORIENTATION, _TIME_TAKEN, _FOCAL_LENGTH = 0x8769, 0x0110, 0x0112, 0x9003, 0x920A
_GPS_BLOCK, _LATITUDE, _LONGITUDE, _GPS_STATUS = 0x8825, 2, 4, 9  # each hemisphere is in the tag before
_HEMISPHERE_SIGNS = {"N": 1, "E": 1, "S": -1, "W": -1}
_PHOTOMETRIC, _PLANAR = 262, 284
# For each EXIF orientation: whether to transpose, then whether to reverse the rows and the columns.
_TURNS = {
    1: (False, False, False),
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}
_JPEG_END = b"\xff\xd9"
_PILLOW_ERRORS = (ValueError, SyntaxError, EOFError, RuntimeError)


@dataclass(frozen=True)
class Picture:
    """A decoded picture, as the decoder left it.

    Attributes
    ----------
    pixels
        `(rows, columns, channels)`, not yet turned upright.
    channels
        Where blue, green and red are among the channels; or just the grey one.
    turn
        Whether to transpose it, then whether to reverse its rows and its columns.
    """

    pixels: NDArray[Any]
    channels: range
    capture: Capture
    turn: tuple[bool, bool, bool] = _TURNS[1]

    @classmethod
    def from_rgb(cls, pixels: NDArray[Any], capture: Capture, orientation: object = 1) -> "Picture":
        """Wrap grey, RGB or RGBA pixels, with their EXIF orientation."""
        pixels = np.atleast_3d(pixels)
        channels = range(2, -1, -1) if pixels.shape[2] >= 3 else range(1)
        turn = _TURNS.get(orientation, _TURNS[1]) if isinstance(orientation, int) else _TURNS[1]
        return cls(pixels, channels, capture, turn)

    def upright(self) -> NDArray[Any]:
        """View it as `(bands, rows, columns)`, with the bands as blue, green and red."""
        transposed, flips_rows, flips_columns = self.turn
        planes = self.pixels.transpose((2, 1, 0) if transposed else (2, 0, 1))
        planes = planes[: len(self.channels)][:: self.channels.step]
        return planes[:, :: -1 if flips_rows else 1, :: -1 if flips_columns else 1]


def decode_picture(path: Path, *, grey: bool = False) -> Picture:
    """Decode a picture of any format that is read. With `grey`, a colour picture becomes one channel."""
    if path.suffix.casefold() in RAW_SUFFIXES:
        picture = _decode_raw(path)
    else:
        with reading(path, *_PILLOW_ERRORS):
            picture = _decode(path, path.read_bytes(), grey)
    if not grey or len(picture.channels) == 1:
        return picture
    to_grey = cv2.COLOR_BGR2GRAY if picture.channels.step == 1 else cv2.COLOR_RGB2GRAY
    return Picture(cv2.cvtColor(picture.pixels, to_grey)[..., None], range(1), picture.capture, picture.turn)


def open_header(source: Path | io.BytesIO) -> Any:
    """Open a picture with Pillow, which reads its header and decodes nothing yet."""
    from PIL import Image, UnidentifiedImageError

    warnings.filterwarnings("ignore", module="PIL")  # of large pictures and odd EXIF; the limit here is ours
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    try:
        return Image.open(source)
    except Image.DecompressionBombError as error:
        raise ValueError(f"it is past the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise ValueError("it is damaged, or is not a picture") from error


def _decode(path: Path, encoded: bytes, grey: bool) -> Picture:
    if encoded[4:8] == b"ftyp" and b"avif" not in encoded[8:32]:  # phones also save HEIC under .jpg names
        return _decode_heif(path, encoded)
    with open_header(io.BytesIO(encoded)) as header:
        check_shape(path, (header.height, header.width, 1))
        scans_start = header.fp.tell() if header.fp else 0
        exif = header.getexif() if header.format != "PNG" else None  # a PNG's may lie behind its pixels
        capture = _capture(exif) if exif and not grey else Capture()
        orientation = exif.get(_ORIENTATION, 1) if exif else 1
        if header.format in ("JPEG", "MPO") and header.mode in ("L", "RGB"):
            return Picture.from_rgb(_decode_jpeg(path, encoded, scans_start, grey), capture, orientation)
        if header.format == "AVIF":
            return Picture.from_rgb(np.asarray(header.convert("RGB")), capture, orientation)
        if (
            grey and _is_plain_tiff(header) and orientation == 1
        ):  # a pan image; OpenCV takes half as long again
            from imagecodecs import tiff_decode

            return Picture.from_rgb(tiff_decode(encoded), capture)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # Cubert's TIFFs have private tags
    pixels = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if pixels is None:
        raise _truncated(path)
    pixels = np.atleast_3d(pixels)
    return Picture(pixels, range(pixels.shape[2]), capture)


def _is_plain_tiff(header: Any) -> bool:
    """Tell whether it is a TIFF of 8-bit grey or interleaved RGB, which needs no conversion."""
    if header.format != "TIFF" or header.mode not in ("L", "RGB"):
        return False
    return header.tag_v2.get(_PHOTOMETRIC) in (1, 2) and header.tag_v2.get(_PLANAR, 1) == 1


def _decode_jpeg(path: Path, encoded: bytes, scans_start: int, grey: bool) -> NDArray[Any]:
    from imagecodecs import jpeg8_decode

    colours = "GRAYSCALE" if grey else None
    if encoded.rfind(_JPEG_END, scans_start) >= 0:
        return jpeg8_decode(encoded, outcolorspace=colours)
    # The decoder fills whatever is missing with grey. If only the end marker is, no further data can matter.
    written = encoded.rstrip(b"\0") if encoded.endswith(bytes(16)) else encoded.removesuffix(b"\xff")
    pixels = jpeg8_decode(written + _JPEG_END, outcolorspace=colours)
    padded = jpeg8_decode(written + bytes(range(0x55, 0xFF)) + _JPEG_END, outcolorspace=colours)
    if not np.array_equal(pixels, padded):
        raise _truncated(path)
    return pixels


def _decode_heif(path: Path, encoded: bytes) -> Picture:
    import pi_heif
    from PIL import Image

    image = pi_heif.open_heif(encoded, convert_hdr_to_8bit=False)
    check_shape(path, (image.size[1], image.size[0], 1))
    exif = Image.Exif()
    exif.load(image.info.get("exif") or b"")
    pixels = np.array(image)  # a copy, since libheif frees its own with `image`
    return Picture.from_rgb(pixels, _capture(exif))  # libheif has turned it upright


def _decode_raw(path: Path) -> Picture:
    import rawpy
    from PIL import Image

    # Opened here, since LibRaw cannot open every file name.
    with reading(path, rawpy.LibRawError), path.open("rb") as file, rawpy.imread(file) as raw:
        check_shape(path, (raw.sizes.height, raw.sizes.width, 1))
        # Brightened until a hundredth is white, the paper would burn out; and a capped lens would look lit.
        pixels = raw.postprocess(use_camera_wb=True, no_auto_bright=True, gamma=(2.4, 12.92))
        exif = Image.Exif()
        with suppress(*_PILLOW_ERRORS):  # most raw formats are TIFF files
            file.seek(0)
            exif.load_from_fp(file)
        return Picture.from_rgb(pixels, _capture(exif))


def _truncated(path: Path) -> HsiLabError:
    return HsiLabError(f"{path} is a damaged or truncated picture. Copy or export it again.")


def _capture(exif: Any) -> Capture:
    details = exif.get_ifd(_EXIF_BLOCK)
    time = None
    with suppress(ValueError, OverflowError, OSError):
        time = datetime.strptime(str(details.get(_TIME_TAKEN)), "%Y:%m:%d %H:%M:%S").astimezone()
    # Another lens or zoom is another scale, so it counts as another camera.
    lens = f" at {details[_FOCAL_LENGTH]} mm" if _FOCAL_LENGTH in details else ""
    return Capture(
        camera=str(exif.get(_MODEL, "")).strip("\0 ") + lens,
        time=time,
        stated_day=time.date() if time else None,
        position=_position(exif.get_ifd(_GPS_BLOCK)),
        is_model_name=True,
    )


def _position(gps: Any) -> tuple[float, float] | None:
    """Read the latitude and longitude. A phone that had no fix writes zeros, or marks them as void."""
    try:
        latitude, longitude = (
            _HEMISPHERE_SIGNS[gps[tag - 1].strip("\0 ")]
            * float(np.dot(np.array(gps[tag], float), (1, 1 / 60, 1 / 3600)))
            for tag in (_LATITUDE, _LONGITUDE)
        )
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    is_on_earth = abs(latitude) <= 90 and abs(longitude) <= 180
    is_fixed = (latitude or longitude) and gps.get(_GPS_STATUS) != "V"
    return (round(latitude, 7), round(longitude, 7)) if is_on_earth and is_fixed else None
