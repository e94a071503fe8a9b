"""The one reader of recordings."""

from quorad.recordings.formats import open_recording
from quorad.recordings.options import ReadOptions, read_options
from quorad.recordings.recording import Recording
from quorad.recordings.stream import read_stream

__all__ = ["ReadOptions", "Recording", "open_recording", "read_options", "read_stream"]
