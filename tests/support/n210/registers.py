"""The FPGA's settings, and what they mean in hertz and decibels."""

from collections import defaultdict

CLOCK = 100_000_000
SPI_CONTROL, SPI_DATA, DUPLEX_PINS = 21, 22, 187
SYNTHESISER = {"rx": 16, "tx": 128}
SHIFT = {"rx": 48, "tx": 160}
RATE = {"rx": 50, "tx": 162}
GAIN_BITS = {"rx": 8, "tx": 24}


class Registers:
    def __init__(self):
        self._words = defaultdict(int)
        self._spi = defaultdict(int)

    def __getitem__(self, register):
        return self._words[register]

    def __setitem__(self, register, value):
        self._words[register] = value
        if register == SPI_DATA:
            self._spi[self[SPI_CONTROL] & 0xFFFFFF, value & 7] = value

    def ticks_per_sample(self, way):
        word = self[RATE[way]]
        return (word & 0xFF) << (word >> 8 & 3).bit_count() or 1

    def gain(self, way):
        return (self[DUPLEX_PINS] >> GAIN_BITS[way] & 63) / 2

    def frequency(self, way):
        first, second, output = (self._spi[SYNTHESISER[way], number] for number in (0, 1, 4))
        lo = 25e6 * ((first >> 15 & 0xFFFF) + (first >> 3 & 0xFFF) / (second >> 3 & 0xFFF or 1))
        if output >> 23 & 1:
            lo /= 1 << (output >> 20 & 7)
        shift = ((self[SHIFT[way]] ^ 1 << 31) - (1 << 31)) * CLOCK / 2**32
        return lo + shift if way == "tx" else lo - shift
