"""The site's topics, and what arrives on them."""

from typing import NamedTuple


class Message(NamedTuple):
    """What the broker delivered, and when, on the receiver's monotonic clock."""

    topic: str
    payload: bytes
    retained: bool
    arrived: float


class Topics:
    def __init__(self, site: str) -> None:
        self.site = site
        self._radars = f"quorad/{site}/radar/"
        self.every_radar = f"{self._radars}+/+"
        self.fusion_status = f"quorad/{site}/fusion/status"
        self.roll_call = f"quorad/{site}/fusion/call"
        self.decision = f"quorad/{site}/decision"
        self.capture_request = f"quorad/{site}/capture/request"
        self.mute = f"quorad/{site}/mute"
        self.query, self.answer = f"quorad/{site}/query/request", f"quorad/{site}/query/reply"
        self.deploy_request = f"quorad/{site}/deploy/request"
        self.deploy_order = f"quorad/{site}/deploy/order"

    def radar(self, name: str, kind: str) -> str:
        return f"{self._radars}{name}/{kind}"

    def call(self, radar: str) -> str:
        """The topic on which fusion asks one radar for its status, or with no name, all."""
        return f"{self.roll_call}/{radar}" if radar else self.roll_call

    def heard(self, radar: str) -> str:
        """The topic on which fusion asks a radar to keep a motion."""
        return f"quorad/{self.site}/fusion/heard/{radar}"

    def deploy_report(self, service: str) -> str:
        return f"quorad/{self.site}/deploy/report/{service}"

    def deploy_part(self, service: str) -> str:
        return f"quorad/{self.site}/deploy/part/{service}"

    def split(self, topic: str) -> tuple[str, str]:
        """Split a radar's topic into its name and the kind of message; both empty for others."""
        if not topic.startswith(self._radars):
            return "", ""
        name, _, kind = topic.removeprefix(self._radars).partition("/")
        return name, kind


VOTE_KINDS = {"votes": "vote", "vectors": "vector"}  # a topic's last level, by strategy
