"""`simulate`: trays of simulated larvae as files, each with its truth beside it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from acquisition.errors import HsiLabError, UsageError
from acquisition.files import replacing
from acquisition.formats.cubert import PAN_ENDINGS
from acquisition.formats.writing import as_counts, write_cube, write_with_pan
from acquisition.simulator.camera import Exposure, expose
from acquisition.simulator.cases import ALL_STAGES, STAGES
from acquisition.simulator.rig import Rig, numbered_rig
from acquisition.simulator.tray import Tray, lay_tray
from classifiers.species import default_species
from hsi_lab.base.parallel import Progress, in_parallel, no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.pipeline.reading import CubeProcessor

LAYOUTS = {"cue": ".cue", "envi": ".hdr", "hdf5": ".h5"}
TRUTH_SUFFIX = ".truth.json"
_MM_PER_PX_RANGE = (0.03, 0.5)


def simulate(
    folder: AnyPath,
    *,
    trays: int = 20,
    larvae: int = 10,
    stages: Sequence[str] = tuple(STAGES),
    mixed: bool = False,
    touching: float = 0.0,
    hard: bool = False,
    intruders: int = 0,
    layout: str = "cue",
    rig: int = 0,
    mm_per_px: float | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> list[Path]:
    """Write simulated shots and return their paths. The same arguments give the same shots.

    Parameters
    ----------
    stages
        Any of S1 to S7. By default S2 to S5, whose lengths are published.
    mixed
        Mix the stages on each tray. By default a tray holds one stage and goes in that stage's folder.
    touching
        The share of the larvae that lie against another.
    hard
        Add creases, shadows, a rim, a label, a ruler, a colour card, pale bands and larvae cut by the edge.
    intruders
        How many leaf scraps and other insects lie on each tray.
    layout
        ``"cue"`` is Cubert's 50×50 cube and pan image (1 MB a shot); ``"envi"`` and ``"hdf5"`` are
        sharpened to 1000×1000×125 (250 MB before compression).
    rig
        0 is the standard rig; each other number is another lab's scale, light and larva colour.
    """
    if layout not in LAYOUTS:
        raise UsageError(f"--layout is {layout}. Give one of {', '.join(LAYOUTS)}.")
    if trays < 1 or min(larvae, intruders, rig, seed) < 0:
        raise UsageError(
            "--trays must be at least 1, and --larvae, --intruders, --rig and --seed at least 0."
        )
    if not 0 <= touching <= 1:
        raise UsageError("--touching is a share of the larvae. Give 0 to 1.")
    bench = numbered_rig(rig)
    if mm_per_px is not None:
        if not _MM_PER_PX_RANGE[0] <= mm_per_px <= _MM_PER_PX_RANGE[1]:
            raise UsageError("The simulator's --mm-per-px must be {} to {}.".format(*_MM_PER_PX_RANGE))
        bench = replace(bench, mm_per_px=mm_per_px)
    names = [default_species().stage_name(stage) or stage for stage in stages]
    if not names or not set(names) <= set(ALL_STAGES):
        raise UsageError(f"--stages is {','.join(stages)}. Give some of {','.join(ALL_STAGES)}.")
    paths = [
        Path(folder, "" if mixed else names[index % len(names)], f"tray{index + 1:03}{LAYOUTS[layout]}")
        for index in range(trays)
    ]
    for path in paths:
        _check_not_real(path)

    def write(index: int) -> None:
        rng = np.random.default_rng([seed, rig, index, mixed])
        laid = rng.choice(names, larvae).tolist() if mixed else [paths[index].parent.name] * larvae
        tray = lay_tray(laid, bench, rng, touching=touching, hard=hard, intruders=intruders)
        write_shot(paths[index], tray, bench, expose(tray, bench, rng))

    for done, _ in enumerate(in_parallel(write, range(trays)), start=1):
        progress("Simulating", done, trays)
    return [path.with_suffix(".hdr") if layout == "cue" else path for path in paths]


def write_shot(path: Path, tray: Tray, rig: Rig, exposure: Exposure) -> None:
    """Write a shot in the layout that the suffix names, and its truth file."""
    truth = {
        "format_version": 1,
        "simulated": True,
        "rig": asdict(rig),
        "larvae": list(map(asdict, tray.larvae)),
        "intruders": list(map(asdict, tray.intruders)),
    }
    with replacing(path.with_suffix(TRUTH_SUFFIX)) as staged:
        staged.write_text(json.dumps(truth, separators=(",", ":")) + "\n", encoding="utf-8")
    if path.suffix == ".cue":
        write_with_pan(as_counts(exposure.spectra), exposure.pan, path)
    else:
        write_cube(as_counts(CubeProcessor(exposure.spectra, pan=exposure.pan.astype(np.float32)).cube), path)


def _check_not_real(path: Path) -> None:
    """Only a shot with a truth file is known to be the simulator's, and so safe to replace."""
    written = [path.with_suffix(suffix) for suffix in (path.suffix, ".hdr", ".img")]
    written.append(path.with_name(path.stem + PAN_ENDINGS[0]))
    existing = [file for file in written if file.exists()]
    if existing and not path.with_suffix(TRUTH_SUFFIX).exists():
        raise HsiLabError(f"{existing[0]} exists and was not simulated. Simulate into an empty folder.")
    other_layout = path.with_suffix(".img" if path.suffix == ".cue" else ".cue")
    if path.suffix != ".h5" and other_layout.exists():
        raise HsiLabError(f"{other_layout} is of another layout. Simulate into an empty folder.")
