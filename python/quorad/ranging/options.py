"""What users say about a file of sweeps or range profiles when the file does not."""

import dataclasses
import math

from quorad.errors import InputError

KINDS = ("sweeps", "profiles", "pulses")
AXES = ("take", "antenna", "time", "bin", "iq")


@dataclasses.dataclass(frozen=True)
class RangeOptions:
    kind: str | None = None
    sweep_rate: float | None = None
    band: tuple[float, float] | None = None
    range_step: float | None = None
    variable: str | None = None
    axes: str | None = None
    antenna: int | None = None
    max_range: float | None = None
    max_doppler: float | None = None

    def __post_init__(self) -> None:
        for name in ("sweep_rate", "range_step", "max_range", "max_doppler"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"--{name.replace('_', '-')} must be above 0, not {value:g}")
        if self.band and not 1e6 <= self.band[0] < self.band[1] < math.inf:
            raise InputError("--band takes the first and last frequency in Hz: 0.5e9 2.5e9")
        if self.kind not in (None, *KINDS):
            raise InputError(f"--kind must be one of {', '.join(KINDS)}")


NO_OPTIONS = RangeOptions()
