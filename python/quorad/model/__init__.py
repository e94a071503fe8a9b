"""A site's model: each radar's part, the fusion rules and the file."""

from quorad.core.block import Ballot, Vote
from quorad.model.file import load_model
from quorad.model.model import Model, Verdict
from quorad.model.radar import Motion, RadarModel

__all__ = ["Ballot", "Model", "Motion", "RadarModel", "Verdict", "Vote", "load_model"]
