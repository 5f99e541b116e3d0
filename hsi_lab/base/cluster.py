"""Scoring and experiments on the workers of a Dask cluster."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any

import cloudpickle
import distributed

from acquisition.errors import HsiLabError
from hsi_lab.base.parallel import Item, in_order
from hsi_lab.base.version import __version__

_TIMEOUT_S = 15
_REMEDY = "Start 'dask scheduler' and 'dask worker ADDRESS' with this version of hsi-lab, and run again."


class _WorkPlugin(distributed.WorkerPlugin):  # type: ignore[misc]
    """Gives the work to every worker, also to one that joins or restarts later."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.packed = cloudpickle.dumps(work)

    def setup(self, worker: Any) -> None:
        self.work = cloudpickle.loads(self.packed)


class Cluster:
    """Workers that all hold the same function."""

    def __init__(self, address: str, client: Any) -> None:
        self._address, self._client, self.plugin_name = address, client, f"hsi-lab-{client.id}"

    @property
    def workers(self) -> int:
        with _explained(self._address):
            return max(len(self._client.nthreads()), 1)

    def in_order(self, items: Iterable[Any]) -> Generator[Any, None, None]:
        """For many short items: every thread of every worker is kept busy."""
        with _explained(self._address):
            yield from in_order(self._submit, items, 4 * max(sum(self._client.nthreads().values()), 1))

    def as_finished(self, items: Iterable[Item]) -> Iterator[tuple[Item, Any]]:
        """For long items: a worker has one at a time, and no result waits for another."""
        waiting, running = iter(items), dict[Any, Item]()
        with _explained(self._address):
            finished = distributed.as_completed(loop=self._client.loop)
            while True:
                for item in islice(waiting, max(self.workers - len(running), 0)):
                    future = self._submit(item)
                    running[future] = item
                    finished.add(future)
                if not running:
                    return
                future = next(finished)
                yield running.pop(future), future.result()

    def _submit(self, item: Any) -> Any:
        return self._client.submit(partial(_work, self.plugin_name, item), pure=False)


@contextmanager
def connected(address: str, work: Callable[[Any], Any]) -> Iterator[Cluster]:
    """Connect to a scheduler, and send its workers `work` with all that it holds."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with _explained(address):
        client: Any = distributed.Client(address, timeout=_TIMEOUT_S, set_as_default=False)
    cluster = Cluster(address, client)
    with client:
        with _explained(address):
            client.wait_for_workers(1, timeout=_TIMEOUT_S)
            if set(client.run(_version).values()) != {__version__}:
                raise HsiLabError(f"A worker of {address} has another version of hsi-lab. {_REMEDY}")
            client.register_plugin(_WorkPlugin(work), name=cluster.plugin_name)
        try:
            yield cluster
        finally:
            with suppress(Exception):  # the cluster may be gone
                client.unregister_worker_plugin(cluster.plugin_name)


@contextmanager
def _explained(address: str) -> Iterator[None]:
    try:
        yield
    except HsiLabError:
        raise
    except Exception as error:  # Dask's errors share no base class
        raise HsiLabError(f"The cluster at {address} failed ({str(error)[:200]}). {_REMEDY}") from error


def _work(plugin_name: str, item: Any) -> Any:
    plugin: Any = distributed.get_worker().plugins[plugin_name]
    return plugin.work(item)


def _version() -> str:
    return __version__
