"""The 16-bit stamp in a vote's header, which says what motion or take the vote is about."""

from quorad.core.native import lib

TICKS_PER_SECOND: int = lib.QUORAD_TICKS_A_SECOND
STAMPS = 1 << 16


def motion_stamp(middle: float, continues: bool) -> int:
    """The motion's middle in ticks, wrapping, with `continues` in place of the lowest bit."""
    return int(lib.quorad_motion_stamp(middle, continues))


def read_motion_stamp(stamp: int, clock: float) -> tuple[float, bool]:
    """The middle and `continues`, given the radar's clock to within five minutes."""
    ticks = unwrap(stamp & ~1, round(clock * TICKS_PER_SECOND))
    return ticks / TICKS_PER_SECOND, bool(stamp & 1)


def take_stamp(number: int) -> int:
    return number % STAMPS


def unwrap(stamp: int, near: int) -> int:
    """The count nearest to `near` that wraps to `stamp`."""
    return near + (stamp - near + STAMPS // 2) % STAMPS - STAMPS // 2
