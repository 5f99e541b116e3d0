"""Keep finished trials on disk, each named by all that decides it, so that a run can be resumed."""

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from acquisition.errors import reading
from acquisition.files import replacing
from classifiers.experiments.trials import NetworkCost, TimingProbe, Trial, TrialInputs, TrialOutcome

FORMAT_VERSION = 1
_KEY_VERSION = 2  # raise it when a stored result changes its fields, so that none of those is found


class Journal:
    """The stored results of an experiment's trials and timing probes.

    Parameters
    ----------
    machine
        Names the hardware. Probes are timed again on another; trials count wherever they ran.
    """

    def __init__(self, folder: Path, inputs: TrialInputs, machine: str) -> None:
        self.folder = folder
        self._machine = machine
        data = inputs.data
        settings = (_KEY_VERSION, inputs.window, inputs.split, inputs.species.lengths_mm)
        digest = xxhash.xxh3_128(repr(settings).encode())
        sides = [side for fold in inputs.folds for side in (fold.validation, fold.test)]
        for array in (data.crops, data.labels, data.shots, data.lengths_mm, *sides):
            digest.update(np.ascontiguousarray(array).view(np.uint8).data)
        self._inputs_digest = digest.hexdigest()
        self._known: dict[Trial | TimingProbe, Any] = {}
        self._file_digest = cache(_file_digest)

    def key(self, task: Trial | TimingProbe) -> str:
        """Return a digest of the data, the task and its starting weights."""
        described = asdict(task)
        files = map(task.recipe.weights_file, task.recipe.members)
        described["recipe"]["weights"] = [file and self._file_digest(file) for file in files]
        place = self._machine if isinstance(task, TimingProbe) else ""
        return xxhash.xxh3_64_hexdigest(json.dumps([self._inputs_digest, place, described]).encode())

    def checkpoint(self, task: Trial | TimingProbe) -> Path:
        """Return the path of an unfinished training's checkpoint."""
        return self.folder / f"{self.key(task)}.checkpoint"

    def get(self, task: Trial | TimingProbe) -> Any:
        """Return a trial's `TrialOutcome` or a probe's `NetworkCost`; None if it is still to do."""
        if task not in self._known:
            stored = read_record(self.folder / f"{self.key(task)}.json")
            if not stored:
                return None
            kind = NetworkCost if isinstance(task, TimingProbe) else TrialOutcome
            self._known[task] = kind.from_json(stored["result"])
        return self._known[task]

    def put(self, task: Trial | TimingProbe, result: TrialOutcome | NetworkCost) -> None:
        """Store a task's result, and delete its checkpoint."""
        write_record(self.folder / f"{self.key(task)}.json", {"task": asdict(task), "result": asdict(result)})
        self.checkpoint(task).unlink(missing_ok=True)
        self._known[task] = result


def read_record(path: Path) -> dict[str, Any]:
    """Read a JSON record. It is empty if there is none, or if a power cut left it unfinished."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def write_record(path: Path, record: dict[str, Any]) -> None:
    """Write a JSON record in one step."""
    with replacing(path) as staged:
        staged.write_text(record_text(record), encoding="utf-8")


def record_text(record: dict[str, Any], indent: int | None = None) -> str:
    """Return a record as JSON with its format version. Arrays become lists, and paths text."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray) else str(value)

    return json.dumps({"format_version": FORMAT_VERSION} | record, default=plain, indent=indent) + "\n"


def _file_digest(path: Path) -> str:
    with reading(path):
        return xxhash.xxh3_64_hexdigest(path.read_bytes())
