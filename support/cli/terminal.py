"""What a command tells the user while it runs, all on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer


def say(line: str) -> None:
    """Add a line to the command's summary."""
    typer.echo(line, err=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A progress callback that draws a bar, when standard error is a terminal."""
    from tqdm import tqdm

    with tqdm(desc=label, disable=None, leave=False) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance
