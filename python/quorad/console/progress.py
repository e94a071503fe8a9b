"""The steps of a long job, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn


class Steps:
    def __init__(self, bar: Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("", total=None)
        self._done = 0

    def expect(self, count: int) -> None:
        self._bar.update(self._task, total=count)

    def begin(self, step: str) -> None:
        if self._bar.disable:
            click.echo(step, err=True)
        self._bar.update(self._task, description=step, completed=self._done, refresh=True)
        self._done += 1


@contextmanager
def working(task: str) -> Iterator[None]:
    """Show a spinner during a step of unknown length, on a terminal. Print nothing meanwhile."""
    with Console(stderr=True).status(task) if sys.stderr.isatty() else nullcontext():
        yield


@contextmanager
def steps() -> Iterator[Steps]:
    """Show progress as a bar on a terminal, and elsewhere as a plain line for each step."""
    console = Console(stderr=True)
    with Progress(
        SpinnerColumn(),
        BarColumn(20),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=not (sys.stderr.isatty() and console.is_interactive),
    ) as bar:
        yield Steps(bar)
