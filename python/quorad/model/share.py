"""What one radar's agent needs of a site's model."""

from dataclasses import dataclass

from quorad.model.container import sealed
from quorad.model.radar import RadarModel

SHARE = "radar's share"  # its kind, in the container


@dataclass(frozen=True)
class Share:
    id: str  # of the whole model
    voters: tuple[str, ...]
    radar: RadarModel

    @property
    def tag(self) -> int:
        return int(self.id[:2], 16)

    @property
    def strategy(self) -> str:
        return "vectors" if self.radar.sends_vectors else "votes"

    def encode(self) -> bytes:
        """Its file's content."""
        fields = {"kind": SHARE, "id": self.id, "voters": self.voters, "strategy": self.strategy}
        radar = self.radar
        return sealed(fields | {"radar": radar.fields()}, radar.arrays(), radar.block.version)
