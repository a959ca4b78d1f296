"""Worker threads for plain arrays. They end before the call returns, as Blender requires."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Past this many, memory bandwidth is the limit and each thread only holds one more decoded image.
MAX_WORKERS = 16
# Smaller jobs spend their time in Python, where threads only wait for each other.
WORTH_A_THREAD_TEXELS = 128 * 128


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_WORKERS)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` must not touch bpy."""
    results: list[Result] = []
    stream_in_parallel(work, items, results.append)
    return results


def stream_in_parallel(work: Callable[[Item], Result], items: Sequence[Item], use: Callable[[Result], None]) -> None:
    """`use` gets the results in order, while the workers go on. Neither may touch bpy."""
    with ThreadPoolExecutor(worker_count()) as pool:
        for result in pool.map(work, items) if len(items) > 1 else map(work, items):
            use(result)


def in_parallel_where_large(
    work: Callable[[Item], Result], items: Sequence[Item], texels: Callable[[Item], int]
) -> list[Result]:
    large = [index for index, item in enumerate(items) if texels(item) > WORTH_A_THREAD_TEXELS]
    done = dict(zip(large, in_parallel(work, [items[index] for index in large])))
    return [done[index] if index in done else work(item) for index, item in enumerate(items)]


def in_batches(
    items: Iterable[Item], cost: Callable[[Item], int], budget: int, multiple: int = 1
) -> Iterator[list[Item]]:
    """Batches that just reach the budget, in a multiple of items that keeps every worker busy."""
    batch, spent = [], 0
    for item in items:
        batch.append(item)
        spent += cost(item)
        if spent >= budget and len(batch) % multiple == 0:
            yield batch
            batch, spent = [], 0
    if batch:
        yield batch
