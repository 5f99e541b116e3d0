"""Shots and runs, as text."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from hsi_lab.base.wording import counted, stages_listed
from hsi_lab.cli.display import print_table, tell

if TYPE_CHECKING:
    from hsi_lab.batch.score_run import ScoreRun
    from hsi_lab.pipeline.results import ScoredShot

_MAX_SHOTS_LISTED = 40


def print_run(run: "ScoreRun") -> None:
    """Print a row per shot for a small run, the totals, and what the user should know about them."""
    totals: Counter[str] = Counter()
    notes: Counter[str] = Counter()
    flags: Counter[str] = Counter()
    classes: dict[str, None] = {}
    models: set[str] = set()
    listed = []
    shots = rejected = 0
    for shot in run.iter_shots():
        shots += 1
        totals.update(shot.stage_counts)
        if shot.simulated:
            notes["Simulated, not real larvae."] += 1
        if shot.message:
            notes[shot.message] += 1
        rejected += sum(larva.kind == "other" and not larva.state for larva in shot.larvae)
        flags.update(
            flag for larva in shot.larvae if not larva.label and not larva.state for flag in larva.flags
        )
        classes.update(dict.fromkeys(shot.model.classes))
        models.add(shot.model.name)
        if len(run.shot_ids) <= _MAX_SHOTS_LISTED:
            listed.append(shot)
    if shots:
        stages = [
            *classes,
            *sorted((stage for stage in +totals if stage not in classes), key=lambda stage: stage or "~"),
        ]
        rows: list[list[object]] = [["Shot", "Larvae", *(stage or "unstaged" for stage in stages), "Model"]]
        for name, shot in zip(short_names(listed), listed, strict=True):
            rows.append([name, shot.count, *(shot.stage_counts[stage] for stage in stages), shot.model.name])
        if shots > 1:
            rows.append(
                ["Total", totals.total(), *(totals[stage] for stage in stages), ", ".join(sorted(models))]
            )
        print_table(rows, left=(0, len(rows[0]) - 1))
        print()
    asides = {
        "scored earlier": run.unchanged,
        "copied or converted from another, and counted once": run.copies,
        "retaken or removed": len(run.shot_ids) - shots,
        "failed": len(run.failures),
    }
    print(
        f"{counted(totals.total(), 'larva', 'larvae')} in {counted(shots, 'shot')}"
        + "".join(f"; {count:,} {what}" for what, count in asides.items() if count)
        + "."
    )
    if rejected:
        print(
            f"Not counted, as no larva: {counted(rejected, 'object')} of kind 'other'. "
            "'hsi-lab correct accept' counts one."
        )
    if flags["doubtful"]:
        print(f"Close calls, for a person to look at: {flags['doubtful']:,} flagged 'doubtful'.")
    if flags["unfamiliar"]:
        print(
            f"Counted, but unlike those that the model knows: {flags['unfamiliar']:,} flagged 'unfamiliar'."
        )
    for message, count in notes.most_common(_MAX_SHOTS_LISTED):
        print(f"{counted(count, 'shot')}: {message}")
    for note in run.notes:
        tell(note)


def print_arrival(run: "ScoreRun") -> None:
    """Print a line per shot of one look at a watched folder."""
    if run.unchanged > _MAX_SHOTS_LISTED:
        print_run(run)
        return
    for shot in run.iter_shots() if run.shot_ids else ():
        print(f"{shot.path}: {tally(shot)}. {shot.message}".strip(), flush=True)
    for note in run.notes:
        tell(note)


def print_new_model(folder: Path) -> None:
    """Say where a new model is, and how to make it the default."""
    print(f'Model: {folder}. To score with it by default: hsi-lab models use "{folder}"')


def tally(shot: "ScoredShot") -> str:
    """Return a shot's count in words, such as ``3 larvae (1 S2, 2 S3)``."""
    kind = "simulated " if shot.simulated else ""
    larvae = counted(shot.count, f"{kind}larva", f"{kind}larvae")
    stages = stages_listed(shot.stage_counts.items())
    return f"{larvae} ({stages})" if stages else larvae


def from_here(path: Path) -> Path:
    """Return a path without the current folder, if it lies in that."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def short_names(shots: Iterable["ScoredShot"]) -> list[str]:
    """Return the shots' paths without the folder that they all share."""
    paths = [shot.path for shot in shots]
    if len({path.anchor for path in paths}) != 1:
        return list(map(str, paths))
    root = os.path.commonpath([path.parent for path in paths])
    return [str(path if root == path.anchor else path.relative_to(root)) for path in paths]
