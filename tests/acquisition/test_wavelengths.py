"""Wavelengths, wherever a common writer puts them."""

import h5py
import numpy as np
import pytest
import tifffile

import hsi_lab
from tests.support.makers import write_envi

NM = [506.2, 538.0, 650.5]
VALUES = np.arange(60, dtype=np.uint16).reshape(4, 5, 3)
PLANES = np.moveaxis(VALUES, 2, 0)


def envi(**fields):
    return lambda: write_envi("a.hdr", VALUES, None, **fields)


def tiff(name="a.tif", **options):
    return lambda: tifffile.imwrite(name, PLANES, photometric="minisblack", **options) or name


def gdal_items(item):
    items = "".join(item.format(band=band, nm=nm, um=nm / 1000) for band, nm in enumerate(NM))
    tag = (42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>", True)
    return tiff(planarconfig="separate", metadata=None, extratags=[tag])


def pages(options_for):
    def write():
        with tifffile.TiffWriter("a.tif") as file:
            for plane, nm in zip(PLANES, NM, strict=True):
                file.write(plane, metadata=None, **options_for(nm))
        return "a.tif"

    return write


def xmp(content):
    return [(700, "B", len(content), content.encode(), True)]


def hdf5(**attributes):
    def write():
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("data", data=VALUES).attrs.update(attributes)
        return "a.h5"

    return write


XMP_LIST = "<rdf:Seq>" + "".join(f"<rdf:li>{nm}</rdf:li>" for nm in NM) + "</rdf:Seq>"
WRITERS = {
    "ENVI, in µm": envi(wavelength=[nm / 1000 for nm in NM], wavelength_units="Micrometers"),
    "ENVI, in Å": envi(wavelength=[nm * 10 for nm in NM], wavelength_units="Angstroms"),
    "ENVI, plural": envi(Wavelengths=NM),
    "ENVI, between spaces": envi(wavelength="{506.2 538.0\n650.5}"),
    "ENVI, without braces": envi(wavelength="506.2, 538.0, 650.5"),
    "ENVI, with units": envi(wavelength=[f"{nm} nm" for nm in NM]),
    "band names": envi(band_names=[f"Band {band} ({nm} Nanometers)" for band, nm in enumerate(NM)]),
    "band names, bare": envi(band_names=NM),
    "band names, from R": envi(band_names=[f"X{nm}.Nanometers" for nm in NM]),
    "band names, resized": envi(
        band_names=[f"Resize (Band {band}:t7.img) ({nm})" for band, nm in enumerate(NM)]
    ),
    "band names, over band numbers": envi(wavelength=[1, 2, 3], band_names=[f"{nm}nm" for nm in NM]),
    "band names, over an index": envi(
        wavelength=[1, 2, 3], wavelength_units="Index", band_names=[f"{nm}nm" for nm in NM]
    ),
    "description": envi(description="{Tray 7. Wavelengths (nm): 506.2, 538.0, 650.5}"),
    "GDAL descriptions": gdal_items(
        '<Item name="DESCRIPTION" sample="{band}" role="description">{nm}</Item>'
    ),
    "GDAL imagery": gdal_items(
        '<Item name="CENTRAL_WAVELENGTH_UM" sample="{band}" domain="IMAGERY">{um}</Item>'
    ),
    "GDAL items": gdal_items('<Item name="wavelength" sample="{band}">{nm}</Item>'),
    "GDAL, from NetCDF": gdal_items('<Item name="NETCDF_DIM_wavelength" sample="{band}">{nm}</Item>'),
    "GDAL, from STAC": gdal_items('<Item name="center_wavelength" sample="{band}">{um}</Item>'),
    "OME emission": tiff("a.ome.tif", metadata={"axes": "CYX", "Channel": {"EmissionWavelength": NM}}),
    "OME names": tiff("a.ome.tif", metadata={"axes": "CYX", "Channel": {"Name": [f"{nm} nm" for nm in NM]}}),
    "ImageJ labels": tiff(imagej=True, metadata={"axes": "ZYX", "Labels": [f"{nm}nm" for nm in NM]}),
    "XMP list": tiff(
        planarconfig="separate",
        metadata=None,
        extratags=xmp(f"<Camera:CentralWavelength>{XMP_LIST}</Camera:CentralWavelength>"),
    ),
    "XMP on each page": pages(lambda nm: {"extratags": xmp(f'<a Camera:CentralWavelength="{nm}"/>')}),
    "page descriptions": pages(lambda nm: {"description": f"wavelength={nm} nm"}),
    "a header as the description": tiff(
        planarconfig="separate", metadata=None, description="ENVI\nwavelength = {506.2,\n538.0, 650.5}"
    ),
    "JSON as the description": tiff(
        planarconfig="separate", metadata=None, description='{"wavelengths_nm": [506.2, 538.0, 650.5]}'
    ),
    "HDF5, as text": hdf5(wavelength="506.2, 538.0, 650.5"),
    "HDF5 band names": hdf5(band_names=[f"{nm} nm" for nm in NM]),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_they_are_found(write):
    cube = hsi_lab.read_cube(write())
    assert cube.wavelengths_nm.tolist() == pytest.approx(NM)
    np.testing.assert_array_equal(cube, VALUES)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"wavelength": NM}, "in nm, so that is assumed"),
        ({"wavelength": NM, "wavelength_units": "Unknown"}, "in nm, so that is assumed"),
        ({"wavelength": [0.5, 0.6, 0.7]}, "assumed to be in µm"),
        ({"band_names": NM}, "band names are assumed"),
    ],
)
def test_an_assumed_unit_is_said(fields, said, cli):
    assert said in " ".join(cli("info", envi(**fields)()).stdout.split())


def test_a_stated_unit_needs_no_note():
    assert hsi_lab.read_cube(envi(wavelength=NM, wavelength_units="Nanometers")()).notes == ()


@pytest.mark.parametrize(
    "write",
    [
        envi(wavelength=[900, 1100, 1300], wavelength_units="Wavenumber"),
        envi(wavelength=[900, 1100, 1300], wavelength_units="cm-1"),
        envi(wavelength=[900, 1100, 1300], z_plot_titles=["Wavenumbers (cm-1)", "Absorbance"]),
        envi(wavelength=[900, 1100, 1300], description="{FTIR image, wavenumbers in cm-1}"),
        envi(band_names=["900 cm-1", "1100 cm-1", "1300 cm-1"]),
        hdf5(wavenumbers=[900, 1100, 1300]),
    ],
)
def test_wavenumbers_are_never_called_nanometres(write):
    with pytest.raises(hsi_lab.HsiLabError, match="not as wavelengths"):
        hsi_lab.read_cube(write())


@pytest.mark.parametrize(
    "names",
    [["Band 1", "Band 2", "Band 3"], ["Blue (10 nm)", "Green (10 nm)", "Red (10 nm)"], [2019, 2020, 2021]],
)
def test_other_numbers_in_band_names_are_not_wavelengths(names):
    assert not hsi_lab.read_cube(envi(band_names=names)()).wavelengths_nm.size
