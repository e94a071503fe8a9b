"""Notices a radar that no longer behaves as it did in training, such as one that was turned."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Set

from quorad.limits import UNKNOWN
from quorad.listening.gathering import Decision
from quorad.model import Model

RECENT = 30  # motions
FEWEST = 10
ECHO_DRIFT = 8.0  # dB; people differ by less
SHARE_DRIFT = 0.3
_MOVED = ", against {1:.0%} in training; was it moved? Then quorad teach can train it again"
# How each is worded, and by how much its share must pass training's.
_HABITS = {
    "missed": ("it missed {0:.0%} of the motions that the others named" + _MOVED, SHARE_DRIFT),
    "unknown": (
        "it did not know {0:.0%} of the motions that the others named" + _MOVED,
        SHARE_DRIFT,
    ),
    "disagreed": ("it disagreed with {0:.0%} of the decisions" + _MOVED, SHARE_DRIFT),
    "spoiled": (
        "{0:.0%} of the motions ended as unknown though another radar knew them; "
        "does it have another radar's name, or was it moved? See quorad teach",
        0.45,  # a radar alone mistakes some strangers for gestures
    ),
    # Passers-by and pets are unknown too, so this takes nearly all of a full count.
    "strange": (
        "{0:.0%} of the motions were unknown to it and to the site; if they were gestures, "
        "check that it stands where its name stood in training",
        0.75,
    ),
    "late": ("{0:.0%} of its votes came too late to count; check its link", SHARE_DRIFT),
}


class Drift:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._recent = defaultdict[tuple[str, str], deque[bool]](lambda: deque(maxlen=RECENT))

    def add(self, decision: Decision, awaited: Set[str]) -> None:
        named, ballots = decision.label != UNKNOWN, decision.ballots
        for name in awaited if named else ():
            self._recent[name, "missed"].append(name not in ballots)
        knowing = [name for name, ballot in ballots.items() if ballot is not None]
        for name, ballot in ballots.items():
            if awaited <= ballots.keys():
                spoiled = not named and any(other != name for other in knowing)
                self._recent[name, "spoiled"].append(spoiled)
                self._recent[name, "strange"].append(not named and ballot is None)
            if named and len(ballots) > 1:
                self._recent[name, "unknown"].append(ballot is None)
                if ballot is not None:
                    own = self._model.favourite(name, ballot)
                    self._recent[name, "disagreed"].append(own != decision.label)

    def note_arrival(self, name: str, late: bool) -> None:
        """Of each vote. A late one shows that the radar did not miss the motion."""
        self._recent[name, "late"].append(late)
        if late and True in (missed := self._recent[name, "missed"]):
            missed.remove(True)

    def restart(self, name: str) -> None:
        for habit in _HABITS:
            self._recent.pop((name, habit), None)

    def warnings(self, name: str, echo: float | None) -> Iterator[str]:
        usual = self._model.training.get("usual", {}).get(name, {})
        if echo is not None and abs(change := echo - usual.get("echo", echo)) > ECHO_DRIFT:
            yield (
                f"its echoes are {abs(change):.0f} dB {'weaker' if change < 0 else 'stronger'} "
                "than in training; check its antennas with quorad scope"
            )
        for habit, (words, drift) in _HABITS.items():
            recent, trained = self._recent.get((name, habit), ()), usual.get(habit, 0)
            if len(recent) < FEWEST:
                continue
            # A share of few motions is uncertain, by up to this much.
            share, chance = sum(recent) / len(recent), 0.5 / math.sqrt(len(recent))
            if share > trained + drift + chance * (1 + (len(recent) < RECENT / 2)):
                yield words.format(share, trained)
