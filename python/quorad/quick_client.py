"""A paho client that takes QoS 0 messages in bulk.

paho spends four system calls and several objects on each. This reads whatever has arrived at
once, picks out those messages, and leaves every other packet to paho.
"""

import io
from collections.abc import Callable

from paho.mqtt.client import PUBLISH, Client
from paho.mqtt.enums import MQTTErrorCode, MQTTProtocolVersion

BLOCK = 1 << 16
RETAIN = 1  # the flag in a packet's first byte


class QuickClient(Client):
    """Call `deliver_to` before connecting. Messages at QoS 1 still go to `on_message`."""

    def deliver_to(self, deliver: Callable[[str, bytes, bool], None]) -> None:
        """`deliver` gets the topic, the payload and whether it was retained."""
        self._deliver = deliver
        self._arrived = bytearray()
        self._for_paho = io.BytesIO()
        self._read_error: OSError | None = None

    def loop_read(self, max_packets: int = 1) -> MQTTErrorCode:
        try:
            block = super()._sock_recv(BLOCK)
            if not block:
                raise ConnectionError("the connection was closed")
        except BlockingIOError:
            return MQTTErrorCode.MQTT_ERR_SUCCESS
        except OSError as error:
            self._read_error = error
            return super().loop_read()
        data = self._arrived
        data += block
        has_properties = self.protocol == MQTTProtocolVersion.MQTTv5
        start = 0
        while (body := _counted(data, start + 1)) and body[1] <= len(data):
            begin, end = body
            if data[start] & ~RETAIN == PUBLISH:
                topic_end = payload = begin + 2 + int.from_bytes(data[begin : begin + 2])
                if has_properties:
                    _, payload = _counted(data, topic_end) or body
                topic = data[begin + 2 : topic_end].decode(errors="replace")
                self._deliver(topic, bytes(data[payload:end]), data[start] != PUBLISH)
            else:
                self._for_paho = io.BytesIO(data[start:end])
                if (result := super().loop_read()) or self.socket() is None:
                    return result
            start = end
        del data[:start]
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _sock_recv(self, bufsize: int) -> bytes:
        if data := self._for_paho.read(bufsize):
            return data
        raise self._read_error or BlockingIOError


def _counted(data: bytearray, at: int) -> tuple[int, int] | None:
    """Where the bytes that MQTT's variable-length count at `at` announces begin and end."""
    count = shift = 0
    while at < len(data):
        byte = data[at]
        at += 1
        count |= (byte & 0x7F) << shift
        if byte < 0x80:
            return at, at + count
        shift += 7
        if shift == 28:  # a count has four bytes at most; paho refuses this packet
            return at, at
    return None
