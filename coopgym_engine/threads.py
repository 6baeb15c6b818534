"""Runs a kernel over slices of a large batch, on threads that survive between steps but not a fork."""

import os
from collections.abc import Callable
from itertools import pairwise
from queue import SimpleQueue
from threading import Thread
from typing import Any

WAKE_BYTES = 450_000  # The state that a core steps in the time that another takes to wake.

_workers: list[SimpleQueue[Any]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.clear)


def available() -> int:
    """The cores that this process may use. Ray sets OMP_NUM_THREADS to each worker's share."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit))) if limit.isdigit() else cores


def divide(num_games: int, record_bytes: int, multiple_of: int = 1) -> tuple[int, ...]:
    """The edges of the threads' slices. The caller's slice is first and larger, as the other threads start late."""
    count = max(1, min(available(), num_games, num_games * record_bytes // (2 * WAKE_BYTES)))
    head_start = WAKE_BYTES // record_bytes
    games_each = (num_games - head_start) // count
    starts = [num_games - games_each * remaining for remaining in range(count - 1, 0, -1)]
    return (0, *(start - start % multiple_of for start in starts), num_games)


def run(kernel: Callable[..., None], arguments: tuple[Any, ...], cuts: tuple[int, ...]) -> None:
    """Call `kernel(*arguments, first, last)` for each slice at once, and raise any error that one of them meets."""
    own, *others = pairwise(cuts)
    while len(_workers) < len(others):
        jobs: SimpleQueue[Any] = SimpleQueue()
        Thread(target=_serve, args=(jobs,), daemon=True).start()
        _workers.append(jobs)
    done: SimpleQueue[Exception | None] = SimpleQueue()
    for jobs, edges in zip(_workers, others, strict=False):
        jobs.put((kernel, arguments + edges, done))
    try:
        kernel(*arguments, *own)
    finally:
        errors = [done.get() for _ in others]
    for error in filter(None, errors):
        raise error


def _serve(jobs: SimpleQueue[Any]) -> None:
    while True:
        _work(*jobs.get())


def _work(kernel: Callable[..., None], arguments: tuple[Any, ...], done: SimpleQueue[Exception | None]) -> None:
    try:
        kernel(*arguments)
        done.put(None)
    except Exception as error:
        done.put(error)
