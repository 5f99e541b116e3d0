"""Scoring on the workers of a Dask cluster."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager

from hsi_lab.base.cluster import connected
from hsi_lab.batch.job import Job, Outcome, Task

_SHOTS_PER_BATCH = 3
_LEAST_BATCHES_PER_WORKER = 4


@contextmanager
def on_cluster(
    address: str, job: Job
) -> Iterator[Callable[[Job, Sequence[Task]], Generator[list[Outcome], None, None]]]:
    """Yield a scorer whose workers are sent the model, the finder and the references, and read the shots."""
    with connected(address, job.for_other_machines().score) as cluster:

        def score(_job: Job, tasks: Sequence[Task]) -> Generator[list[Outcome], None, None]:
            # Each batch costs a round trip, but with few shots large batches would leave workers idle.
            is_long = len(tasks) >= _LEAST_BATCHES_PER_WORKER * _SHOTS_PER_BATCH * cluster.workers
            size = _SHOTS_PER_BATCH if is_long else 1
            return cluster.in_order(tasks[start : start + size] for start in range(0, len(tasks), size))

        yield score
