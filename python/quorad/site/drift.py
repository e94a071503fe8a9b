"""Notices a radar that no longer behaves as it did in training, such as one that was turned."""

from collections import defaultdict, deque
from collections.abc import Iterator, Set

from quorad.limits import UNKNOWN
from quorad.listening.gathering import Decision
from quorad.model import Model

RECENT = 30  # motions
FEWEST = 10
ECHO_DRIFT = 8.0  # dB; people differ by less
SHARE_DRIFT = 0.3
_HABITS = {
    "missed": "missed {:.0%} of the motions that the others named",
    "unknown": "did not know {:.0%} of its motions",
    "disagreed": "disagreed with {:.0%} of the decisions",
}


class Drift:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._recent = defaultdict[tuple[str, str], deque[bool]](lambda: deque(maxlen=RECENT))

    def add(self, decision: Decision, awaited: Set[str]) -> None:
        named = decision.label != UNKNOWN
        for name in awaited if named else ():
            self._recent[name, "missed"].append(name not in decision.ballots)
        for name, ballot in decision.ballots.items():
            # What all radars find strange is a strange motion, and says nothing of one of them.
            if named or len(awaited) == 1:
                self._recent[name, "unknown"].append(ballot is None)
            if named and ballot is not None and len(decision.ballots) > 1:
                own = self._model.favourite(name, ballot)
                self._recent[name, "disagreed"].append(own != decision.label)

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
        for habit, words in _HABITS.items():
            recent, trained = self._recent.get((name, habit), ()), usual.get(habit, 0)
            if (
                len(recent) >= FEWEST
                and (share := sum(recent) / len(recent)) > trained + SHARE_DRIFT
            ):
                yield f"it {words.format(share)}, against {trained:.0%} in training; was it moved?"
