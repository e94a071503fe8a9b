"""Reads recordings of every supported format: files with `open_recording`, and pipes."""

from quorad.recordings.formats import open_recording
from quorad.recordings.options import ReadOptions
from quorad.recordings.recording import Recording
from quorad.recordings.stream import read_stream

__all__ = ["ReadOptions", "Recording", "open_recording", "read_stream"]
