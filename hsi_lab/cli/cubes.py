"""`info` and `simulate`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hsi_lab
from hsi_lab.cli import options
from hsi_lab.cli.display import counted, print_table, progress_display


def info(
    path: Annotated[Path, Argument(metavar="PATH", help="A cube or a photo.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    white: options.White = None,
    dark: options.Dark = None,
    wavelengths: options.Wavelengths = None,
    dataset: options.Dataset = None,
    band_axis: options.BandAxis = None,
) -> None:
    """Show a cube's size, bands, units and scale."""
    from acquisition.formats import open_cube
    from acquisition.formats.options import ReadOptions
    from hsi_lab.facts import cube_facts
    from hsi_lab.reading import Developer, open_references

    read_options = ReadOptions(wavelengths=wavelengths, dataset=dataset, band_axis=band_axis)
    facts = cube_facts(Developer(open_cube(path, read_options), open_references(white, dark, read_options)))
    if as_json:
        print(json.dumps(facts))
    else:
        print_table(_fact_rows(facts), left=(0, 1))


def simulate(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write the shots.")],
    trays: Annotated[int, Option(metavar="N", help="How many shots.")] = 20,
    larvae: Annotated[int, Option(metavar="N", help="Larvae on each tray.")] = 10,
    mixed: Annotated[
        bool, Option("--mixed", help="Mix the stages on each tray, instead of a folder per stage.")
    ] = False,
    layout: Annotated[
        str,
        Option(
            metavar="NAME", help="cue (50×50 with a pan image, 1 MB), or envi or hdf5 (1000×1000, 250 MB)."
        ),
    ] = "cue",
    rig: Annotated[
        int, Option(metavar="N", help="Each number is another scale, light and larva colour.")
    ] = 0,
    mm_per_px: Annotated[float | None, Option(metavar="X", help="Overrides the rig's scale.")] = None,
    seed: options.Seed = 0,
) -> None:
    """Make simulated trays, each with a file of its true larvae."""
    with progress_display() as progress:
        paths = hsi_lab.simulate(
            folder,
            trays=trays,
            larvae=larvae,
            mixed=mixed,
            layout=layout,
            rig=rig,
            mm_per_px=mm_per_px,
            seed=seed,
            progress=progress,
        )
    print(
        f"Wrote {counted(len(paths), 'simulated tray')} of {counted(larvae, 'larva', 'larvae')} to {folder}."
    )


def _fact_rows(facts: dict[str, Any]) -> list[tuple[str, str]]:
    good_nm = [nm for index, nm in enumerate(facts["wavelengths_nm"]) if index not in facts["bad_bands"]]
    bad = f", {counted(len(facts['bad_bands']), 'band')} set aside" if facts["bad_bands"] else ""
    rows = [
        ("File", facts["path"]),
        ("Format", f"{facts['format']}, {facts['stored_type']}"),
        ("Shape", "{} rows × {} columns × {} bands".format(*facts["shape"])),
        (
            "Wavelengths",
            f"{min(good_nm):g}–{max(good_nm):g} nm{bad}" if good_nm else "not given; see --wavelengths",
        ),
        ("Units", facts["units"]),
        ("Scale", f"{facts['mm_per_px']:g} mm per pixel" if facts["mm_per_px"] else "not given"),
        ("Simulated", "yes" if facts["simulated"] else "no"),
        ("Saturated", f"{facts['saturated_share']:.1%} of the frame"),
    ]
    if pan := facts["pan"]:
        sharpened = "sharpens {}×{} spectra".format(*facts["stored_shape"])
        rows.append(("Pan image", f"{Path(pan['path']).name} {sharpened}; offset {pan['offset_px']} px"))
    if facts["pan_missing"]:
        rows.append(("Pan image", "missing, so this cube cannot be scored"))
    for band in facts["bands"]:
        name = f"Band {band['index']}" + (f" ({band['wavelength_nm']:g} nm)" if band["wavelength_nm"] else "")
        levels = (
            [] if band["mean"] is None else ["mean {mean:.3f}, from {min:.3f} to {max:.3f}".format(**band)]
        )
        missing = [f"{counted(band['missing_px'], 'pixel')} without data"] if band["missing_px"] else []
        rows.append((name, "; ".join(levels + missing)))
    return rows
