"""Training from a workspace's labels in another process, which reports in lines of JSON.

A process of its own keeps PyTorch out of the window's, and can be stopped at any moment.
"""

import json
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from acquisition.errors import HsiLabError
from hsi_lab.station.threads import join


@dataclass(frozen=True, kw_only=True)
class TrainingState:
    """Under way until it has an `error` or a `summary`."""

    task: str = "Starting"
    done: int = 0
    total: int = 0
    error: str = ""
    summary: str = ""
    is_better: bool = False

    @property
    def has_ended(self) -> bool:
        return bool(self.error or self.summary)


class Trainer:
    """`state` is replaced as the other process reports."""

    def __init__(self, workspace: Path, out: Path, current_model: str, **options: Any) -> None:
        self.out, self.state = out, TrainingState()
        arguments = {"data": str(workspace), "out": str(out), "compare_with": current_model, **options}
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, json.dumps(arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            # Torch's idle threads would otherwise spin, and starve the preview.
            env=os.environ | {"OMP_WAIT_POLICY": "PASSIVE"},
        )
        self._thread = threading.Thread(target=self._listen, name="station training")
        self._thread.start()

    def close(self) -> None:
        self._process.kill()
        join(self._thread)

    def _listen(self) -> None:
        with self._process as process:
            for line in process.stdout or ():
                if line.startswith("{"):
                    self.state = TrainingState(**json.loads(line))
        if not self.state.has_ended:
            self.state = TrainingState(
                error="Training stopped before it finished. The current model is unchanged."
            )


def _train(arguments: dict[str, Any]) -> None:
    from hsi_lab.learning.train import train

    def report(**state: Any) -> None:
        print(json.dumps(state), flush=True)

    try:
        assessment = train(
            **arguments, progress=lambda task, done, total: report(task=task, done=done, total=total)
        )
    except HsiLabError as error:
        report(error=str(error))
        return
    assert assessment.rival is not None
    (current, its_metrics), metrics = assessment.rival, assessment.metrics
    lines = [
        f"On {metrics.larvae} of your labelled larvae, in {metrics.shots} trays held out from training:",
        "",
    ]
    for name, each in (("The new model", metrics), (f"The current model, {current.name}", its_metrics)):
        lines.append(
            "{}: {:.0%} (95% interval {:.0%} to {:.0%})".format(name, each.accuracy, *each.accuracy_interval)
        )
    if set(current.training_shots) & set(assessment.model.training_shots):
        lines += ["", "The current model was trained on some of your trays, which may flatter it."]
    if missing := [name for name in current.classes if name not in assessment.model.classes]:
        lines += ["", f"The new model can never give {', '.join(missing)}, since you labelled none."]
    if assessment.simulated:
        lines += ["", "The larvae are simulated, so this says nothing about real ones."]
    report(summary="\n".join(lines), is_better=metrics.accuracy > its_metrics.accuracy and not missing)


if __name__ == "__main__":
    _train(json.loads(sys.argv[1]))
