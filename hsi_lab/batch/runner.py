"""One pass over some shots: decide what needs scoring, have it scored, and record it in order."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeAlias

from acquisition.errors import HsiLabError, writing
from acquisition.extras import require_extra
from acquisition.files import replacing
from acquisition.scan import ShotFiles
from classifiers.model import Model
from classifiers.runtime import Network
from hsi_lab.base.parallel import Progress, core_count, in_parallel
from hsi_lab.base.paths import AnyPath
from hsi_lab.batch.job import Job, Outcome, Task
from hsi_lab.pipeline.classify import ModelChoice
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import Reader
from hsi_lab.pipeline.reload import revisit
from hsi_lab.pipeline.results import Failure, ScoredShot
from hsi_lab.workspace.files import KnownShot
from hsi_lab.workspace.workspace import Workspace

Scorer: TypeAlias = Callable[[Iterable[Sequence[Task]]], Generator[list[Outcome], None, None]]

_EARLIER_OPTION = "earlier option"
_SHOTS_PER_BATCH = 3
_COMMIT_EVERY_S = 1.0  # a commit waits for the disk, which takes longer than scoring a shot


@dataclass
class ScoreRun:
    """What one call of `score` did. The workspace's tables also hold its earlier runs.

    Attributes
    ----------
    scored, unchanged
        How many files were scored, and how many had a result that still held.
    copies
        How many files held the same shot as another of this run, and are counted once.
    notes
        Anything else that the user should know.
    """

    workspace: Path
    scored: int = 0
    unchanged: int = 0
    copies: int = 0
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    shot_ids: list[int] = field(default_factory=list, repr=False)

    @cached_property
    def shots(self) -> list[ScoredShot]:
        """The run's shots with their corrections, unchanged ones included."""
        return list(self.iter_shots())

    def iter_shots(self) -> Iterator[ScoredShot]:
        """`shots` one at a time, for a run too large to hold."""
        with Workspace(self.workspace) as workspace:
            yield from (shot for shot in workspace.shots.by_id(self.shot_ids) if shot.counted)


def new_job(
    workspace: Workspace, model: AnyPath | Model | None, settings: Settings, *, pictures: bool
) -> Job:
    named = None if model is None else workspace.models.load(model)
    models = ModelChoice(named, None if named else workspace.models.current())
    # A damaged model is one error now, not one for each shot.
    if isinstance(chosen := models.named or models.current, Network):
        chosen.check()
    return Job(Reader(settings, workspace.calibrations.all()), models, pictures)


@contextmanager
def open_runner(
    folder: AnyPath, model: AnyPath | Model | None, settings: Settings, pictures: bool, scheduler: str | None
) -> Iterator["Runner"]:
    with ExitStack() as stack:
        workspace = stack.enter_context(Workspace(folder, create=True))
        job = new_job(workspace, model, settings, pictures=pictures)
        scorer: Scorer = partial(_on_threads, job)
        if scheduler is not None:
            require_extra("cluster", "--scheduler")
            from hsi_lab.batch.cluster import on_cluster

            scorer = stack.enter_context(on_cluster(scheduler, job))
        yield Runner(workspace, job, scorer)


