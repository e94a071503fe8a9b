"""The largest inputs that Quorad accepts, and the one reserved label."""

MAX_CLASSES = 64
MAX_RADARS = 64
MAX_BITS = 32
MIN_WINDOW = 8
MAX_WINDOW = 4096

UNKNOWN = "unknown"
