"""`info`, `convert` and `simulate`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hsi_lab
from hsi_lab.base.wording import counted
from hsi_lab.cli.display import print_table, progress_display, tell
from hsi_lab.cli.options import Seed, reads_cubes

Source = Annotated[Path, Argument(metavar="IN", help="A cube, or a Specim capture folder.")]
Target = Annotated[Path, Argument(metavar="OUT", help="Ends in .hdr for ENVI, or .h5 for HDF5.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace OUT if it exists.")]


@reads_cubes
def info(
    path: Annotated[Path, Argument(metavar="PATH", help="A cube, a photo, or a Specim capture folder.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    preview: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the cube and its spectra into this PNG.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Let --preview replace a file of your own.")
    ] = False,
    **options: Any,
) -> None:
    """Show a cube's size, bands, units, scale and saturation."""
    from hsi_lab.pipeline.options import Settings
    from hsi_lab.pipeline.reading import Reader
    from hsi_lab.tools.info import cube_facts

    with progress_display("Reading"):
        processor = Reader(Settings.of(**options)).open(path)
        facts = cube_facts(processor)
    if as_json:
        print(json.dumps(facts))
    else:
        print_table(_fact_rows(facts), left=(0, 1))
    if preview is not None:
        with progress_display("Drawing"):
            from hsi_lab.tools.preview import write_preview

            write_preview(processor.cube, processor.stored, preview, overwrite=overwrite)
        tell(f"Preview: {preview}")


@reads_cubes
def convert(source: Source, target: Target, overwrite: Overwrite = False, **options: Any) -> None:
    """Write a cube as ENVI or as compressed HDF5, with its metadata."""
    with progress_display() as progress:
        cube = hsi_lab.convert(source, target, overwrite=overwrite, progress=progress, **options)
    rows, columns, bands = cube.shape
    units = " of reflectance" if cube.is_reflectance else ""
    print(f"Wrote {target}: {rows} rows × {columns} columns × {bands} bands{units}.")
    for note in cube.notes:
        tell(note)


def simulate(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write the shots.")],
    trays: Annotated[int, Option(metavar="N", help="How many shots.")] = 20,
    larvae: Annotated[int, Option(metavar="N", help="Larvae on each tray.")] = 10,
    stages: Annotated[str, Option(metavar="NAMES", help="Any of S1 to S7, with commas.")] = "S2,S3,S4,S5",
    mixed: Annotated[
        bool, Option("--mixed", help="Mix the stages on each tray, instead of a folder per stage.")
    ] = False,
    touching: Annotated[float, Option(metavar="X", help="The share of larvae that lie against another.")] = 0,
    intruders: Annotated[int, Option(metavar="N", help="Leaf scraps and other insects on each tray.")] = 0,
    hard: Annotated[
        bool, Option("--hard", help="Add creases, shadows, a rim, a label, a ruler and more.")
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
    seed: Seed = 0,
) -> None:
    """Make simulated trays, each with a file of its true larvae."""
    options = dict(locals())
    options["stages"] = stages.split(",")
    with progress_display() as progress:
        paths = hsi_lab.simulate(**options, progress=progress)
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
        ("Camera", facts["camera"]),
        ("Time", facts["time"]),
        ("Exposure", f"{facts['exposure_ms']:g} ms" if facts["exposure_ms"] else ""),
        *(("Reference", path) for path in facts["references"]),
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
    return [row for row in rows if row[1]] + [("Note", note) for note in facts["notes"]]
