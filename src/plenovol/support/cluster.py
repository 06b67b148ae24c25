"""Independent tasks, run here or on a Dask cluster."""

import logging
import re
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from plenovol.errors import InputError, missing_extra
from plenovol.support.resources import Item, Result

_CONNECT_SECONDS = 10
_WORKER_CHECK_SECONDS = 10
_TASKS_PER_WORKER = 4  # under way at once, which bounds the results that wait in memory
_ONE_AT_A_TIME = threading.Lock()

MapTasks = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@contextmanager
def workers(scheduler: str | None) -> Generator[MapTasks]:
    """Yield a function like `map` that runs on the Dask cluster at `scheduler`, or with None on this machine.

    A task whose worker dies runs again, so it must be safe to repeat. Each result arrives once, in order.
    """
    if scheduler is None:
        yield map  # one at a time, as a renderer already uses every core
        return
    if not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d{1,5}", scheduler := scheduler.strip().rstrip("/")):
        raise InputError(f"a Dask scheduler's address is like tcp://HOST:8786, not {scheduler!r}")
    try:
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
        from distributed.comm import CommClosedError
    except ImportError:
        raise missing_extra("--scheduler", "cluster") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError):  # the last two: TLS without its certificates
        raise InputError(f"no Dask scheduler answers at {scheduler}") from None
    try:
        with client:
            _check_versions(client)
            yield partial(_map_on_cluster, client)
    except KilledWorker:
        raise InputError("one task killed every worker that tried it: they may need more memory") from None
    except (FutureCancelledError, CommClosedError):
        raise InputError(f"the Dask scheduler at {scheduler} has gone away") from None


def _check_versions(client: Any) -> None:
    """Another version would fail obscurely, or draw slightly different pictures."""
    own = version("plenovol")
    for worker, theirs in client.run(version, "plenovol", on_error="return").items():
        if theirs != own and not isinstance(theirs, OSError):  # one that has just died does not matter
            found = f"plenovol {theirs}" if isinstance(theirs, str) else "no plenovol"
            raise InputError(f"the worker {worker} has {found}: install plenovol {own} there")


def _map_on_cluster(client: Any, work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result]:
    under_way: deque[Any] = deque()
    for item in items:
        under_way.append(client.submit(_run, work, item, pure=False))
        while len(under_way) >= _TASKS_PER_WORKER * max(len(client.nthreads()), 1):
            yield _result(client, under_way.popleft())
    while under_way:
        yield _result(client, under_way.popleft())


def _run(work: Callable[[Item], Result], item: Item) -> Result | InputError:
    """Tasks in one process take turns, as each uses every core and shares what it has loaded with the next."""
    with _ONE_AT_A_TIME:
        try:
            return work(item)
        except InputError as error:
            return error  # if raised, Dask would log it with the task's arguments


def _result(client: Any, future: Any) -> Any:
    while True:
        try:
            future.exception(_WORKER_CHECK_SECONDS)
            break
        except TimeoutError:
            if not client.nthreads():
                logging.getLogger(__name__).warning("waiting for a worker to join the cluster")
                break
    if isinstance(result := future.result(), InputError):
        raise result
    return result
