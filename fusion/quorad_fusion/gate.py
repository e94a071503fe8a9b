"""Applies muting, --min-confidence and --cooldown to decisions before they are published."""

import math
import time
from collections import Counter

from quorad.listening.controls import Controls
from quorad.listening.gathering import Decision
from quorad.protocol.queries import MUTE_FOR


class Gate:
    """Filters decisions, and remembers when anything last moved.

    The votes of a decision that it holds back are counted in `rejected`.
    """

    def __init__(self, controls: Controls, motion_lasts: float, rejected: Counter[str]) -> None:
        self._controls, self._motion_lasts, self._rejected = controls, motion_lasts, rejected
        self._muted_at = self._moved_at = -math.inf

    def state(self, now: float) -> tuple[bool, bool]:
        """Whether something has moved lately, and whether decisions are muted."""
        return now - self._moved_at < self._motion_lasts, now - self._muted_at < MUTE_FOR

    def restore_last_motion(self, moved: float) -> None:
        """Restore the time of the last motion, in Unix time, after a restart of the service."""
        self._moved_at = time.monotonic() - abs(time.time() - moved)

    def mute(self, now: float) -> None:
        self._muted_at = now

    def admit(self, decision: Decision, now: float) -> Decision | None:
        """Return the decision as it is to be published, or None if it is held back."""
        self._moved_at = now
        muted = self.state(now)[1]
        admitted = None if muted else self._controls.apply(decision)
        if admitted is None:
            self._rejected["muted" if muted else "cooldown"] += len(decision.ballots)
        return admitted
