"""What a site's messages cost on the link."""

from dataclasses import asdict, dataclass
from typing import Any

TCP_IP_BYTES = 40  # IPv4's and TCP's headers, without options


def wire_bytes(topic: str, payload: int) -> int:
    """One MQTT 5 publish at QoS 0 with so many bytes of payload, in a packet of its own."""
    rest = 2 + len(topic.encode()) + 1 + payload  # the topic's length; no properties
    return TCP_IP_BYTES + 1 + (rest.bit_length() + 6) // 7 + rest


@dataclass(slots=True)
class Traffic:
    votes: int = 0
    codeword_bits: int = 0
    vote_bytes: int = 0
    heartbeat_bytes: int = 0
    other_bytes: int = 0
    raw_bytes: float = 0  # what the radars' samples would have taken

    def fields(self, seconds: float) -> dict[str, Any]:
        return {"seconds": round(seconds, 3), **asdict(self), "raw_bytes": round(self.raw_bytes)}
