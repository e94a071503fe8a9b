"""The source that is a path: a recording, or a data set of ready-cut takes."""

from quorad.datasets import Dataset, is_dataset, load_dataset
from quorad.listening import chunks_of
from quorad.recordings import open_recording
from quorad_edge.sources.settings import RADIO_OPTIONS
from quorad_edge.sources.stream import Playback, Source, SourceOptions


def open_source(path: str, options: SourceOptions) -> Source | Dataset:
    reading = options.like_the_model()
    # A model of 0.1.0 votes on a through-wall radar's takes, even on a single one.
    only_takes = path.lower().endswith(".npz") and reading.usual.span and not reading.usual.rate
    if only_takes or is_dataset(path, reading):
        options.refuse("a data set", *RADIO_OPTIONS, "previews")
        return load_dataset(path, reading)
    recording = open_recording(path, reading)
    recording.check_readable()
    speed = 1.0 if options.speed is None else options.speed
    acquisition = options.described(path, recording.acquisition)
    return Playback(path, acquisition, chunks_of(recording), speed)
