"""Stand-ins for the C libraries of radios that no emulator speaks for. Each is a `load()`."""

import time
from collections import defaultdict

import numpy as np

from quorad_edge.sources.soapy import api
from quorad_edge.sources.usrp import uhd

LEAKAGE = 0.1  # of what is sent


def _samples(ffi, buffers, count):
    return np.frombuffer(ffi.buffer(buffers[0], 8 * count), np.complex64)


class B2xx:
    """libuhd with one B210, after lib/usrp/b200 and ad9361_ctrl.hpp of UHD 4.3."""

    SERIAL, PACKET, USB_ERROR, OVERFLOW = "31C9237", 2040, 21, 8

    def __init__(self):
        self.plugged, self.overflow = True, False
        self.opened_with, self.commands, self.settings = [], [], {}
        self._error, self._code, self._first = b"", 0, 0
        self._dry_at = 0.0  # when its queue of tone runs out

    def __call__(self):
        return defaultdict(lambda: lambda *_: 0, {n: self._function(n) for n in uhd.FUNCTIONS})

    @property
    def on_air(self):
        return self.plugged and time.monotonic() < self._dry_at

    def _function(self, name):
        way = "rx" if "rx_" in name else "tx"
        own = getattr(self, name, None)
        either = getattr(self, name.replace(f"{way}_", ""), None)

        def function(*arguments):
            on_usb = name.startswith(("usrp_set", "usrp_get")) or name.endswith(("send", "cmd"))
            if on_usb and not self.plugged:
                return self._fail(self.USB_ERROR, "USBError -4: usb submit failed")
            return (own(*arguments) if own else either and either(way, *arguments)) or 0

        return function

    def _fail(self, code, message):
        self._error = message.encode()
        return code

    def get_last_error(self, message, _size):
        uhd.ffi.memmove(message, self._error, len(self._error))

    def usrp_make(self, _handle, text):
        args = dict(pair.split("=") for pair in text.decode().split(","))
        self.opened_with.append(args)
        ours = args.get("serial", self.SERIAL) == self.SERIAL and args["type"] == "b200"
        if "addr" in args or not (ours and self.plugged):
            return self._fail(uhd.NO_DEVICE, "LookupError: KeyError: No devices found")
        self._queue = int(args.get("num_send_frames", 16)) * self.PACKET
        return 0

    def usrp_set_rate(self, way, _device, rate, _channel):
        self.settings[way, "rate"] = self._rate = max(rate, 220e3 / 512)

    def usrp_get_rate(self, way, _device, _channel, answer):
        answer[0] = self.settings[way, "rate"]

    def usrp_set_freq(self, way, _device, request, _channel, result):
        result.lo = np.clip(request.lo, 50e6, 6e9)
        reach = 51.2e6 / 2  # of the digital shift, at the automatic master clock
        self.settings[way, "freq"] = np.clip(request.target, result.lo - reach, result.lo + reach)

    def usrp_get_freq(self, way, _device, _channel, answer):
        answer[0] = self.settings[way, "freq"]

    def usrp_set_gain(self, way, _device, gain, *_):
        most, step = (76, 1) if way == "rx" else (89.75, 0.25)
        self.settings[way, "gain"] = round(np.clip(gain, 0, most) / step) * step

    def usrp_get_gain(self, way, _device, _channel, _stage, answer):
        answer[0] = self.settings[way, "gain"]

    def usrp_set_antenna(self, way, _device, name, _channel):
        if name not in ((b"TX/RX", b"RX2") if way == "rx" else (b"TX/RX",)):
            return self._fail(43, "ValueError: unknown antenna option")
        self.settings[way, "antenna"] = name
        return 0

    def usrp_get_antenna(self, way, _device, _channel, name, _size):
        uhd.ffi.memmove(name, self.settings[way, "antenna"], len(self.settings[way, "antenna"]))

    def sensor_value_to_bool(self, _sensor, answer):
        answer[0] = True

    def streamer_max_num_samps(self, _way, _streamer, answer):
        answer[0] = self.PACKET

    def tx_streamer_send(self, _streamer, _buffers, count, _place, _timeout, sent):
        now = time.monotonic()
        queued = max(self._dry_at - now, 0)
        room = int(self._queue - queued * self._rate) // self.PACKET * self.PACKET
        sent[0] = max(min(count, room), 0)
        self._dry_at = now + queued + sent[0] / self._rate

    def tx_streamer_recv_async_msg(self, _streamer, _event, timeout, arrived):
        if timeout:  # the burst has been ended
            time.sleep(min(max(self._dry_at - time.monotonic(), 0), timeout))
            arrived[0] = not self.on_air

    def async_metadata_event_code(self, _event, code):
        code[0] = uhd.BURST_ENDED

    def rx_streamer_issue_stream_cmd(self, _streamer, command):
        self.commands.append(command.mode)
        self._began, self._next = time.monotonic(), 0

    def rx_streamer_recv(self, _streamer, buffers, count, _metadata, timeout, _one, got):
        self._code = self.OVERFLOW if self.overflow else 0 if self.plugged else uhd.TIMEOUT
        self._next += self.overflow * self.PACKET  # UHD itself restarts the stream
        self.overflow = False
        if not self._code:
            self._first, self._next, got[0] = self._next, self._next + count, count
            time.sleep(max(self._began + self._next / self._rate - time.monotonic(), 0))
            _samples(uhd.ffi, buffers, count)[:] = LEAKAGE * self.on_air

    def rx_metadata_error_code(self, _metadata, code):
        code[0] = self._code

    def rx_metadata_time_spec(self, _metadata, seconds, fraction):
        seconds[0], fraction[0] = 0, self._first / self._rate


