"""One N210 with a CBX, as it looks from the network and from the air."""

import socket
import struct
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from n210.firmware import Firmware
from n210.registers import CLOCK, Registers

FIRMWARE, RX, TX, SECOND_RX, COMMANDS = PORTS = 49152, 49156, 49157, 49158, 49159
SET_TIME, TIME_LOW, RX_COMMAND, RX_ISSUE, RX_STREAM_ID, RX_PACKET, RX_CLEAR = (
    10, 11, 32, 34, 37, 39, 40,
)  # fmt: skip
TX_CLEAR, TX_REPORT_TICKS = 144, 148
FLOW, BURST_ENDED, UNDERFLOW, OVERFLOW = 0, 1, 2, 8
FPGA_VERSION = 0x000B0001
SIMULATED_GAIN = 15.0  # dB, both ways together, at which a tone of 0.7 gives the room's own levels
NOISE = 5e-5  # of full scale, with no carrier


@dataclass
class Faults:
    powered: bool = True
    mute: bool = False  # the cable is out
    rx_locked: bool = True
    tx_locked: bool = True
    dead_carrier: bool = False  # the amplifier is gone, which UHD cannot see
    extra_gain_db: float = 0.0
    overflow: bool = False  # happens once
    drop: int = 0  # the next so many packets of samples


