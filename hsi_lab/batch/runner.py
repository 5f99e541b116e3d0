"""One pass over some shots: decide what needs scoring, have it scored, and record it in order."""

import os
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from acquisition.cube import Cube
from acquisition.errors import HsiLabError, writing
from acquisition.extras import require_extra
from acquisition.files import replacing
from acquisition.scan import ShotFiles
from calibration.stored import Setup
from classifiers.finder.network import Finder
from classifiers.model import Model
from classifiers.runtime import Network
from hsi_lab.base.error_log import log_error, report_request
from hsi_lab.base.parallel import Progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.base.wording import counted
from hsi_lab.batch import reruns
from hsi_lab.batch.job import Job, Outcome, Task
from hsi_lab.batch.local import score_locally
from hsi_lab.batch.sample_details import DetailOptions
from hsi_lab.batch.score_run import ScoreRun
from hsi_lab.estate.details import DetailSources
from hsi_lab.pipeline.classify import ModelChoice
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import Reader
from hsi_lab.pipeline.reload import revisit
from hsi_lab.pipeline.results import Failure, ScoredShot
from hsi_lab.workspace.files import KnownShot
from hsi_lab.workspace.thumbnails import Original
from hsi_lab.workspace.workspace import Workspace

Scorer: TypeAlias = Callable[[Job, Sequence[Task]], Generator[list[Outcome], None, None]]
"""Yields the outcomes of a job's tasks in order, a few at a time."""

_NAMES_IN_A_NOTE = 3
_COMMIT_EVERY_S = 1.0  # a commit waits for the disk, which takes longer than scoring a shot


def new_job(
    workspace: Workspace,
    model: AnyPath | Model | None,
    settings: Settings,
    *,
    pictures: bool,
    details: DetailSources | None = None,
    finder: AnyPath | Finder | None = None,
) -> Job:
    """Return the job of scoring with a workspace's present species, models, finder and calibrations."""
    named = None if model is None else workspace.models.load(model)
    current = None if named else workspace.models.current()
    models = ModelChoice(named, current, species=workspace.species, finder=workspace.finders.load(finder))
    # A damaged model is one error now, not one for each shot.
    if isinstance(chosen := models.named or models.current, Network):
        chosen.check()
    return Job(
        Reader(settings, workspace.calibrations.all()),
        models,
        pictures,
        details or DetailOptions().sources(workspace, []),
    )


@contextmanager
def open_runner(workspace: Workspace, job: Job, scheduler: str | None) -> Iterator["Runner"]:
    """Yield a runner that scores on this machine's cores, or on a Dask scheduler's workers."""
    if scheduler is None:
        yield Runner(workspace, job)
        return
    require_extra("cluster", "--scheduler")
    from hsi_lab.batch.cluster import on_cluster

    with on_cluster(scheduler, job) as scorer:
        yield Runner(workspace, job, scorer)


