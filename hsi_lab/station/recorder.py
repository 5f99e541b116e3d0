"""Everything that the station writes to the workspace, and the one thread that does it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from acquisition.cameras.protocol import CameraFrame
from acquisition.errors import HsiLabError
from acquisition.files import flush_to_disk
from acquisition.formats.writing import files_written, write_cube, write_with_pan
from acquisition.scan import ShotFiles, find_shots
from calibration.quality import sharpness
from classifiers.model import Model
from classifiers.species import Species
from hsi_lab.base.parallel import no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.batch.job import Job
from hsi_lab.batch.runner import Runner, new_job
from hsi_lab.pipeline.frame import read_frame
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reload import reopen
from hsi_lab.pipeline.results import Sample, ScoredShot
from hsi_lab.station.language import tr
from hsi_lab.station.scene import ImageLook, Scene, drawn, open_frame
from hsi_lab.station.threads import Worker
from hsi_lab.workspace.names import name_key
from hsi_lab.workspace.workspace import Workspace

Result = TypeVar("Result")

CAPTURES_FOLDER = "captures"
CALIBRATION_FILES = "calibration files"
"""Remembered, so that those in a followed folder are not taken for trays at the next start."""


class Recorder:
    """Saves a capture and then scores it from its file, exactly as `score` would. Use it from one thread."""

    def __init__(
        self,
        folder: AnyPath,
        model: AnyPath | Model | None,
        settings: Settings,
        species: Species | None = None,
    ) -> None:
        self.workspace = Workspace(folder, create=True)
        self._settings = settings
        try:
            if species is not None:
                self.workspace.species = species
            self.use(model)
        except BaseException:
            self.workspace.close()
            raise

    def use(self, model: AnyPath | Model | None) -> None:
        """Score with this model, or with None the default; and with the calibrations as they now are."""
        self.job = new_job(self.workspace, model, self._settings, pictures=False)
        self._runner = Runner(self.workspace, self.job)

    def save(self, frame: CameraFrame, folder: Path | None = None) -> ShotFiles:
        """Save a frame, and return its files, which are then whole and on disk."""
        if frame.cube is None:
            assert frame.files is not None
            return frame.files
        taken = datetime.now()
        folder = folder or self.workspace.folder / CAPTURES_FOLDER / f"{taken:%Y-%m-%d}"
        stem = folder / f"{taken:%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
        if frame.pan is None:
            write_cube(frame.cube, stem.with_suffix(".hdr"))
            written = files_written(stem.with_suffix(".hdr"))
        else:
            written = write_with_pan(frame.cube, frame.pan, stem.with_suffix(".cue"))
        try:
            flush_to_disk(written)
        except HsiLabError:
            for path in written:  # else a later `score` would count this tray beside its second try
                path.unlink(missing_ok=True)
            raise
        return ShotFiles(str(written[0]), tuple(path.name for path in written))

    def still_arriving(self, frame: CameraFrame) -> str:
        """Say why a shot from other software cannot be read yet; empty once it can, or it is too late."""
        if frame.try_later is None:
            return ""
        try:
            read_frame(open_frame(self.job.reader, frame))
        except HsiLabError as error:
            return str(error) if frame.try_later() else ""
        return ""

    def record(
        self, files: ShotFiles, sample: Sample | None = None, *, retake_of: ScoredShot | None = None
    ) -> tuple[ScoredShot, bool]:
        """Score and record a shot, and say whether the record is new. One with details keeps them."""
        shots = self.workspace.shots
        is_new = False
        with self.workspace.database.transaction():
            last_id = shots.last_id()
            run = self._runner.run([files], no_progress)
            for shot in list(shots.by_id(run.shot_ids)):
                is_free = shot.entered_sample == Sample() or not shot.counted
                is_new = run.shot_ids[0] > last_id or (is_free and sample is not None)
                if is_new and retake_of is not None and shot.fingerprint != retake_of.fingerprint:
                    shots.retake(retake_of, shot)
                elif is_new and sample is not None:
                    shots.restore(shot)
                    shots.describe([shot], **asdict(_as_coded(sample, shot.read_sample)))
        if run.failures:
            raise HsiLabError(run.failures[0].message)
        return next(shots.by_id(run.shot_ids)), is_new

    def undo_retake(self, old: ScoredShot, new: ScoredShot) -> None:
        """Count the first shot of a tray again, and its retake no longer."""
        with self.workspace.database.transaction():
            self.workspace.shots.undo_retake(old, new)
            self.workspace.shots.remove([new])

    def has_record_of(self, sample: Sample, *, simulated: bool, besides: ScoredShot | None = None) -> bool:
        """Tell whether a frond has a shot or a count on the sample's date."""
        fronds = self.workspace.fronds
        shots, counts = fronds.of_block(sample.estate, sample.block)
        of_the_day = fronds.contents(shot_id for shot_id, day in shots if day == sample.date)
        others = (shot for shot in of_the_day if besides is None or shot.fingerprint != besides.fingerprint)
        recorded = [Sample(**shot.sample) for shot in others if shot.simulated == simulated]
        recorded += [count.sample for count in counts if count.simulated == simulated]
        return frond_key(sample) in map(frond_key, recorded)

    def remember(self, name: str, value: Any) -> None:
        """Keep a value in the database, so that it survives a crash as the records do."""
        if self.recall(name) != value:
            self.workspace.database.set(f"station {name}", value)

    def recall(self, name: str) -> Any:
        return self.workspace.database.setting(f"station {name}")

    def open_file(self, path: Path) -> ScoredShot:
        shots = find_shots([path])
        if not shots:
            raise HsiLabError(tr("{path} holds no shot. Open a cube or a photo.", path=path))
        return self.record(shots[0])[0]

    def note_movement(self, shot: ScoredShot, larvae: Sequence[int]) -> ScoredShot:
        """Mark larvae as alive, except those that a person has marked or removed meanwhile."""
        shot = self.workspace.shots[shot]
        unassessed = [each.number for each in shot.larvae if each.number in larvae and not each.state]
        return self.workspace.corrections.note_movement(shot, unassessed) if unassessed else shot

    def scene_of(self, shot: ScoredShot, look: ImageLook) -> Scene:
        """Draw a stored shot. If its file has gone, its outlines are shown alone."""
        scene = Scene(shot=shot)
        try:
            processor, frame = reopen(shot, self.workspace.calibrations.all(withdrawn=True))
            return drawn(
                replace(scene, processor=processor, sharpness=sharpness(frame.planes[-1])), look, frame
            )
        except HsiLabError as error:
            return replace(scene, problem=str(error))


