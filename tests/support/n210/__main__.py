"""Serves the radios, and one JSON request a line, until standard input ends."""

import dataclasses
import json
import selectors
import sys
import time

from n210.control import address_of
from n210.device import Device
from n210.live_room import LiveRoom

TICK = 0.004  # seconds
room = LiveRoom()
devices = [Device(address_of(index), room, index) for index in range(int(sys.argv[1]))]


def answer(request):
    match request:
        case ["set", index, changes]:
            devices[index].faults = dataclasses.replace(devices[index].faults, **changes)
            return devices[index].advance(time.monotonic())
        case ["state", index]:
            return devices[index].state()
        case ["play", label, boost_db]:
            return room.play(label, boost_db)
        case ["change_person", seed]:
            return room.change_person(seed)
    raise ValueError(request)


selector = selectors.DefaultSelector()
selector.register(sys.stdin, selectors.EVENT_READ)
for device in devices:
    for port, endpoint in device.sockets.items():
        selector.register(endpoint, selectors.EVENT_READ, (device, port))

while True:
    for key, _ in selector.select(TICK):
        if key.data:
            key.data[0].receive(key.data[1])
        elif line := sys.stdin.readline():
            print(json.dumps(answer(json.loads(line))), flush=True)
        else:
            sys.exit()
    for device in devices:
        device.advance(time.monotonic())
