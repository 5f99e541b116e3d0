"""Rasters of remote-sensing programs, which the optional rasterio reads: ERDAS, ER Mapper, PCI, JPEG 2000."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Cube, check_shape
from acquisition.errors import HsiLabError, reading
from acquisition.extras import require_extra
from acquisition.formats import gdal_metadata
from acquisition.formats.building import build_cube
from acquisition.formats.fields import Fields
from acquisition.formats.options import ReadOptions
from acquisition.storage import Storage

DRIVERS = {".ers": "ERS", ".pix": "PCIDSK", ".jp2": "JP2OpenJPEG", ".j2k": "JP2OpenJPEG", ".ntf": "NITF"}
"""GDAL's driver for each suffix. No other is tried, since some would fetch files from a network."""

_IMAGINE_DRIVER = "HFA"
_IMAGINE_SIGNATURE = b"EHFA_HEADER_TAG"


def is_imagine_file(path: Path) -> bool:
    """Tell ERDAS Imagine's `.img` files from ENVI's, which have the same suffix."""
    if path.suffix.casefold() != ".img":
        return False
    with path.open("rb") as file:
        return file.read(len(_IMAGINE_SIGNATURE)) == _IMAGINE_SIGNATURE


def open_gdal_rasters(path: Path, options: ReadOptions) -> Cube:
    """Open a raster with GDAL's scales, offsets, no-data value and band descriptions."""
    require_extra("gdal", str(path))

    def copy(indices: Sequence[int], rows: range, planes: NDArray[Any]) -> None:
        with _opened(path) as raster:
            window = ((rows.start, rows.stop), (0, raster.width))
            planes[:] = raster.read([index + 1 for index in indices], window=window)

    with _opened(path) as raster:
        shape = (raster.height, raster.width, raster.count)
        check_shape(path, shape)
        if any(name.startswith("complex") for name in raster.dtypes):
            raise HsiLabError(f"{path} holds complex numbers, which are not read. Export their magnitude.")
        storage = Storage(shape, np.result_type(*set(raster.dtypes)), copy, by_band=True)
        described = gdal_metadata.as_fields(_items(raster), raster.count)
        return build_cube(Fields(path, described), f"{raster.driver} (GDAL)", storage, options)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import rasterio

    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    driver = DRIVERS.get(path.suffix.casefold(), _IMAGINE_DRIVER)
    with (
        reading(path, rasterio.errors.RasterioError),
        rasterio.open(path.absolute(), driver=driver) as raster,
    ):
        yield raster


def _items(raster: Any) -> Iterator[gdal_metadata.Item]:
    for name, text in raster.tags().items():
        yield None, name, text
    for band in range(raster.count):
        facts = {
            "description": raster.descriptions[band],
            "scale": raster.scales[band],
            "offset": raster.offsets[band],
            "nodatavalue": raster.nodatavals[band],
            **raster.tags(band + 1, ns="IMAGERY"),
            **raster.tags(band + 1),
        }
        yield from ((band, name, str(value)) for name, value in facts.items() if value is not None)
