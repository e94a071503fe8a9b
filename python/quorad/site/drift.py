"""Notices a radar that no longer behaves as it did in training, such as one that was turned."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Set

from quorad.limits import UNKNOWN
from quorad.listening.gathering import Decision
from quorad.model import Model

# These limits are judgements. tests/unit/site/test_drift.py checks in a simulated room that a new
# person sets none off, and that a turned or moved radar does.
RECENT = 30  # motions that are compared with training
FEWEST = 10  # of them, before any warning
ECHO_DRIFT = 8.0  # dB; people differ by less
SHARE_DRIFT = 0.3
_MOVED = ", against {1:.0%} in training; was it moved? Then quorad teach can train it again"
# For each symptom: its warning, and by how much its share of the motions must pass training's.
_SYMPTOMS = {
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
    """Counts each radar's symptoms over its recent motions, and compares them with training."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._recent = defaultdict[tuple[str, str], deque[bool]](lambda: deque(maxlen=RECENT))

    def add(self, decision: Decision, awaited: Set[str]) -> None:
        """Note each radar's part in a decision. `awaited` are those that could have voted."""
        named, ballots = decision.label != UNKNOWN, decision.ballots
        if named:
            for name in awaited:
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
        """Note whether a vote came late. A late one cancels a miss, since the radar did see it."""
        self._recent[name, "late"].append(late)
        if late and True in (missed := self._recent[name, "missed"]):
            missed.remove(True)

    def restart(self, name: str) -> None:
        for symptom in _SYMPTOMS:
            self._recent.pop((name, symptom), None)

    def warnings(self, name: str, echo: float | None) -> Iterator[str]:
        usual = self._model.training.get("usual", {}).get(name, {})
        if echo is not None and abs(change := echo - usual.get("echo", echo)) > ECHO_DRIFT:
            yield (
                f"its echoes are {abs(change):.0f} dB {'weaker' if change < 0 else 'stronger'} "
                "than in training; check its antennas with quorad scope"
            )
        for symptom, (words, drift) in _SYMPTOMS.items():
            recent, trained = self._recent.get((name, symptom), ()), usual.get(symptom, 0)
            if len(recent) < FEWEST:
                continue
            share = sum(recent) / len(recent)
            standard_error = 0.5 / math.sqrt(len(recent))  # of a binomial share, at its largest
            errors = 2 if len(recent) < RECENT / 2 else 1
            if share > trained + drift + errors * standard_error:
                yield words.format(share, trained)
