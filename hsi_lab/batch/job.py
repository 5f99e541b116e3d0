"""The work that a thread or a cluster's worker does. It reads shots and writes nothing."""

import copy
import os
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import xxhash

from acquisition.cube import Cube
from acquisition.errors import TOO_LITTLE_MEMORY, HsiLabError, is_out_of_memory
from acquisition.formats import PHOTO_SUFFIXES
from acquisition.scan import ShotFiles
from calibration.scale import Scale
from calibration.stored import Setup, calibration_for
from classifiers.card import PUBLISHED_BANDS_NM
from hsi_lab.batch.memory import keep_freed_memory, room_for
from hsi_lab.estate.details import DetailSources
from hsi_lab.pipeline.classify import Measured, ModelChoice, measure_shot, stage
from hsi_lab.pipeline.options import WHOLE_FRAME
from hsi_lab.pipeline.reading import Reader
from hsi_lab.pipeline.results import ScoredShot
from hsi_lab.workspace.thumbnails import Thumbnail

_MOST_SHOTS_IN_A_BATCH = 4
_LEAST_BATCHES_LEFT_PER_WORKER = 2


@dataclass(frozen=True, slots=True)
class Task:
    """A shot to score."""

    files: ShotFiles
    signature: str
    """Taken before the files are read, so that a change during the reading shows next time."""
    first_setup: Setup | None = None
    """Has the shot's time and rig as first recorded, since copying a file can change both."""
    earlier_scale: Scale | None = None
    """The scale that the shot had, for want of any other."""
    earlier_region: tuple[int, ...] | None = None
    """The region that the shot had, unless the run gives one."""
    cube: Cube | None = None
    """To score in place of the files."""


def in_batches(tasks: Sequence[Task], workers: int) -> Iterator[Sequence[Task]]:
    """Deal tasks into batches, which shrink towards the end so that the workers finish together.

    Staging several shots at once fetches the network's weights into the cache only once. Photos take too
    long to gain by that, and go alone.
    """
    has_photos = any(Path(task.files.path).suffix.casefold() in PHOTO_SUFFIXES for task in tasks)
    most, start = 1 if has_photos else _MOST_SHOTS_IN_A_BATCH, 0
    while left := len(tasks) - start:
        size = min(max(left // (_LEAST_BATCHES_LEFT_PER_WORKER * workers), 1), most)
        yield tasks[start : start + size]
        start += size


@dataclass(slots=True)
class Outcome:
    """A result, or else why there is none."""

    task: Task
    result: ScoredShot | None = None
    failure: str = ""
    traceback: str = ""
    """Of an unexpected error."""
    picture: bytes | None = None
    thumbnail: Thumbnail | None = None


@dataclass(frozen=True)
class Job:
    """All that decides the results of a run."""

    reader: Reader
    models: ModelChoice
    pictures: bool
    details: DetailSources = field(default_factory=DetailSources)
    _digests: dict[object, str] = field(default_factory=dict, init=False, repr=False)

    def score(self, tasks: Sequence[Task]) -> list[Outcome]:
        """Score a few shots, with their crops in one batch."""
        keep_freed_memory()
        outcomes = list(map(Outcome, tasks))
        measured, backdrops = [], []
        for outcome in outcomes:
            path = outcome.task.files.path
            try:
                with room_for(Path(path)):
                    shot, backdrop = self._measure(outcome)
            except HsiLabError as error:
                outcome.failure = str(error)
            except Exception as error:  # noqa: BLE001 (one strange file must not end an archive's run)
                if is_out_of_memory(error):
                    outcome.failure = f"{path} could not be scored. {TOO_LITTLE_MEMORY}"
                else:
                    outcome.failure = f"{path} could not be scored ({type(error).__name__}: {error})."
                    outcome.traceback = f"While scoring {path}:\n{traceback.format_exc()}"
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
        """Return a digest that changes when anything but its files would give a shot another result."""
        kept = (calibration_for(setup, kind, self.reader.calibrations) for kind in ("scale", "references"))
        key = (simulated, photo, *(each and each.number for each in kept))
        if key not in self._digests:
            card = self.models.choose(simulated=simulated, photo=photo).card
            model = (card.digest, card.name, card.min_confidence, card.length_range_mm, card.rejection)
            decisive = (
                key,
                model,
                self.models.finder.identity,
                (self.models.length_rule.card.digest, self.models.species.bands_nm),
                self.reader.settings.given(),
                self.reader.panel,
                self.reader.reference_signatures,
                self.details.digest,
            )
            self._digests[key] = xxhash.xxh3_64_hexdigest(ascii(decisive).encode())
        return self._digests[key]

    def for_other_machines(self) -> Self:
        """Return a copy that needs no file but the shots."""
        chosen = self.models.named or self.models.current
        bands_nm = [*PUBLISHED_BANDS_NM, *self.models.species.bands_nm, *self.models.finder.card.bands_nm]
        bands_nm += chosen.card.bands_nm if chosen else ()
        return replace(self, reader=self.reader.for_other_machines(bands_nm))

    def _measure(self, outcome: Outcome) -> tuple[Measured, np.ndarray | None]:
        task = outcome.task
        if task.files.problem:
            raise HsiLabError(task.files.problem)
        reader, first = self._reader_for(task), task.first_setup
        source = task.files.path if task.cube is None else task.cube
        processor = reader.open(source, first.time if first else None)
        frame, shot = measure_shot(reader, processor, self.models, task.earlier_scale)
        shot = replace(shot, result=self.details.describe(shot.result, shot.codes, processor.stored.capture))
        if first is not None:
            shot = replace(
                shot, result=replace(shot.result, setup=replace(shot.result.setup, path=first.path))
            )
        if shot.result.is_photo and os.path.isfile(task.files.path):
            file_bytes = shot.result.path.stat().st_size
            outcome.thumbnail = Thumbnail.of(frame.pixels[len(frame.pixels) // 2], file_bytes)
        if not self.pictures:
            return shot, None
        from hsi_lab.pipeline.overlay import backdrop_of

        return shot, backdrop_of(frame)

    def _reader_for(self, task: Task) -> Reader:
        settings = self.reader.settings
        region = None if settings.region == WHOLE_FRAME else settings.region or task.earlier_region
        if region == settings.region:
            return self.reader
        reader = copy.copy(self.reader)
        reader.settings = replace(settings, region=region)
        return reader