class Device:
    def __init__(self, address, room, index):
        self.faults = Faults()
        self._room, self._index = room, index
        self._radiated = []
        self._clipped = 0
        self._rng = np.random.default_rng(index)
        self.sockets = {port: socket.socket(type=socket.SOCK_DGRAM) for port in PORTS}
        for port, endpoint in self.sockets.items():
            endpoint.bind((address, port))
            endpoint.setblocking(False)
        # The real queue holds 1 MiB. Option 33 is SO_RCVBUFFORCE, which passes rmem_max.
        try:
            self.sockets[TX].setsockopt(socket.SOL_SOCKET, 33, 1 << 20)
        except PermissionError:
            self.sockets[TX].setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        self._boot()

    def state(self):
        return {"on_air": self._on_air(), "radiated": self._radiated, "clipped": self._clipped}

    def receive(self, port):
        with suppress(BlockingIOError):
            while True:
                packet, sender = self.sockets[port].recvfrom(9000)
                if self.faults.mute or not self.faults.powered:
                    continue
                if port == FIRMWARE:
                    self.sockets[port].sendto(self._firmware.reply(packet), sender)
                elif packet[4:8] == bytes(4):
                    self._hosts[port] = sender
                elif port == COMMANDS:
                    self._command(packet)
                elif port == TX:
                    self._enqueue(packet)

    def advance(self, now):
        if not self.faults.powered:
            self._boot()
        self._transmit(now)
        self._log_radiation(now)
        if self._rx_tick is not None:
            self._stream(now)

    def _boot(self):
        self._registers = Registers()
        self._firmware = Firmware(f"EMU{self._index}", self._read_back)
        self._hosts = {}
        self._epoch = time.monotonic()
        self._rx_tick = None  # of the next sample, while streaming
        self._rx_count = 0
        self._tx_count = 0
        self._reported = 0.0
        self._clear_tx()

    def _clear_tx(self):
        self._queue = deque()
        self._played = 0xFFFFFFFF
        self._playing_until = None
        self._ends_burst = False
        self._tone = 0.0

    def _ticks(self):
        return int((time.monotonic() - self._epoch) * CLOCK)

    def _send(self, port, packet):
        if port in self._hosts and not self.faults.mute:
            with suppress(OSError):  # a test may take the route away
                self.sockets[port].sendto(packet, self._hosts[port])

    def _read_back(self, index):
        high, low = divmod(self._ticks(), 1 << 32)
        locks = self.faults.rx_locked | self.faults.tx_locked << 16
        return {9: locks, 10: high, 11: low, 12: FPGA_VERSION}.get(index, 0)

    def _command(self, packet):
        header, command, value = struct.unpack(">3I", packet[4:8] + packet[-8:])
        if command & 0x100:
            self._write(command & 0xFF, value)
        answer = 0 if command & 0x100 else self._read_back(command & 0xFF)
        self._send(COMMANDS, struct.pack(">4I", 0x50000004 | header & 0xF0000, 0, command, answer))

    def _write(self, register, value):
        self._registers[register] = value
        if register == SET_TIME:
            self._epoch = time.monotonic() - (value << 32 | self._registers[TIME_LOW]) / CLOCK
        elif register == RX_STREAM_ID:
            self._rx_count = 0
        elif register == RX_CLEAR:
            self._rx_tick = None
        elif register == RX_ISSUE:
            continuous = self._registers[RX_COMMAND] >> 29 & 1
            self._rx_tick = self._ticks() if continuous else None
        elif register == TX_CLEAR:
            self._clear_tx()

    def _enqueue(self, packet):
        sequence, header = struct.unpack_from(">2I", packet)
        timed = 2 * bool(header >> 20 & 3)
        samples = (header & 0xFFFF) - 1 - timed - (header >> 26 & 1)
        tone = abs(complex(*struct.unpack_from(">2h", packet, 8 + 4 * timed))) / 32767
        self._queue.append((sequence, samples, tone, bool(header >> 24 & 1)))

    def _transmit(self, now):
        if self._playing_until is None and self._queue:
            self._playing_until = now
        while self._playing_until is not None and self._playing_until <= now:
            if self._ends_burst or not self._queue:
                self._report(BURST_ENDED if self._ends_burst else UNDERFLOW)
                self._playing_until, self._ends_burst, self._tone = None, False, 0.0
                break
            self._played, samples, self._tone, self._ends_burst = self._queue.popleft()
            self._playing_until += samples * self._registers.ticks_per_sample("tx") / CLOCK
        every = self._registers[TX_REPORT_TICKS]
        if every >> 31 and now - self._reported >= (every & 0xFFFFFF) / CLOCK:
            self._reported = now
            self._report(FLOW)

    def _report(self, code):
        header = 0x50100006 | self._tx_count % 16 << 16
        self._tx_count += 1
        self._send(TX, struct.pack(">IIQII", header, 2, self._ticks(), code, self._played))

    def _on_air(self):
        return bool(self._radiated) and self._radiated[-1]["off"] is None

    def _log_radiation(self, now):
        setting = {"frequency": self._registers.frequency("tx"), "gain": self._registers.gain("tx")}
        sending = self._tone > 0 and not self.faults.dead_carrier
        if self._on_air() and not (sending and setting.items() <= self._radiated[-1].items()):
            self._radiated[-1]["off"] = now
        if sending and not self._on_air():
            self._radiated.append(setting | {"on": now, "off": None})
            self._room.tune(self._index, setting["frequency"])

    def _stream(self, now):
        size, step = self._registers[RX_PACKET], self._registers.ticks_per_sample("rx")
        if self.faults.overflow:
            header = 0x50100005 | self._rx_count % 16 << 16
            self._send(RX, struct.pack(">IIQI", header, 3, self._rx_tick, OVERFLOW))
            self.faults.overflow, self._rx_tick = False, None
            return
        packets = size and int(((now - self._epoch) * CLOCK - self._rx_tick) // (size * step))
        if packets <= 0:
            return
        times = self._epoch + (self._rx_tick + step * np.arange(packets * size)) / CLOCK
        words = np.rint(self._hear(times).view(np.float32) * 32767).astype(">i2")
        for samples in words.reshape(packets, -1):
            header = 0x14100000 | self._rx_count % 16 << 16 | size + 5
            if self.faults.drop:
                self.faults.drop -= 1
            else:
                head = struct.pack(">IIQ", header, 3, self._rx_tick)
                self._send(RX, head + samples.tobytes() + b"\0\x10\0\0")
            self._rx_count += 1
            self._rx_tick += size * step

    def _hear(self, times):
        registers, faults = self._registers, self.faults
        apart = abs(registers.frequency("tx") - registers.frequency("rx"))
        if not (self._on_air() and apart < 0.1 and faults.rx_locked and faults.tx_locked):
            return (NOISE * self._rng.standard_normal(2 * len(times), np.float32)).view(
                np.complex64
            )
        db = registers.gain("rx") + registers.gain("tx") + faults.extra_gain_db - SIMULATED_GAIN
        samples = self._room.heard_by(self._index, times) * (10 ** (db / 20) * self._tone / 0.7)
        # The ADC sees the echo turning at the LO offset, so it limits the magnitude.
        magnitudes = np.abs(samples)
        self._clipped += int(np.count_nonzero(magnitudes > 1))
        return samples / np.maximum(magnitudes, 1)
