"""Emulated N210s in a simulated room, for the real libuhd to drive.

    with private_network(), Emulator(radios=3) as emulator:
        radio = emulator.radios[0]          # .name .source .carrier .arguments
        emulator.play("push")
        radio.set(mute=True)

In a test, the `emulator` fixture (n210.fixtures) does the first line.
"""

from n210.control import Emulator, Radio
from n210.network import private_network

__all__ = ["Emulator", "Radio", "private_network"]
