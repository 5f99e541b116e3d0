"""Run one function on many items with the workers of a Dask cluster, for scoring and experiments."""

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
    """Send the function to every worker, also to one that joins or restarts later."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.packed = cloudpickle.dumps(work)

    def setup(self, worker: Any) -> None:
        self.work = cloudpickle.loads(self.packed)


class Cluster:
    """A connection to Dask workers that all hold the same function. `connected` makes one."""

    def __init__(self, address: str, client: Any) -> None:
        self._address = address
        self._client = client
        self.plugin_name = f"hsi-lab-{client.id}"

    @property
    def workers(self) -> int:
        """The number of workers connected now, and at least 1."""
        with _reporting_failures(self._address):
            return max(len(self._client.nthreads()), 1)

    def in_order(self, items: Iterable[Any]) -> Generator[Any, None, None]:
        """Yield each item's result in order, keeping every worker's threads busy. It suits short items."""
        with _reporting_failures(self._address):
            yield from in_order(self._submit, items, 4 * max(sum(self._client.nthreads().values()), 1))

    def as_finished(self, items: Iterable[Item]) -> Iterator[tuple[Item, Any]]:
        """Yield each item with its result as it finishes, one to a worker at a time. It suits long items."""
        waiting = iter(items)
        running: dict[Any, Item] = {}
        with _reporting_failures(self._address):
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
        return self._client.submit(partial(_run_on_worker, self.plugin_name, item), pure=False)


@contextmanager
def connected(address: str, work: Callable[[Any], Any]) -> Iterator[Cluster]:
    """Connect to a Dask scheduler for a ``with`` block, and send its workers the function to run.

    Parameters
    ----------
    address
        The scheduler's, such as ``tcp://host:8786``.
    work
        Called on each item. It is pickled once, with all that it refers to, such as a model.

    Raises
    ------
    HsiLabError
        If no worker answers in time, or one has another version of hsi-lab.
    """
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with _reporting_failures(address):
        client: Any = distributed.Client(address, timeout=_TIMEOUT_S, set_as_default=False)
    cluster = Cluster(address, client)
    with client:
        with _reporting_failures(address):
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
def _reporting_failures(address: str) -> Iterator[None]:
    """Turn any failure of Dask into an `HsiLabError` that names the scheduler."""
    try:
        yield
    except HsiLabError:
        raise
    except Exception as error:  # Dask's errors share no base class
        raise HsiLabError(f"The cluster at {address} failed ({str(error)[:200]}). {_REMEDY}") from error


def _run_on_worker(plugin_name: str, item: Any) -> Any:
    plugin: Any = distributed.get_worker().plugins[plugin_name]
    return plugin.work(item)


def _version() -> str:
    return __version__