@dataclass(frozen=True)
class Runner:
    """A run's only writer. It commits shots in order, so a rerun ends as an unbroken run would."""

    workspace: Workspace
    job: Job
    scorer: Scorer = score_locally

    def run(
        self,
        shots: Sequence[ShotFiles],
        progress: Progress,
        *,
        force: bool = False,
        may_be_unfinished: Callable[[ShotFiles], bool] = lambda _files: False,
        cubes: Mapping[str, Cube] | None = None,
    ) -> ScoreRun:
        """Score what is new or changed, and record it.

        Parameters
        ----------
        force
            Also score the shots whose result still holds.
        may_be_unfinished
            Accepts those failures that are not to be recorded yet.
        cubes
            By path, what to score in place of some of the files.
        """
        workspace = self.workspace
        run = ScoreRun(None if workspace.is_in_memory else workspace.folder)
        ids: dict[str, int | None] = {}
        tasks = []
        for done, files in enumerate(shots):
            progress("Looking for changes", done, len(shots))
            signature = files.signature()
            known = workspace.files.unchanged(files, signature)
            cube = cubes.get(files.path) if cubes else None
            if known and not force and cube is None and self._needs_nothing(files, known):
                ids[files.path] = known.id
            else:
                ids[files.path] = None
                tasks.append(replace(reruns.task_for(self.job, files, signature, known), cube=cube))
        run.unchanged = len(shots) - len(tasks)

        pending: list[Outcome] = []
        displaced: dict[int, str] = {}
        unscaled: list[Setup] = []
        committed_s = time.monotonic()

        def commit() -> None:
            outcomes = pending.copy()
            pending.clear()
            with workspace.database.transaction():
                workspace.finders.record(self.job.models.finder)
                for outcome in outcomes:
                    path = outcome.task.files.path
                    earlier = workspace.files.shot_at(path)
                    if outcome.result is None:
                        run.failures.append(self._record_failure(outcome, has_result=earlier is not None))
                        continue
                    ids[path] = self._record(outcome, outcome.result, force)
                    run.scored += 1
                    if outcome.result.scale is None:
                        unscaled.append(outcome.result.setup)
                    if earlier is not None and earlier != ids[path]:
                        displaced[earlier] = path
            for outcome in outcomes:
                self._update_picture(outcome, ids[outcome.task.files.path], run)

        try:
            with closing(self.scorer(self.job, tasks)) as batches:
                for done, outcome in enumerate((outcome for batch in batches for outcome in batch), start=1):
                    progress("Scoring", done, len(tasks))
                    if outcome.result is not None or not may_be_unfinished(outcome.task.files):
                        pending.append(self._as_first_seen(outcome))
                    if time.monotonic() - committed_s > _COMMIT_EVERY_S:
                        commit()
                        committed_s = time.monotonic()
        finally:
            if pending:
                commit()
        found = [shot_id for shot_id in ids.values() if shot_id is not None]
        run.shot_ids = list(dict.fromkeys(found))
        run.copies = len(found) - len(run.shot_ids)
        run.notes += self._notes_on_overwritten(displaced) + self._notes_on_rigs(unscaled)
        return run

    def is_outdated(self) -> bool:
        """Tell whether the workspace's calibrations, species or current model have changed since the job."""
        models, workspace = self.job.models, self.workspace
        current = None if models.named else workspace.models.current()
        return (
            workspace.calibrations.all() != self.job.reader.calibrations
            or workspace.species != models.species
            or (current and current.card) != (models.current and models.current.card)
        )

    def _needs_nothing(self, files: ShotFiles, known: KnownShot) -> bool:
        if not reruns.is_current(self.job, known, files.path):
            return False
        return not self.job.pictures or self.workspace.picture_path(files.path, known.fingerprint).exists()

    def _as_first_seen(self, outcome: Outcome) -> Outcome:
        """Only its content shows a moved or touched file to be a known shot, whose time and options hold."""
        if outcome.result is None or outcome.task.first_setup is not None:
            return outcome
        known = self.workspace.files.known(outcome.result.fingerprint)
        return outcome if known is None else self._as_known(outcome, outcome.result, known)

    def _as_known(self, outcome: Outcome, result: ScoredShot, known: KnownShot) -> Outcome:
        """Return the outcome that the files would have had, had they been known as this shot."""
        task = outcome.task
        again = replace(reruns.task_for(self.job, task.files, task.signature, known), cube=task.cube)
        first = again.first_setup or known.setup
        as_first = replace(result, setup=replace(result.setup, time=first.time, path=first.path))
        lacks_scale = result.scale is None and again.earlier_scale is not None
        lacks_region = self.job.reader.settings.region is None and again.earlier_region is not None
        if lacks_scale or lacks_region or self._digest(as_first) != self._digest(result):
            return self.job.score([again])[0]
        return replace(outcome, result=as_first)

    def _digest(self, result: ScoredShot) -> str:
        return self.job.digest(result.setup, simulated=result.simulated, photo=result.is_photo)

    def _record(self, outcome: Outcome, result: ScoredShot, force: bool) -> int:
        files, task = self.workspace.files, outcome.task
        known = files.known(result.fingerprint)
        shot_id = None
        if known is not None:
            is_current = (
                not force and task.cube is None and reruns.is_current(self.job, known, task.files.path)
            )
            if is_current and self._is_listed_elsewhere(known.id, task):
                shot_id = known.id
        elif outcome.thumbnail and (
            original := self.workspace.thumbnails.original_of(result, outcome.thumbnail)
        ):
            if original.is_better and self._is_listed_elsewhere(original.shot_id, task):
                shot_id = original.shot_id
                outcome.picture = None
            else:
                result = self._take_over(original, outcome, result)
        if shot_id is None:
            shot_id = files.record_result(result, self._digest(result))
            if outcome.thumbnail is not None:
                self.workspace.thumbnails.record(shot_id, outcome.thumbnail)
        elif outcome.result is not None and not files.has_read_details(shot_id):
            files.record_details(shot_id, outcome.result)
        files.record_file(task.files, task.signature, shot_id, result.fingerprint)
        return shot_id

    def _is_listed_elsewhere(self, shot_id: int, task: Task) -> bool:
        return self.workspace.files.listed_path(shot_id) not in (None, Path(task.files.path))

    def _take_over(self, original: Original, outcome: Outcome, result: ScoredShot) -> ScoredShot:
        """Let a turned or better copy of a photo stand for its shot, and return the result to record."""
        workspace = self.workspace
        known = workspace.files.known_by_id(original.shot_id)
        assert known is not None
        again = self._as_known(outcome, result, reruns.transformed(known, original.transform))
        outcome.picture = again.picture
        if listed := workspace.files.listed_path(known.id):
            with writing(listed):
                workspace.picture_path(listed, known.fingerprint).unlink(missing_ok=True)
        workspace.corrections.transform(known.id, original.transform)
        workspace.files.replace_picture(known.id, result.fingerprint)
        return again.result or result

    def _record_failure(self, outcome: Outcome, *, has_result: bool) -> Failure:
        task, message = outcome.task, outcome.failure
        if outcome.traceback:
            message += f" {report_request(log_error(self.workspace.folder, outcome.traceback))}"
        self.workspace.files.record_failure(task.files, task.signature, message)
        return Failure(
            Path(task.files.path), f"{message} Its earlier result is kept." if has_result else message
        )

    def _notes_on_overwritten(self, displaced: Mapping[int, str]) -> list[str]:
        """Say what became of the shots whose files now hold others, and that lie nowhere else."""
        files = self.workspace.files
        gone = [shot_id for shot_id in displaced if files.listed_path(shot_id) is None]
        fates = {
            True: "What was there before stays in the tables and the census, marked 'overwritten'.",
            False: "What was there before had no details or corrections, and has left the tables.",
        }
        notes = []
        for is_kept, fate in fates.items():
            if paths := [displaced[shot_id] for shot_id in gone if files.is_listed(shot_id) == is_kept]:
                more = f" and {len(paths) - _NAMES_IN_A_NOTE:,} more" if len(paths) > _NAMES_IN_A_NOTE else ""
                notes.append(f"A new shot has replaced {', '.join(paths[:_NAMES_IN_A_NOTE])}{more}. {fate}")
        return notes

    def _notes_on_rigs(self, unscaled: Sequence[Setup]) -> list[str]:
        """Say how to let a stored scale serve the shots that it would fit, if only their rig were known."""
        for scale in reversed(self.job.reader.calibrations):
            if scale.kind == "scale" and (fitting := list(filter(scale.fits, unscaled))):
                name = scale.rig or "NAME"
                folder = os.path.dirname(fitting[0].path)
                return [
                    f"Stored scale {scale.number} was not used for {counted(len(fitting), 'shot')}, "
                    "since nothing shows that the same fixed rig took them. If it did, say so once: "
                    f'hsi-lab calibrate rig "{name}" "{folder}" --scale {scale.number}'
                ]
        return []

    def _update_picture(self, outcome: Outcome, shot_id: int | None, run: ScoreRun) -> None:
        """Write a shot's picture, or delete an outdated one, since corrections go by its numbers."""
        workspace, picture = self.workspace, outcome.picture
        if outcome.result is None or shot_id is None:
            return
        path = workspace.picture_path(outcome.task.files.path, outcome.result.fingerprint)
        try:
            if picture is None:
                with writing(path):
                    path.unlink(missing_ok=True)
                return
            if workspace.corrections.exist_for(shot_id):
                from hsi_lab.pipeline.overlay import backdrop_of, draw_picture

                shot = next(workspace.shots.by_id([shot_id]))
                picture = draw_picture(backdrop_of(revisit(shot, self.job.reader.calibrations)), shot)
            with replacing(path) as staged:
                staged.write_bytes(picture)
        except HsiLabError as error:
            run.notes.append(str(error))
