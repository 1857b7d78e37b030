"""The one parallel map."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import joblib
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[int, int], None]
"""Called with the number of items finished and the number in all."""


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int = 1,
    progress: Progress | None = None,
    store: Path | None = None,
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order.

    Parameters
    ----------
    function
        Picklable: a module's function, or a `functools.partial` of one.
    jobs
        Worker processes; 0 means one a core. Each item runs on one thread, so the results do not
        depend on this number.
    store
        A folder of finished results, keyed on the function's name, its bound arguments and the
        item. What is found there is not computed again.
    """
    todo = list(items)
    run = joblib.Memory(store, verbose=0).cache(_on_one_thread)
    workers = max(1, min(jobs or joblib.cpu_count(), len(todo)))
    results = joblib.Parallel(workers, backend="loky", return_as="generator")(
        joblib.delayed(run)(function, item) for item in todo
    )
    if progress:
        progress(0, len(todo))
    for done, result in enumerate(results, start=1):
        if progress:
            progress(done, len(todo))
        yield result


def _on_one_thread(function: Callable[[Item], Result], item: Item) -> Result:
    with threadpool_limits(1):
        return function(item)
