"""The work that a thread or a cluster's worker does. It reads shots and writes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

import numpy as np
import xxhash

from acquisition.errors import TOO_LITTLE_MEMORY, HsiLabError, is_out_of_memory
from acquisition.scan import ShotFiles
from calibration.scale import Scale
from calibration.stored import Setup, calibration_for
from classifiers.card import PUBLISHED_BANDS_NM
from hsi_lab.pipeline.classify import Measured, ModelChoice, measure_shot, stage
from hsi_lab.pipeline.reading import Reader
from hsi_lab.pipeline.results import ScoredShot


@dataclass(frozen=True, slots=True)
class Task:
    """A shot to score."""

    files: ShotFiles
    signature: str
    """Taken before the files are read, so that a change during the reading shows next time."""
    time: datetime | None = None
    """The shot's time as first recorded, since copying a file can change its own."""
    earlier_scale: Scale | None = None
    """One that the user gave before, for want of any other."""


@dataclass(slots=True)
class Outcome:
    """A result, or else why there is none."""

    task: Task
    result: ScoredShot | None = None
    failure: str = ""
    picture: bytes | None = None


@dataclass(frozen=True)
class Job:
    """All that decides the results of a run."""

    reader: Reader
    models: ModelChoice
    pictures: bool
    _digests: dict[object, str] = field(default_factory=dict, init=False, repr=False)

    def score(self, tasks: Sequence[Task]) -> list[Outcome]:
        """Score a few shots, with their crops in one batch."""
        outcomes, measured, backdrops = list(map(Outcome, tasks)), [], []
        for outcome in outcomes:
            try:
                shot, backdrop = self._measure(outcome.task)
            except HsiLabError as error:
                outcome.failure = str(error)
            except Exception as error:  # noqa: BLE001 (one strange file must not end an archive's run)
                failed = f"{outcome.task.files.path} could not be scored"
                outcome.failure = (
                    f"{failed}. {TOO_LITTLE_MEMORY}"
                    if is_out_of_memory(error)
                    else f"{failed} ({type(error).__name__}: {error}). "
                    "Check it with 'hsi-lab info', and export it again."
                )
            else:
                outcome.result = shot.result
                measured.append(shot)
                backdrops.append((outcome, backdrop))
        stage(measured)
        for outcome, backdrop in backdrops:
            if backdrop is not None and outcome.result is not None:
                from hsi_lab.pipeline.overlay import draw_picture

                outcome.picture = draw_picture(backdrop, outcome.result)
        return outcomes

    def digest(self, setup: Setup, *, simulated: bool, photo: bool) -> str:
        """Changes when anything but its files would give a shot another result."""
        kept = (calibration_for(setup, kind, self.reader.calibrations) for kind in ("scale", "references"))
        key = (simulated, photo, *(each and each.number for each in kept))
        if key not in self._digests:
            card = self.models.choose(simulated=simulated, photo=photo).card
            model = (card.digest, card.name, card.min_confidence, card.length_range_mm, card.rejection)
            decisive = (
                key,
                model,
                self.reader.settings.given(),
                self.reader.panel,
                self.reader.reference_signatures,
            )
            self._digests[key] = xxhash.xxh3_64_hexdigest(ascii(decisive).encode())
        return self._digests[key]

    def for_other_machines(self) -> Self:
        """A copy that needs no file but the shots."""
        chosen = self.models.named or self.models.current
        bands_nm = [*PUBLISHED_BANDS_NM, *(chosen.card.bands_nm if chosen else ())]
        return replace(self, reader=self.reader.for_other_machines(bands_nm))

    def _measure(self, task: Task) -> tuple[Measured, np.ndarray | None]:
        if task.files.problem:
            raise HsiLabError(task.files.problem)
        frame, shot = measure_shot(
            self.reader, self.reader.open(task.files.path, task.time), self.models, task.earlier_scale
        )
        if not self.pictures:
            return shot, None
        from hsi_lab.pipeline.overlay import backdrop_of

        return shot, backdrop_of(frame)
