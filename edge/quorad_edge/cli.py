"""The `quorad-edge` command."""

import logging
from pathlib import Path

import click

from quorad.datasets import Clip, Samples, is_dataset, load_dataset
from quorad.errors import InputError
from quorad.model import RadarModel, load_model
from quorad.mqtt import Broker
from quorad.protocol import Topics
from quorad.recordings import ReadOptions, read_options
from quorad.service import Amount, run_service, service_options, until_stopped
from quorad_edge.agent import vote_on_stream, vote_on_takes
from quorad_edge.sources import open_source
from quorad_edge.uplink import Uplink

log = logging.getLogger(__name__)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--radar", "name", metavar="NAME", required=True, help="This radar, in the model.")
@click.option(
    "--source",
    type=click.Path(readable=False),
    required=True,
    help="A recording, a data set of takes, or - for standard input.",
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
@service_options
@read_options
@click.version_option(package_name="quorad")
def command(
    name: str,
    source: str,
    speed: float | None,
    wait: float,
    model_path: Path,
    broker: Broker,
    topics: Topics,
    reading: ReadOptions,
) -> None:
    """Find the motions in one radar's samples and vote on each.

    \b
    Example:
      quorad-edge --model room.quorad --radar left --source left.sigmf-meta
    """
    with until_stopped():
        model = load_model(model_path)
        radar = model.radar(name)
        if not radar.bits:
            log.warning("the model gives %s no bits, so it will not vote", name)
        if source != "-" and is_dataset(source):
            clips = _clips_of(name, radar, source, reading)
            with Uplink(model, name, broker, topics) as uplink:
                vote_on_takes(radar, clips, 1.0 if speed is None else speed, uplink, wait)
        else:
            stream = open_source(source, reading, speed)
            radar.check_signal(stream.signal.name, stream.signal.complex, stream.signal.carrier)
            with Uplink(model, name, broker, topics, stream.fault) as uplink:
                vote_on_stream(radar, stream, uplink, wait)


def _clips_of(name: str, radar: RadarModel, path: str, reading: ReadOptions) -> list[Clip | None]:
    dataset = load_dataset(path, reading)
    if name not in dataset.radars:
        raise InputError(f"{path}: no takes by radar {name}, only by {', '.join(dataset.radars)}")
    clips = [take.clips.get(name) for take in dataset.takes]
    for clip in clips:
        if isinstance(clip, Samples):
            radar.check_signal(clip.source, clip.complex, clip.carrier)
    return clips


def main() -> None:
    run_service(command)
