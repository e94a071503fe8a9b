"""The `quorad-edge` command."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from quorad.acquisition import check_span
from quorad.errors import InputError
from quorad.listening import Chunk
from quorad.model import Model, RadarModel
from quorad.mqtt.broker import Broker
from quorad.names import check_topic_level
from quorad.protocol.statuses import Topics
from quorad.recordings import ReadOptions, read_options
from quorad.service.broker_options import Amount, broker_options, run_service, until_stopped
from quorad.service.lifecycle import ModelFile, model_option
from quorad.service.systemd import Notifier
from quorad_edge.agent import StreamAgent, vote_on_takes
from quorad_edge.checkup import check_up
from quorad_edge.sources.settings import RadioSettings, radio_options
from quorad_edge.sources.stream import Source, open_source
from quorad_edge.uplink import Uplink

if TYPE_CHECKING:
    from quorad.datasets import Clip


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@model_option(required=False, help="The site's model file; read again on SIGHUP.")
@click.option("--radar", "name", metavar="NAME", required=True, help="This radar, in the model.")
@click.option(
    "--source",
    type=click.Path(readable=False),
    required=True,
    help="usrp:addr=ADDRESS, serial:PORT, a recording, a data set, or - for standard input.",
)
@click.option(
    "--speed",
    type=Amount(),
    help="Times real time, or takes a second; 0 is flat out.  [default: 1; a pipe's own pace]",
)
@click.option(
    "--wait",
    type=Amount(),
    metavar="SECONDS",
    default=3.0,
    show_default=True,
    help="How long a recording waits for the fusion service and the other radars.",
)
@click.option("--captures", is_flag=True, help="Serve quorad record and scope; needs no model.")
@click.option("--capture-rate", type=Amount(), metavar="HZ", help="The rate of those captures.")
@click.option("--previews", is_flag=True, help="Send a 3 kB picture of each motion, for the page.")
@click.option("--check", is_flag=True, help="Test model, source and broker, and say what to fix.")
@radio_options
@broker_options
@read_options
@click.version_option(package_name="quorad")
def command(
    model_path: Path | None,
    name: str,
    source: str,
    speed: float | None,
    wait: float,
    captures: bool,
    capture_rate: float | None,
    previews: bool,
    check: bool,
    radio: RadioSettings,
    broker: Broker,
    topics: Topics,
    reading: ReadOptions,
) -> None:
    """Find the motions in one radar's samples and vote on each.

    \b
    Examples:
      quorad-edge --model room.quorad --radar left --source left.sigmf-meta
      quorad-edge --radar left --source usrp:addr=192.168.10.2 --carrier 5.74e9 --captures
    """
    check_topic_level("radar", name)
    if not (model_path or captures):
        raise InputError("give --model FILE to vote, or --captures to serve record and scope")
    with until_stopped(), ExitStack() as stack:
        if source.startswith("serial:"):
            if captures or previews or speed is not None:
                raise InputError(
                    "a board sends only votes, at its own pace; "
                    "leave out --captures, --previews and --speed"
                )
            _relay(name, source, model_path, wait, check, broker, topics)
            return
        if _is_dataset(source):
            if check or captures:
                raise InputError(f"{source} is a data set; --check and --captures need a stream")
            model = ModelFile(model_path).load()
            radar, uplink = model.radar(name), Uplink(name, broker, topics)
            clips = _clips_of(radar, source, reading)
            uplink.use(model)
            vote_on_takes(
                radar, clips, 1.0 if speed is None else speed, stack.enter_context(uplink), wait
            )
            return

        def check_model(model: Model) -> None:
            model.radar(name).check_signal(signal.name, signal.complex, signal.carrier)
            model.radar(name).listen(signal.rate)

        file = ModelFile(model_path, check_model)
        stream = _open_stream(source, radio, reading, speed)
        signal = stream.signal
        if check:
            with closing(stream):
                check_up(name, stream, file.load if model_path else None, broker, topics)
            return
        notifier = Notifier()
        taps: list[Callable[[Chunk], None]] = [lambda _: notifier.alive()]
        uplink = Uplink(name, broker, topics, stream.fault)
        agent = StreamAgent(name, stream, uplink, taps, previews)
        if model_path:
            agent.use(file.load())
        if captures:
            from quorad_edge.captures import CaptureServer

            server = CaptureServer(signal, name, broker, topics, capture_rate)
            taps.append(stack.enter_context(server).feed)
        # The source closes first, so that the carrier does not wait for a slow broker.
        with uplink, closing(stream):
            notifier.ready()
            agent.run(wait, file.reloaded)


def _relay(
    name: str,
    source: str,
    model_path: Path | None,
    wait: float,
    check: bool,
    broker: Broker,
    topics: Topics,
) -> None:
    from quorad_edge.checkup import report
    from quorad_edge.relay import Relay
    from quorad_edge.sources.board.line import SerialLine

    def check_model(model: Model) -> None:
        model.radar(name)

    file, notifier = ModelFile(model_path, check_model), Notifier()
    with closing(SerialLine(source)) as line:
        relay = Relay(name, line, file.load())
        if check:
            report(name, {"source": relay.check()}, broker, topics)
            return
        with Uplink(name, broker, topics, relay.fault) as uplink:
            notifier.ready()
            relay.run(uplink, wait, file.reloaded, notifier.alive)


def _is_dataset(source: str) -> bool:
    if source == "-" or source.startswith("usrp:"):
        return False
    from quorad.datasets import is_dataset

    return is_dataset(source)


def _open_stream(
    source: str, radio: RadioSettings, reading: ReadOptions, speed: float | None
) -> Source:
    if source.startswith("usrp:"):
        from quorad_edge.sources.usrp.radio import Usrp

        return Usrp(source, radio, reading.rate)
    return open_source(source, reading, speed)


def _clips_of(radar: RadarModel, path: str, reading: ReadOptions) -> list[Clip | None]:
    from quorad.datasets import Samples, load_dataset

    dataset = load_dataset(path, reading)
    if radar.name not in dataset.radars:
        raise InputError(
            f"{path}: no takes by radar {radar.name}, only by {', '.join(dataset.radars)}"
        )
    clips = [take.clips.get(radar.name) for take in dataset.takes]
    for clip in clips:
        if isinstance(clip, Samples):
            radar.check_signal(clip.source, clip.complex, clip.carrier)
        elif clip:
            check_span(path, clip.span, radar.span)
    return clips


def main() -> None:
    run_service(command)
