"""The N210's soft CPU: discovery, EEPROMs and its own registers."""

import struct

VERSION = 12
NO_GPS = 0x1234ABCD
FPGA_READBACK = 0x5C00
N210, CBX_RX, CBX_TX = 0x0A11, 0x67, 0x66


def _motherboard(serial):
    memory = bytearray(b"\xff" * 256)
    memory[:2] = struct.pack("<H", N210)
    memory[0x18:0x38] = struct.pack("9s23s", serial.encode(), b"emulated")
    return memory


def _daughterboard(kind):
    head = struct.pack("<BH28x", 0xDB, kind)
    return (head + bytes([-sum(head) % 256])).ljust(256, b"\xff")


class Firmware:
    def __init__(self, serial, read_back):
        self._read_back = read_back
        self._registers = {3: NO_GPS, 7: 4}
        self._eeproms = {
            0x50: _motherboard(serial),
            0x54: _daughterboard(CBX_TX),
            0x55: _daughterboard(CBX_RX),
        }
        self._offset = 0

    def reply(self, request):
        _, kind, sequence = struct.unpack_from(">3I", request)
        body, length = request[12:36], 36
        match chr(kind):
            case "r":
                address, value, action = struct.unpack_from(">IIB", body)
                body = struct.pack(">IIB", address, self._register(address, value, action), action)
            case "h":
                self._offset = body[2]
            case "i":
                memory = self._eeproms.get(body[0], b"\xff" * 256)
                body = body[:2] + memory[self._offset :][: body[1]]
                self._offset += body[1]
            case "l":
                length = max(length, *struct.unpack_from(">I", body))
                body = struct.pack(">I", len(request))
        head = struct.pack(">3I", VERSION, ord(chr(kind).upper()), sequence)
        return (head + body).ljust(length, b"\0")

    def _register(self, address, value, action):
        if action in (1, 2):
            return self._read_back((address - FPGA_READBACK) // 4)
        if action == 6:
            self._registers[address] = value
        return self._registers.get(address, 0) if action == 5 else value
