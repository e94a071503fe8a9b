"""List `network` or `emulator` first among a test's arguments: whatever is set up after it, such
as `mosquitto`, `spawn`'s processes and `observe`, is then inside the same private network."""

import ctypes.util
import os
from contextlib import ExitStack

import pytest

from brokers import find_program
from n210 import Emulator, private_network


def _lacking(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


@pytest.fixture
def network():
    find_program("ip")
    with ExitStack() as stack:
        try:
            stack.enter_context(private_network())
        except PermissionError:
            _lacking("root, or `unshare -Urn`, for a network namespace")
        yield


@pytest.fixture
def emulator(network):
    """Three radios. One that no agent opens costs nothing."""
    if not ctypes.util.find_library("uhd"):
        _lacking("libuhd")
    with Emulator() as running:
        yield running
