"""Threads over items. numpy releases the interpreter lock, and results keep their order."""

import contextvars
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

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


def batched(items: Iterable[Item], weigh: Callable[[Item], int], batch_weight: int) -> Iterator[list[Item]]:
    """Consecutive lists, each closed once it weighs `batch_weight`."""
    batch, weight = [], 0
    for item in items:
        batch.append(item)
        weight += weigh(item)
        if weight >= batch_weight:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch
