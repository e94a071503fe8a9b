"""`quorad-edge --check`: tries the model, the radio and the broker."""

from collections.abc import Callable, Iterator

import click

from quorad.console.output import plain
from quorad.errors import InputError, RunError
from quorad.model import Model
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import probe
from quorad.protocol.statuses import Topics
from quorad_edge.sources.stream import Finding, Source


def check_up(
    name: str, source: Source, load: Callable[[], Model] | None, broker: Broker, topics: Topics
) -> None:
    parts = {"model": _model(name, source, load), "source": source.check()}
    report(name, parts, broker, topics)


def report(name: str, parts: dict[str, Iterator[Finding]], broker: Broker, topics: Topics) -> None:
    """Goes on after a failure, so that one run shows all that needs fixing."""
    parts = parts | {"broker": _broker(name, broker, topics)}
    failed = []
    for part, findings in parts.items():
        for ok, text in _whatever_happens(findings):
            click.echo(f"{'ok ' if ok else 'FIX'} {part}: {plain(text)}")
            failed += [] if ok else [part]
    if failed:
        raise RunError(f"the check failed for: {', '.join(dict.fromkeys(failed))}")


def _whatever_happens(findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except (InputError, RunError, OSError) as error:
        yield Finding(False, str(error))


def _model(name: str, source: Source, load: Callable[[], Model] | None) -> Iterator[Finding]:
    if load is None:
        yield Finding(True, "none; this agent only serves captures")
        return
    model, signal = load(), source.signal
    radar = model.radar(name)
    yield Finding(True, f"{model.id}, with {len(model.classes)} classes and {radar.bits} bits")
    for difference in radar.differences(signal.carrier, signal.rx_gain, signal.tx_gain):
        yield Finding(False, difference)


def _broker(name: str, broker: Broker, topics: Topics) -> Iterator[Finding]:
    trouble = probe(broker, topics.radar(name, "status"))
    yield Finding(not trouble, trouble or f"{broker} lets {name} in")
