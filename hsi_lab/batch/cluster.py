"""Scoring on the workers of a Dask cluster."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager

from hsi_lab.base.cluster import connected
from hsi_lab.batch.job import Job, Outcome, Task, in_batches


@contextmanager
def on_cluster(
    address: str, job: Job
) -> Iterator[Callable[[Job, Sequence[Task]], Generator[list[Outcome], None, None]]]:
    """Yield a scorer whose workers are sent the model, the finder and the references, and read the shots."""
    with connected(address, job.for_other_machines().score) as cluster:

        def score(_job: Job, tasks: Sequence[Task]) -> Generator[list[Outcome], None, None]:
            return cluster.in_order(in_batches(tasks, cluster.workers))

        yield score
