"""All that the station writes. It runs on one worker thread, which owns its connection."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

from acquisition.cameras.protocol import CameraFrame
from acquisition.errors import HsiLabError
from acquisition.files import flush_to_disk
from acquisition.formats.writing import files_written, write_cube, write_with_pan
from acquisition.scan import ShotFiles, find_shots
from calibration.quality import sharpness
from classifiers.model import Model
from hsi_lab.batch.runner import Runner, new_job
from hsi_lab.parallel import no_progress
from hsi_lab.results import Sample, ScoredShot
from hsi_lab.revisit import reopen
from hsi_lab.settings import AnyPath, Settings
from hsi_lab.station.scene import Look, Scene, drawn
from hsi_lab.workspace import Workspace

CAPTURES_FOLDER = "captures"


class Recorder:
    """A capture is saved first and then scored from its file, exactly as `score` would."""

    def __init__(self, folder: AnyPath, model: AnyPath | Model | None, settings: Settings) -> None:
        self.workspace = Workspace(folder, create=True)
        self._settings = settings
        try:
            self.use(model)
        except BaseException:
            self.workspace.close()
            raise

    def use(self, model: AnyPath | Model | None) -> None:
        """Score with this model, or with None the default; and with the calibrations as they now are."""
        self.job = new_job(self.workspace, model, self._settings, pictures=False)
        self._runner = Runner(
            self.workspace, self.job, lambda batches: (self.job.score(tasks) for tasks in batches)
        )

    def save(self, frame: CameraFrame, folder: Path | None = None) -> ShotFiles:
        """The frame's files, which are whole and on disk when this returns."""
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

    def record(
        self,
        files: ShotFiles,
        sample: Sample | None = None,
        *,
        retake_of: ScoredShot | None = None,
        try_later: Callable[[], bool] | None = None,
    ) -> tuple[ScoredShot | None, bool]:
        """Score and record a shot. Returns it, or None if it is still arriving; and whether it is new."""
        shots = self.workspace.shots
        with self.workspace.database.transaction():
            last_id = shots.last_id()
            run = self._runner.run(
                [files], no_progress, may_be_unfinished=lambda _: bool(try_later and try_later())
            )
            shot = next(shots.by_id(run.shot_ids), None)
            is_new = shot is not None and run.shot_ids[0] > last_id
            if shot is not None and retake_of is not None and shot.fingerprint != retake_of.fingerprint:
                shots.retake(retake_of, shot)
                is_new = True
            # A shot that has its details keeps them: it is not another frond because it is seen again.
            elif shot is not None and sample is not None and shot.sample == Sample():
                shots.describe([shot], **asdict(sample))
                is_new = True
            shot = shot and shots[shot]
        if run.failures:
            raise HsiLabError(run.failures[0].message)
        return shot, is_new

    def open_file(self, path: Path) -> ScoredShot:
        shots = find_shots([path])
        shot = self.record(shots[0])[0] if shots else None
        if shot is None:
            raise HsiLabError(f"{path} holds no shot. Open a cube or a photo.")
        return shot

    def note_movement(self, shot: ScoredShot, larvae: Sequence[int]) -> ScoredShot:
        """Never against a person's mark, nor for a larva that a person has since removed."""
        shot = self.workspace.shots[shot]
        unassessed = [each.number for each in shot.larvae if each.number in larvae and not each.state]
        return self.workspace.corrections.note_movement(shot, unassessed) if unassessed else shot

    def scene_of(self, shot: ScoredShot, look: Look) -> Scene:
        """A stored shot as drawn. If its file has gone, its outlines are shown alone."""
        scene = Scene(shot=shot)
        try:
            developer, frame = reopen(shot, self.workspace.calibrations.all(withdrawn=True))
            return drawn(replace(scene, developer=developer, sharpness=sharpness(frame.planes[-1])), look)
        except HsiLabError as error:
            return replace(scene, problem=str(error))
