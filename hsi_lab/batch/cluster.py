"""Scoring on the workers of a Dask cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager

from hsi_lab.base.cluster import connected
from hsi_lab.batch.job import Job, Outcome, Task


@contextmanager
def on_cluster(
    address: str, job: Job
) -> Iterator[Callable[[Iterable[Sequence[Task]]], Generator[list[Outcome], None, None]]]:
    """Scoring: the workers are sent the model and the references, and read the shots."""
    with connected(address, job.for_other_machines().score) as cluster:
        yield cluster.in_order