@dataclass(frozen=True)
class Runner:
    """A run's only writer. It commits shots in order, so a rerun ends as an unbroken run would."""

    workspace: Workspace
    job: Job
    scorer: Scorer

    def run(
        self,
        shots: Sequence[ShotFiles],
        progress: Progress,
        *,
        force: bool = False,
        may_be_unfinished: Callable[[ShotFiles], bool] = lambda _files: False,
    ) -> ScoreRun:
        """Score what is new or changed. A failure that `may_be_unfinished` accepts is not recorded."""
        run = ScoreRun(self.workspace.folder)
        ids: dict[str, int | None] = {}
        tasks = []
        for done, files in enumerate(shots):
            progress("Looking for changes", done, len(shots))
            signature = files.signature()
            known = self.workspace.files.unchanged(files, signature)
            is_done = (
                known and not force and self._is_current(known) and not self._lacks_picture(files, known)
            )
            ids[files.path] = known.id if known and is_done else None
            if not is_done:
                tasks.append(_task(files, signature, known))
        run.unchanged = len(shots) - len(tasks)

        pending: list[Outcome] = []
        committed_s = time.monotonic()

        def commit() -> None:
            outcomes, pending[:] = list(pending), []
            with self.workspace.database.transaction():
                for outcome in outcomes:
                    ids[outcome.task.files.path] = self._record(outcome, run, force)
            for outcome in outcomes:
                self._update_picture(outcome, ids[outcome.task.files.path], run)

        try:
            with closing(self.scorer(_batches(tasks))) as batches:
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
        return run

    def is_outdated(self) -> bool:
        """Whether the workspace's calibrations or current model have changed since the job was made."""
        models, workspace = self.job.models, self.workspace
        current = None if models.named else workspace.models.current()
        return workspace.calibrations.all() != self.job.reader.calibrations or (current and current.card) != (
            models.current and models.current.card
        )

    def _is_current(self, known: KnownShot) -> bool:
        return known.job == self.job.digest(known.setup, simulated=known.simulated, photo=known.photo)

    def _lacks_picture(self, files: ShotFiles, known: KnownShot) -> bool:
        return self.job.pictures and not self.workspace.picture_path(files.path, known.fingerprint).exists()

    def _as_first_seen(self, outcome: Outcome) -> Outcome:
        """Only its content shows a moved or touched file to be a known shot, whose time and scale hold."""
        task, result = outcome.task, outcome.result
        known = self.workspace.files.known(result.fingerprint) if result and task.time is None else None
        if result is None or known is None:
            return outcome
        again = _task(task.files, task.signature, known)
        setup = replace(result.setup, time=known.setup.time)
        digests = {
            self.job.digest(each, simulated=result.simulated, photo=result.is_photo)
            for each in (setup, result.setup)
        }
        if len(digests) > 1 or (result.scale is None and again.earlier_scale is not None):
            return self.job.score([again])[0]
        return replace(outcome, result=replace(result, setup=setup))

    def _record(self, outcome: Outcome, run: ScoreRun, force: bool) -> int | None:
        files, task, result = self.workspace.files, outcome.task, outcome.result
        shot_here = files.shot_at(task.files.path)
        if result is None:
            files.record_failure(task.files, task.signature, outcome.failure)
            kept = " Its earlier result is kept." if shot_here is not None else ""
            run.failures.append(Failure(Path(task.files.path), outcome.failure + kept))
            return None
        known = files.known(result.fingerprint)
        is_a_copy = known and files.listed_path(known.id) not in (None, Path(task.files.path))
        if known and is_a_copy and not force and self._is_current(known):
            shot_id = known.id
        else:
            shot_id = files.record_result(
                result, self.job.digest(result.setup, simulated=result.simulated, photo=result.is_photo)
            )
        files.record_file(task.files, task.signature, shot_id)
        if shot_here not in (None, shot_id) and files.listed_path(shot_here) is None:
            run.notes.append(
                f"{task.files.path} now holds another shot. The earlier one has left the tables; "
                "it returns, with its details and corrections, if its own file is scored elsewhere."
            )
        run.scored += 1
        return shot_id

    def _update_picture(self, outcome: Outcome, shot_id: int | None, run: ScoreRun) -> None:
        """Corrections go by a picture's numbers, so an outdated picture must not stay."""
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


def _task(files: ShotFiles, signature: str, known: KnownShot | None) -> Task:
    if known is None:
        return Task(files, signature)
    was_given = known.scale is not None and known.scale.source in ("option", _EARLIER_OPTION)
    return Task(
        files,
        signature,
        known.setup.time,
        replace(known.scale, source=_EARLIER_OPTION) if known.scale and was_given else None,
    )


def _on_threads(job: Job, batches: Iterable[Sequence[Task]]) -> Generator[list[Outcome], None, None]:
    """Shot by shot, which keeps each one's data in the cache."""
    return in_parallel(job.score, ([task] for batch in batches for task in batch))


def _batches(tasks: Sequence[Task]) -> Iterator[Sequence[Task]]:
    """For a cluster, where each batch costs a round trip. Single shots while there are few."""
    size = _SHOTS_PER_BATCH if len(tasks) >= 4 * _SHOTS_PER_BATCH * core_count() else 1
    return (tasks[start : start + size] for start in range(0, len(tasks), size))
