"""From a range radar's sweeps to frames."""

import numpy as np

from quorad.core.native import IQ, Floats, Native, floats, lib, to_struct
from quorad.core.settings import Ranging
from quorad.errors import InputError

ECHO_KINDS: dict[str, int] = {
    "sweeps": lib.QUORAD_SWEEPS,
    "profiles": lib.QUORAD_PROFILES,
    "pulses": lib.QUORAD_PULSES,
    "chirps": lib.QUORAD_CHIRPS,
}


class Ranger:
    """Turns sweeps into frames [frame, (range, Doppler), bin], the same under any chunking."""

    def __init__(self, ranging: Ranging) -> None:
        self.settings, struct = ranging, to_struct("quorad_ranging", ranging)
        if not (size := lib.quorad_ranger_size(struct)):
            raise InputError(
                f"sweeps of {ranging.values} values from {ranging.antennas} antenna(s), "
                f"{ranging.hop:.3g} to a frame, are past the limits: {lib.QUORAD_MAX_SWEEP} "
                f"values, {lib.QUORAD_MAX_ANTENNAS} antennas, and 100 million values a second"
            )
        self._native = Native(size, lib.quorad_ranger_init, struct)

    def seek(self, frame: int) -> int:
        """Starts afresh at that frame of a recording, and gives the sweep to feed first."""
        return int(lib.quorad_ranger_seek(self._native.pointer, frame))

    def feed(self, sweeps: IQ) -> Floats:
        """Takes sweeps [time, antenna, value], and returns the frames that they complete."""
        shape = len(sweeps), self.settings.antennas, self.settings.values
        values = np.ascontiguousarray(sweeps, np.complex64).reshape(shape)
        out = self._room_for(len(values) + 1)
        made = lib.quorad_range(self._native.pointer, floats(values), len(values), floats(out))
        return out[:made]

    def flush(self) -> Floats:
        """The frames that lag behind the end of the input."""
        out = self._room_for(self.settings.clutter + self.settings.window)
        return out[: lib.quorad_ranger_finish(self._native.pointer, floats(out))]

    def _room_for(self, sweeps: int) -> Floats:
        return np.empty((int(sweeps / self.settings.hop) + 2, 2, self.settings.bins), np.float32)
