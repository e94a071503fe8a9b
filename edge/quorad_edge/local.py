"""Agents as threads of a command, for `listen`, `scope` and `record` with no broker."""

import logging
import os
import re
import signal
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from quorad.acquisition import collisions
from quorad.errors import InputError
from quorad.mqtt.broker import Broker
from quorad.mqtt.local import Bus, Exchange
from quorad.protocol.topics import Topics
from quorad.recordings import ReadOptions
from quorad.service.config import defaults_from, parse_setting
from quorad.service.lifecycle import interrupt_on_signals, log_to_stderr
from quorad.service.option_types import given_options, option_group
from quorad.service.options import read_options
from quorad_edge.job import AgentJob
from quorad_edge.sources import aborts, open_source
from quorad_edge.sources.driven import Driven
from quorad_edge.sources.radio import Radio
from quorad_edge.sources.settings import RadioSettings, radio_options, speed_option
from quorad_edge.sources.stream import SourceOptions

CLOSE_TIMEOUT = 20.0  # seconds that a radio may take to go off the air; UHD may be opening it


@click.command()
@speed_option
@radio_options
@read_options
def _source_options(speed: float | None, radio: RadioSettings, reading: ReadOptions) -> Any:
    return SourceOptions(reading, radio, speed, given_options())


_SHARED = {option.opts[0].removeprefix("--"): option for option in _source_options.params}


@dataclass(frozen=True)
class Sources:
    """What the command line says about the radars that this process runs."""

    addresses: Sequence[str]  # each [NAME=]SOURCE
    settings: Sequence[str]  # each NAME.KEY=VALUE
    shared: Mapping[str, Any]  # the options for all of them, by their parameters' names

    @classmethod
    def parse(cls, addresses: Sequence[str], settings: Sequence[str], **shared: Any) -> "Sources":
        given = given_options()
        if not addresses and (idle := given & {"set", *_SHARED}):
            raise InputError(f"--{min(idle)} describes a --source, so give one or leave it out")
        if addresses and (idle := given & {"broker", "decision", "last"}):
            raise InputError(f"--{min(idle)} is for a running site; leave out it or --source")
        names = (str(option.name) for key, option in _SHARED.items() if key in given)
        return cls(addresses, settings, {name: shared[name] for name in names})

    def by_radar(self, known: Collection[str]) -> dict[str, str]:
        """Map each radar's name to its source. A source needs no name if one radar is `known`."""
        named: dict[str, str] = {}
        for text in self.addresses:
            name, address = _split(text, known)
            if name in named:
                raise InputError(f"{name} has two sources; write each as --source NAME=SOURCE")
            if address in named.values():
                raise InputError(f"two radars have the source {address}; give each its own")
            named[name] = address
        for name, key, _ in map(parse_setting, self.settings):
            if name not in named:
                raise InputError(f"--set {name}.{key}: the radars are {', '.join(named)}")
        return named

    def options_of(self, radar: str) -> SourceOptions:
        """Combine the shared options with one radar's own, from --set."""
        own = {key: v for name, key, v in map(parse_setting, self.settings) if name == radar}
        values = {**self.shared, **defaults_from(_source_options, own, f"--set {radar}")}
        with _source_options.make_context(radar, [], default_map=values) as context:
            options: SourceOptions = _source_options.invoke(context)
        return options


def _split(text: str, known: Collection[str]) -> tuple[str, str]:
    """Split [NAME=]SOURCE into name and address. A path or device arguments may hold = too."""
    name, _, address = text.partition("=")
    only_a_source = re.search("[:/]", name) or os.path.lexists(text)
    if address and (name in known or not only_a_source):
        return name, address
    if len(known) != 1:
        raise InputError(f"{text}: write --source NAME=SOURCE; the radars are {', '.join(known)}")
    return next(iter(known)), text


def _reuse_option(option: click.Parameter) -> Any:
    """Make a decorator that gives a command an option of another command."""

    def add(command: Any) -> Any:
        vars(command).setdefault("__click_params__", []).append(option)
        return command

    return add


local_options = option_group(
    "sources",
    Sources.parse,
    click.option(
        "--source",
        "addresses",
        multiple=True,
        metavar="[NAME=]SOURCE",
        help="Run this radar here, with no broker: sound:DEVICE, usrp:ARGS, soapy:ARGS, a "
        "recording, or - for standard input. Repeat it for several.",
    ),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="NAME.KEY=VALUE",
        help="One of the options below, for one source alone.",
    ),
    *map(_reuse_option, _SHARED.values()),
)


class LocalAgents:
    """Runs an agent for each source, on threads and a local bus, while it is entered.

    One that fails interrupts the main thread, and its error is raised on exit.
    """

    def __init__(
        self,
        sources: Sources,
        known: Collection[str],
        topics: Topics,
        model_path: Path | None = None,
        captures: bool = False,
        previews: bool = False,
    ) -> None:
        """Runs an agent for each source. With `captures` they serve samples and do not vote."""
        self.bus = Bus()
        self._stopping = threading.Event()
        self._errors: list[Exception] = []
        self._threads: dict[threading.Thread, bool] = {}  # whether each must be waited for
        carriers = {}
        for name, address in sources.by_radar(known).items():
            job = AgentJob(name, model_path, self.bus, topics, captures=captures, previews=previews)
            options = sources.options_of(name)._replace(trained=job.trained)
            source = open_source(address, options)
            if isinstance(source, Radio) and source.acquisition.carrier:
                carriers[name] = source.acquisition.carrier
            if captures:  # the model only told how to read the source
                job = replace(job, model_path=None)
            arguments = job, source, options.speed
            thread = threading.Thread(target=self._run, args=arguments, daemon=True)
            self._threads[thread] = isinstance(source, Driven)
        for collision in collisions(carriers):
            raise InputError(f"{collision}, with --set NAME.carrier=HZ")

    def __enter__(self) -> "LocalAgents":
        aborts.respond(restart=False)
        interrupt_on_signals()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in (thread for thread, driven in self._threads.items() if driven):
            thread.join(CLOSE_TIMEOUT)
        if self._errors:
            raise self._errors[0] from None

    def have_ended(self) -> bool:
        return not any(thread.is_alive() for thread in self._threads)

    def _run(self, job: AgentJob, source: Any, speed: float | None) -> None:
        try:
            job.run(source, speed, self._end_if_stopping)
        except KeyboardInterrupt:
            pass
        except Exception as error:
            self._errors.append(error)
            if not self._stopping.is_set():
                self._stopping.set()
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    def _end_if_stopping(self) -> None:
        if self._stopping.is_set():
            raise KeyboardInterrupt


@contextmanager
def captures_from(
    sources: Sources,
    known: Collection[str],
    broker: Broker,
    topics: Topics,
    model_path: Path | None = None,
) -> Iterator[tuple[Exchange, list[str]]]:
    """Yield the broker or bus on which to ask for samples, and the radars that must answer.

    If there are `sources`, their agents run meanwhile.
    """
    if not sources.addresses:
        yield broker, []
        return
    log_to_stderr(logging.WARNING)
    with LocalAgents(sources, known, topics, model_path, captures=True) as agents:
        yield agents.bus, list(sources.by_radar(known))
