"""Prints the table of ratios."""

import importlib
import pkgutil

import click
import rich.box
import rich.console
import rich.table
from threadpoolctl import threadpool_limits

import quorad
from bench import work
from bench.measure import Row

NAMES = [module.name for module in pkgutil.iter_modules(work.__path__)]


def _duration(seconds: float) -> str:
    if seconds < 1e-2:
        return f"{seconds * 1e6:,.0f} us"
    return f"{seconds * 1e3:,.0f} ms" if seconds < 10 else f"{seconds:,.0f} s"


def _cells(row: Row) -> list[str]:
    target = "" if row.target is None else f"{row.target:g}x"
    missed = row.target is not None and row.ratio < row.target
    times = [_duration(row.ours), _duration(row.peer)]
    return [row.work, *times, f"{row.ratio:.2f}x", target, "missed" if missed else ""]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--cases", is_flag=True, help="Also list each case of a sweep.")
def main(names: tuple[str, ...], cases: bool) -> None:
    """Times each kind of work, or only those named, beside its peer on one thread."""
    modules = [importlib.import_module(f"{work.__name__}.{name}") for name in names or NAMES]
    table = rich.table.Table("work", box=rich.box.SIMPLE, title=f"One thread, {quorad.simd()}")
    for heading in ("ours", "peer", "ratio", "target", ""):
        table.add_column(heading, justify="right", no_wrap=True)
    with threadpool_limits(1):  # after the imports: it limits only libraries already loaded
        for module in modules:
            for row in module.rows():
                if cases or row.target is not None:
                    table.add_row(*_cells(row))
    rich.console.Console(width=110).print(table)


if __name__ == "__main__":
    main()