class PlainSdr:
    """SoapySDR with a radio that has no digital shift and no stamps, and whose writes block.

    It hears its own tone, an echo `DOPPLER` Hz above that, and an offset at its oscillator.
    """

    DOPPLER, ECHO, OFFSET, MTU, QUEUE = 100.0, 0.01, 0.2, 4096, 0.1

    def __init__(self, full_duplex=True):
        self.settings, self.overflow = {}, False
        self.written = np.zeros(4, np.complex64)  # one period of the latest write
        self._sent = self._read = 0
        self._constants = {"getFullDuplex": full_duplex, "getStreamMTU": self.MTU}
        self._constants |= {"getNumChannels": 1, "hasGainMode": True, "readStreamStatus": -5}

    def __call__(self):
        return {name: self._function(name.partition("_")[2]) for name in api.FUNCTIONS}

    def _function(self, name):
        def keep(_device, direction, _channel, value, *_):
            self.settings[direction, name[3:]] = value

        if hasattr(self, name):
            return getattr(self, name)
        if name.startswith("set") and name != "setupStream":
            return keep
        if name in ("getSampleRate", "getFrequency", "getGain"):
            return lambda _device, direction, _channel: self.settings[direction, name[3:]]
        return lambda *_: self._constants.get(name, 0)

    def listChannelSensors(self, *_):
        return api.ffi.NULL

    def getGainRange(self, *_):
        return api.ffi.new("range *", (-12, 64, 1))[0]

    def activateStream(self, *_):
        self._began, self._rate = time.monotonic(), self.settings[1, "SampleRate"]

    def _until(self, sample, early=0.0):
        time.sleep(max(self._began + sample / self._rate - early - time.monotonic(), 0))

    def writeStream(self, _device, _stream, buffers, count, *_):
        count = min(count, self.MTU - 1)  # so that a write ends within the tone's period
        self.written = np.roll(_samples(api.ffi, buffers, count)[:4], self._sent % 4)
        self._sent += count
        self._until(self._sent, self.QUEUE)
        return count

    def readStream(self, _device, _stream, buffers, count, *_):
        if self.overflow:
            self.overflow, self._read = False, self._read + 50_000
            self._until(self._read)
            return -4
        numbers = self._read + np.arange(min(count, self.MTU))
        self._read += len(numbers)
        self._until(self._read)
        echo = self.ECHO * np.exp(2j * np.pi * self.DOPPLER / self._rate * numbers)
        heard = self.written[numbers % 4] * (LEAKAGE + echo) + self.OFFSET
        _samples(api.ffi, buffers, len(numbers))[:] = heard
        return len(numbers)
