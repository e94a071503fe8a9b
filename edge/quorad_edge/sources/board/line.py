"""The serial line to a board, which may be unplugged at any time."""

import termios
import time
from contextlib import suppress

import serial

from quorad.acquisition import Acquisition
from quorad.errors import InputError
from quorad_edge.sources.board.frames import Deframer, Frame
from quorad_edge.sources.stream import READING_OPTIONS, SourceOptions

BAUD = 115_200
POLL = 0.25  # seconds that a read may block: one of the board's heartbeats


class SerialLine:
    """Reads a board's frames from serial:PORT or serial:PORT,baud=N."""

    def __init__(self, source: str, carrier: float | None = None) -> None:
        self.acquisition = Acquisition(carrier=carrier)
        self.name, comma, option = source.removeprefix("serial:").partition(",")
        key, _, baud = option.partition("=") if comma else ("baud", "", str(BAUD))
        if not (self.name and key == "baud" and baud.isdecimal() and 0 < int(baud) < 1 << 31):
            raise InputError(f"--source {source}: write serial:PORT or serial:PORT,baud=N")
        try:
            self._port = serial.serial_for_url(
                self.name, int(baud), timeout=POLL, exclusive=True, do_not_open=True
            )
        except ValueError as error:
            raise InputError(f"--source {source}: {error}") from None
        self._deframer = Deframer()
        self.trouble = ""

    def read(self) -> list[Frame]:
        """Return the frames that come within POLL.

        If the port fails, `trouble` says why, and the next call opens it again.
        """
        try:
            if not self._port.is_open:
                self._port.open()
                self.trouble = ""
            return self._deframer.feed(self._port.read(max(1, self._port.in_waiting)))
        except (OSError, ValueError, termios.error) as error:  # the last two: it refuses a setting
            self.trouble = f"cannot read {self.name}; check the cable and the permissions: {error}"
            self.close()
            time.sleep(POLL)
            return []

    def close(self) -> None:
        with suppress(OSError, termios.error):
            self._port.close()


def open_source(address: str, options: SourceOptions) -> SerialLine:
    name = "a board, which sends only votes at its own pace,"
    of_signals = "rate", "swap-iq", "channels", "rx-gain", "tx-gain"
    options.refuse(name, *READING_OPTIONS, *of_signals, "captures", "keep-motions", "previews")
    return SerialLine(address, options.described(name, Acquisition()).carrier)
