"""Read labelled shots in parallel, for training, evaluation and band studies alike."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from acquisition.errors import BlankError, HsiLabError
from hsi_lab.base.parallel import Progress, in_parallel
from hsi_lab.learning.sources import LabelledShot, LabelledSource
from hsi_lab.pipeline.results import Failure


class ShotExtract(Protocol):
    """What is taken from one shot, such as its crops or its spectra."""

    @property
    def fingerprint(self) -> str: ...

    @property
    def labels(self) -> list[str]: ...


Extract = TypeVar("Extract", bound=ShotExtract)


@dataclass
class ExtractedShots(Generic[Extract]):
    """The outcome of reading every shot of a source."""

    distinct: dict[Path, Extract] = field(default_factory=dict)
    """The first file of each shot, whether or not it shows a specimen."""
    copies: list[Extract] = field(default_factory=list)
    """Later files of the same shots. They are left out, since one could cross a split."""
    failures: list[Failure] = field(default_factory=list)
    blank: list[Path] = field(default_factory=list)
    """Those of the failures that hold no picture at all."""

    @property
    def used(self) -> dict[Path, Extract]:
        """The distinct shots that show a labelled specimen."""
        return {path: extract for path, extract in self.distinct.items() if extract.labels}


def read_labelled_shots(
    source: LabelledSource,
    extract: Callable[[LabelledShot], Extract],
    progress: Progress,
    task: str,
    check: Callable[[Path, Extract], None] | None = None,
) -> ExtractedShots[Extract]:
    """Apply `extract` to each shot of a source, and sort out failures and copies.

    Parameters
    ----------
    extract
        Runs on several threads. An `HsiLabError` from it makes that shot a failure, and the rest go on.
    task
        The name under which `progress` is told.
    check
        Sees each distinct shot in order, and may raise to stop the whole reading.

    Raises
    ------
    HsiLabError
        If one shot has two sets of labels, or no shot shows a specimen.
    """

    def attempt(shot: LabelledShot) -> Extract | HsiLabError:
        try:
            return extract(shot)
        except HsiLabError as error:
            return error.with_traceback(None)  # whose frames would keep the cube in memory

    shots: ExtractedShots[Extract] = ExtractedShots()
    first_paths: dict[str, Path] = {}
    with closing(in_parallel(attempt, source.shots)) as outcomes:
        for done, (shot, outcome) in enumerate(zip(source.shots, outcomes, strict=True), start=1):
            progress(task, done, len(source.shots))
            if isinstance(outcome, HsiLabError):
                shots.failures.append(Failure(shot.path, str(outcome)))
                if isinstance(outcome, BlankError):
                    shots.blank.append(shot.path)
            elif (first := first_paths.get(outcome.fingerprint)) is None:
                if check is not None:
                    check(shot.path, outcome)
                first_paths[outcome.fingerprint] = shot.path
                shots.distinct[shot.path] = outcome
            elif shots.distinct[first].labels == outcome.labels:
                shots.copies.append(outcome)
            else:
                raise HsiLabError(f"{first} and {shot.path} are one shot in two classes. Remove one.")
    if shots.used:
        return shots
    if shots.failures:
        raise HsiLabError(shots.failures[0].message)
    raise HsiLabError(f"{source.root} shows no whole larvae. Add trays.")
