"""The largest inputs that Quorad accepts, the rest around a take, and the one reserved label."""

MAX_CLASSES = 64
MAX_RADARS = 64
MAX_BITS = 32
MIN_WINDOW = 8
MAX_WINDOW = 4096

UNKNOWN = "unknown"
REST_MARGIN = 0.3  # seconds of a long recording that a take brings along, to show its floor

# The sizes and counts below are judgements, not measurements: far above ordinary use, and low
# enough that a damaged or hostile file is refused before it exhausts memory.
MAX_CHANNELS = 1024
# MATLAB files, text and SigMF metadata are parsed whole; other recordings stream.
MAX_PARSED_BYTES = 256 << 20
MAX_UNPACKED_BYTES = 4 << 30
MAX_MODEL_BYTES = 1 << 30
MAX_LABEL_LINES = 500_000

MIN_PEAK = 1e-15  # a weaker signal's power is lost in a float32
MAX_FRAME_RATE = 2000  # frames a second
