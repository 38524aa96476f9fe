"""Threads or processes over items. numpy releases the interpreter lock, and results keep their order."""

import contextvars
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

Item = TypeVar("Item")
Result = TypeVar("Result")
_work: Callable[[Any], Any]  # of a forked process, which inherits it, since a closure cannot be pickled


def _in_order(futures: Iterable["Future[Result]"], ahead: int) -> Iterator[Result]:
    """Unlike `Executor.map` it reads only a few items ahead, so memory stays flat."""
    pending: deque[Future[Result]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item], threads: int = 1) -> Iterator[Result]:
    """Like `map`, on threads."""
    if threads == 1:
        yield from map(function, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        yield from _in_order(
            (pool.submit(contextvars.copy_context().run, function, item) for item in items), 2 * threads
        )


def _become_worker(function: Callable[[Any], Any]) -> None:
    """It ends with its parent, or a killed command would leave it holding the command's pipes open."""
    from multiprocessing import parent_process

    global _work
    _work = function
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)

    def end_with_parent() -> None:
        parent_process().join()  # type: ignore[union-attr]
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _do_work(item: Any) -> Any:
    return _work(item)


def forked_map(function: Callable[[Item], Result], items: Iterable[Item], processes: int = 1) -> Iterator[Result]:
    """As `ordered_map`, for large items of arithmetic in which Python's own share would keep threads waiting.

    Only Linux can fork safely once numerical libraries are loaded, so elsewhere they are threads.
    """
    if processes == 1 or sys.platform != "linux":
        yield from ordered_map(function, items, processes)
        return
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(processes, get_context("fork"), _become_worker, (function,)) as pool:
        try:
            yield from _in_order((pool.submit(_do_work, item) for item in items), processes)
        except BrokenProcessPool:
            raise MemoryError from None  # which is why the system ends a process


def batched(items: Iterable[Item], weigh: Callable[[Item], float], batch_weight: int) -> Iterator[list[Item]]:
    """Consecutive lists, each closed once it weighs `batch_weight`."""
    batch, weight = [], 0.0
    for item in items:
        batch.append(item)
        weight += weigh(item)
        if weight >= batch_weight:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch
