"""Threads or processes over items. numpy releases the interpreter lock, and results keep their order."""

import contextvars
import os
import pickle
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import pairwise
from typing import Generic, NoReturn, TypeVar, cast

Item = TypeVar("Item")
Result = TypeVar("Result")


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item], threads: int = 1) -> Iterator[Result]:
    """Like `map`. Unlike `Executor.map` it reads only a few items ahead, so memory stays flat."""
    if threads == 1:
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(contextvars.copy_context().run, function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _serve(function: Callable[[Item], Result], requests: int, answers: int) -> NoReturn:
    """A worker's life. It ends with its parent, since the pipe of requests does."""
    try:
        # Otherwise a pipe would stay open after the parent has closed it.
        for first, end in pairwise([-1, *sorted([requests, answers]), os.sysconf("SC_OPEN_MAX")]):
            os.closerange(first + 1, end)
        with open(requests, "rb") as source, open(answers, "wb") as sink:
            while True:
                item = pickle.load(source)
                try:
                    outcome: tuple[Result | None, Exception | None] = function(item), None
                except Exception as error:
                    outcome = None, error
                pickle.dump(outcome, sink, pickle.HIGHEST_PROTOCOL)
                sink.flush()
    finally:
        os._exit(0)


class _Worker(Generic[Item, Result]):
    """It has one item at a time, so neither side can wait for the other to read."""

    def __init__(self, function: Callable[[Item], Result]) -> None:
        requests, answers = os.pipe(), os.pipe()
        if not (child := os.fork()):
            _serve(function, requests[0], answers[1])
        os.close(requests[0])
        os.close(answers[1])
        self._child, self._sink, self._source = child, open(requests[1], "wb"), open(answers[0], "rb")  # noqa: SIM115

    def give(self, item: Item) -> None:
        with suppress(BrokenPipeError):  # `take` tells of it
            pickle.dump(item, self._sink, pickle.HIGHEST_PROTOCOL)
            self._sink.flush()

    def take(self) -> Result:
        try:
            result, error = pickle.load(self._source)
        except (EOFError, pickle.UnpicklingError):
            raise MemoryError from None  # which is why the system ends a process
        if error:
            raise error
        return cast(Result, result)

    def close(self) -> None:
        os.kill(self._child, signal.SIGKILL)
        os.waitpid(self._child, 0)
        with suppress(BrokenPipeError), self._source:
            self._sink.close()


def forked_map(function: Callable[[Item], Result], items: Iterable[Item], processes: int = 1) -> Iterator[Result]:
    """As `ordered_map`, for large items of arithmetic in which Python's own share would keep threads waiting.

    The processes have no files. Only Linux can fork safely once numerical libraries are loaded, so elsewhere they
    are threads.
    """
    if processes == 1 or sys.platform != "linux":
        yield from ordered_map(function, items, processes)
        return
    with ExitStack() as workers:
        busy: deque[_Worker[Item, Result]] = deque()
        for item in items:
            is_new = len(busy) < processes
            worker = workers.enter_context(closing(_Worker(function))) if is_new else busy.popleft()
            results = [] if is_new else [worker.take()]
            worker.give(item)
            busy.append(worker)
            yield from results
        yield from (worker.take() for worker in busy)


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
