"""What a user may ask of decisions before anything acts on them."""

import math
from dataclasses import replace

from quorad.limits import UNKNOWN
from quorad.listening.gathering import Decision


class Controls:
    def __init__(self, min_confidence: float = 0.0, cooldown: float = 0.0) -> None:
        self._min_confidence, self._cooldown = min_confidence, cooldown
        self._fired: dict[str, float] = {}

    def apply(self, decision: Decision) -> Decision | None:
        """Makes an unsure decision unknown, and drops a class that repeats within the cooldown."""
        if decision.label == UNKNOWN or decision.confidence < self._min_confidence:
            return replace(decision, label=UNKNOWN, confidence=0.0)
        if abs(decision.time - self._fired.get(decision.label, -math.inf)) < self._cooldown:
            return None
        self._fired[decision.label] = decision.time
        return decision
