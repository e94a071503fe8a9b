"""The `usrp:` source: a CW radar on any full-duplex UHD device."""

from contextlib import ExitStack
from functools import partial

from quorad_edge.sources.driver import RadioError, Read
from quorad_edge.sources.duplex import Duplex
from quorad_edge.sources.radio import NOT_FOR_RADIOS, Radio, device_args
from quorad_edge.sources.settings import RadioSettings, Tuning
from quorad_edge.sources.stream import SourceOptions
from quorad_edge.sources.usrp import uhd
from quorad_edge.sources.usrp.device import Usrp
from quorad_edge.sources.usrp.families import Target


def _open(target: Target, tuning: Tuning, owner: ExitStack) -> Read:
    target.check_addresses()  # its subnet may have come up since the start
    try:
        device = Usrp(owner, target.device_args(tuning.rate), target.family.stops_on_overflow)
    except uhd.UhdError as error:
        if error.code != uhd.NO_DEVICE:
            raise
        raise RadioError(target.describe_not_found()) from None
    return Duplex(owner, device, tuning).read


def usrp(
    source: str, settings: RadioSettings, rate: float | None, swapped: bool | None = None
) -> Radio:
    target = Target.of(device_args(source))
    family = target.family
    tuning = settings.tuning(rate or family.rate, family.gains, family.antennas)
    return Radio(source, tuning.acquisition(swapped), target.place, partial(_open, target, tuning))


def open_source(address: str, options: SourceOptions) -> Radio:
    options.refuse("a radio", *NOT_FOR_RADIOS)
    return usrp(address, options.radio, options.reading.rate, options.reading.swapped)
