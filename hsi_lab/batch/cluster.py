"""Scoring on the workers of a Dask cluster."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import cloudpickle
import distributed

from acquisition.errors import HsiLabError
from hsi_lab.batch.job import Job, Outcome, Task
from hsi_lab.parallel import in_order
from hsi_lab.version import __version__

_TIMEOUT_S = 15
_REMEDY = "Start 'dask scheduler' and 'dask worker ADDRESS' with this version of hsi-lab, and run again."


class _JobPlugin(distributed.WorkerPlugin):  # type: ignore[misc]
    """Gives the job to every worker, also to one that joins or restarts later."""

    def __init__(self, job: Job) -> None:
        self.packed = cloudpickle.dumps(job.for_other_machines())

    def setup(self, worker: Any) -> None:
        self.job: Job = cloudpickle.loads(self.packed)


@contextmanager
def on_cluster(
    address: str, job: Job
) -> Iterator[Callable[[Iterable[Sequence[Task]]], Generator[list[Outcome], None, None]]]:
    """Connect to a scheduler. Its workers are sent the model and the references, and read the shots."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with _explained(address):
        client: Any = distributed.Client(address, timeout=_TIMEOUT_S, set_as_default=False)
    name = f"hsi-lab-{client.id}"

    def score(batches: Iterable[Sequence[Task]]) -> Generator[list[Outcome], None, None]:
        with _explained(address):
            ahead = 4 * max(sum(client.nthreads().values()), 1)
            yield from in_order(
                lambda tasks: client.submit(partial(_score, name, tasks), pure=False), batches, ahead
            )

    with client:
        with _explained(address):
            client.wait_for_workers(1, timeout=_TIMEOUT_S)
            if set(client.run(_version).values()) != {__version__}:
                raise HsiLabError(f"A worker of {address} has another version of hsi-lab. {_REMEDY}")
            client.register_plugin(_JobPlugin(job), name=name)
        try:
            yield score
        finally:
            with suppress(Exception):  # the cluster may be gone
                client.unregister_worker_plugin(name)


@contextmanager
def _explained(address: str) -> Iterator[None]:
    try:
        yield
    except HsiLabError:
        raise
    except Exception as error:  # Dask's errors share no base class
        raise HsiLabError(f"The cluster at {address} failed ({str(error)[:200]}). {_REMEDY}") from error


def _score(plugin_name: str, tasks: Sequence[Task]) -> list[Outcome]:
    plugin: Any = distributed.get_worker().plugins[plugin_name]
    outcomes: list[Outcome] = plugin.job.score(tasks)
    return outcomes


def _version() -> str:
    return __version__
