"""All that the station writes. It runs on one worker thread, which owns its connection."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from acquisition.cameras.protocol import CameraFrame
from acquisition.errors import HsiLabError
from acquisition.files import flush_to_disk
from acquisition.formats.writing import files_written, write_cube, write_with_pan
from acquisition.scan import ShotFiles, find_shots
from calibration.quality import sharpness
from classifiers.model import Model
from hsi_lab.base.parallel import no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.batch.runner import Runner, new_job
from hsi_lab.pipeline.frame import read_frame
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reload import reopen
from hsi_lab.pipeline.results import Sample, ScoredShot
from hsi_lab.station.scene import Look, Scene, drawn, open_frame
from hsi_lab.workspace.workspace import Workspace

CAPTURES_FOLDER = "captures"
CALIBRATION_FILES = "calibration files"
"""Remembered, so that those in a followed folder are not taken for trays at the next start."""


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
        self._runner = Runner(self.workspace, self.job)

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

    def still_arriving(self, frame: CameraFrame) -> str:
        """Why a shot from other software cannot be read yet; empty once it can, or it is too late."""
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
        shots, is_new = self.workspace.shots, False
        with self.workspace.database.transaction():
            last_id = shots.last_id()
            run = self._runner.run([files], no_progress)
            for shot in list(shots.by_id(run.shot_ids)):
                is_free = shot.sample == Sample() or not shot.counted
                is_new = run.shot_ids[0] > last_id or (is_free and sample is not None)
                if is_new and retake_of is not None and shot.fingerprint != retake_of.fingerprint:
                    shots.retake(retake_of, shot)
                elif is_new and sample is not None:
                    shots.restore(shot)
                    shots.describe([shot], **asdict(sample))
        if run.failures:
            raise HsiLabError(run.failures[0].message)
        return next(shots.by_id(run.shot_ids)), is_new

    def remember(self, name: str, value: Any) -> None:
        """In the database, so that it survives a crash as the records do."""
        if self.recall(name) != value:
            self.workspace.database.set(f"station {name}", value)

    def recall(self, name: str) -> Any:
        return self.workspace.database.setting(f"station {name}")

    def open_file(self, path: Path) -> ScoredShot:
        shots = find_shots([path])
        if not shots:
            raise HsiLabError(f"{path} holds no shot. Open a cube or a photo.")
        return self.record(shots[0])[0]

    def note_movement(self, shot: ScoredShot, larvae: Sequence[int]) -> ScoredShot:
        """Never against a person's mark, nor for a larva that a person has since removed."""
        shot = self.workspace.shots[shot]
        unassessed = [each.number for each in shot.larvae if each.number in larvae and not each.state]
        return self.workspace.corrections.note_movement(shot, unassessed) if unassessed else shot

    def scene_of(self, shot: ScoredShot, look: Look) -> Scene:
        """A stored shot as drawn. If its file has gone, its outlines are shown alone."""
        scene = Scene(shot=shot)
        try:
            processor, frame = reopen(shot, self.workspace.calibrations.all(withdrawn=True))
            return drawn(
                replace(scene, processor=processor, sharpness=sharpness(frame.planes[-1])), look, frame
            )
        except HsiLabError as error:
            return replace(scene, problem=str(error))
