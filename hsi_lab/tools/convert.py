"""`convert`: write a cube in another format, calibrated if there are references."""

import os
from functools import partial
from pathlib import Path
from typing import Unpack

from acquisition.cube import Cube
from acquisition.errors import HsiLabError, writing
from acquisition.formats.envi import data_files_of
from acquisition.formats.writing import files_written, write_cube
from acquisition.scan import find_shots
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.pipeline.frame import with_lineage
from hsi_lab.pipeline.options import CubeOptions, Settings
from hsi_lab.pipeline.reading import Reader, checked_cube


def convert(
    source: AnyPath,
    target: AnyPath,
    *,
    overwrite: bool = False,
    must_calibrate: bool = False,
    progress: Progress = no_progress,
    **options: Unpack[CubeOptions],
) -> Cube:
    """Write a cube as ENVI or HDF5, as `read_cube` gives it.

    Parameters
    ----------
    source
        A cube in any format that can be read.
    target
        Ends in `.hdr` or `.h5`.
    overwrite
        Replace the target if it exists.
    must_calibrate
        Refuse a cube that has no white reference, or is reflectance already.

    Returns
    -------
    Cube
        What was written: calibrated, if there are references.
    """
    outputs = files_written(Path(target))
    processor = Reader(Settings.of(**options)).open(source)
    stored = processor.stored
    if must_calibrate and not (processor.references and processor.references.whites):
        if stored.is_reflectance or options.get("white"):
            raise HsiLabError(
                f"{stored.path} is reflectance already. To change its format, use 'hsi-lab convert'."
            )
        raise HsiLabError(f"{stored.path} has no white reference. Give one with --white.")
    read = [stored, *(processor.references.frames if processor.references else ())]
    inputs = {os.path.realpath(file) for cube in read for file in find_shots([cube.path])[0].member_paths}
    for output in outputs:
        if os.path.realpath(output) in inputs:
            raise HsiLabError(
                f"{output} is one of the files being read. Give the copy another name or folder."
            )
        with writing(output):
            if output.exists() and not overwrite:
                raise HsiLabError(f"{output} exists. Give another name, or replace it with --overwrite.")
    if (
        len(outputs) > 1
        and Path(target).parent.is_dir()
        and (others := set(data_files_of(outputs[0])) - {outputs[1]})
    ):
        raise HsiLabError(
            f"{outputs[0]} would also describe {min(others)}. Give the copy another name or folder."
        )
    write_cube(with_lineage(processor), Path(target), partial(progress, "Writing"))
    return checked_cube(processor)
