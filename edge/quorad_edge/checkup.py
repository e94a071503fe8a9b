"""`quorad-edge --check`: tries the model, the radio and the broker."""

from collections.abc import Callable, Iterator

import click

from quorad.console.output import plain
from quorad.errors import InputError, RunError
from quorad.model.share import Share
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import probe
from quorad.protocol.topics import Topics
from quorad_edge.sources.stream import Diagnosis, Source


def report(name: str, broker: Broker, topics: Topics, **parts: Iterator[Diagnosis]) -> None:
    """Print the findings on each part and on the broker, then raise RunError if any failed.

    It goes on after a failure, so that one run shows all that needs fixing.
    """
    parts = parts | {"broker": _diagnose_broker(name, broker, topics)}
    failed = []
    for part, findings in parts.items():
        for ok, text in _catching_errors(findings):
            click.echo(f"{'ok ' if ok else 'FIX'} {part}: {plain(text)}")
            failed += [] if ok else [part]
    if failed:
        raise RunError(f"the check failed for: {', '.join(dict.fromkeys(failed))}")


def _catching_errors(findings: Iterator[Diagnosis]) -> Iterator[Diagnosis]:
    """Pass the findings on, and turn an error that ends them into a last, failed one."""
    try:
        yield from findings
    except (InputError, RunError, OSError) as error:
        yield Diagnosis(False, str(error))


def diagnose_model(source: Source, load: Callable[[], Share | None]) -> Iterator[Diagnosis]:
    if (model := load()) is None:
        yield Diagnosis(True, "none is given, so it votes only once one is deployed")
        return
    radar = model.radar
    classes = radar.block.header.voting.classes
    yield Diagnosis(True, f"{model.id}, with {classes} classes and {radar.bits} bits")
    for difference in radar.differences(source.acquisition):
        yield Diagnosis(False, difference)


def _diagnose_broker(name: str, broker: Broker, topics: Topics) -> Iterator[Diagnosis]:
    trouble = probe(broker, topics.radar(name, "status"))
    yield Diagnosis(not trouble, trouble or f"{broker} lets {name} in")