class RecorderThread:
    """Owns a `Recorder`, and does the work that needs it in order. `poll` hands over the results."""

    def __init__(self, open_recorder: Callable[[], Recorder], on_error: Callable[[str], None]) -> None:
        self._worker = Worker("recorder", on_error)
        try:
            self._recorder = self._worker.wait_for(open_recorder)
        except BaseException:
            self._worker.close()
            raise

    @property
    def job(self) -> Job:
        """The models and calibrations in use. Any thread may read it."""
        return self._recorder.job

    @property
    def is_busy(self) -> bool:
        return self._worker.is_busy

    def run(
        self,
        work: Callable[[Recorder], Result],
        then: Callable[[Result], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        self._worker.run(lambda: work(self._recorder), then, failed)

    def wait_for(self, work: Callable[[Recorder], Result]) -> Result:
        return self._worker.wait_for(lambda: work(self._recorder))

    def poll(self) -> None:
        self._worker.poll()

    def close(self) -> None:
        try:
            self._worker.wait_for(self._recorder.workspace.close)
        finally:
            self._worker.close()


def _as_coded(entered: Sample, read: Sample) -> Sample:
    """Let a code in the picture name the frond, since the palm entered may merely follow the last."""
    if not read.palm:
        return entered
    estate, frond = read.estate or entered.estate, read.frond or entered.frond
    return replace(entered, estate=estate, block=read.block, row=read.row, palm=read.palm, frond=frond)


def frond_key(sample: Sample) -> tuple[str, ...]:
    """Return what the records of one frond share, however their names are spelt."""
    names = (sample.estate, sample.block, sample.row, sample.palm, sample.frond)
    return (sample.date, *map(name_key, names))
