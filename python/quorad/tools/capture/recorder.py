"""The course of `quorad record`: prompts, takes, and what is said of them."""

import itertools
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import click

from quorad.console.output import plain, print_json
from quorad.datasets.rows import EMPTY
from quorad.errors import InputError, RunError
from quorad.names import fold
from quorad.tools.capture.client import CaptureClient, Mark
from quorad.tools.capture.folder import TakeFolder
from quorad.tools.capture.motions import whole_runs
from quorad.tools.capture.takes import Stretch, View, check_radars
from quorad.tools.inspection.segmenter import Segment, joined

MARGIN = 0.5  # seconds kept before "go", and around a motion that was missed
LEAD = 2.0  # seconds before "go" that show the floor
TRIES = 3  # of one take, with nobody to ask


@dataclass(frozen=True)
class Dialogue:
    """Talks to the operator: as text or JSON events, and with or without questions."""

    as_json: bool
    asks: bool

    def say(self, event: str, text: str | Sequence[str], **fields: Any) -> None:
        if self.as_json:
            print_json({"event": event, **fields})
        else:
            for line in [text] if isinstance(text, str) else text:
                click.echo(plain(line))

    def ask(self, question: str, default: Any, kind: Any = None) -> Any:
        if not self.asks:
            return default
        shown = default not in ("", None)
        return click.prompt(plain(question), default, type=kind, err=True, show_default=shown)


@dataclass
class Recorder:
    client: CaptureClient
    folder: TakeFolder
    dialogue: Dialogue
    person: str
    day: str
    patience: float

    def find_radars(self, radars: Sequence[str]) -> None:
        """Settle which radars to record: those named, or else all that answer.

        In the second case, the radars of the folder's latest take must be among them.
        """
        marks = self.client.find(radars)
        missing = [name for name in self.folder.radars() if name not in marks]
        if missing and not radars:
            try:
                marks |= self.client.find(missing)
            except RunError as error:
                raise RunError(
                    f"{error}, or go on without by naming the rest in --radars"
                ) from None
        self._radars = sorted(marks)
        self._warned: set[str] = set()
        self.dialogue.say("radars", f"Radars: {', '.join(self._radars)}", radars=self._radars)
        self._check(marks)

    def record(self, labels: Sequence[str], repeats: int, seconds: float, countdown: float) -> None:
        """Prompt for the takes that this person and day still lack.

        It goes in rounds, so that no class gets all the fresh takes, or all the tired ones.
        """
        counts = self.folder.counts(self.person, self.day)
        due = [label for done in range(repeats) for label in labels if counts[fold(label)] <= done]
        total = repeats * len(labels)
        if due:
            self._await_lead(countdown)
        for number, label in enumerate(due, total - len(due) + 1):
            for attempt in itertools.count(1):
                text = ["", f"Take {number} of {total}: {label}"]
                self.dialogue.say("prompt", text, label=label, number=number, total=total)
                self.dialogue.ask("Press Enter when ready", "")
                views = self._perform(label, seconds, countdown)
                flaw = self._show(views, label)
                if self._keeps(views, flaw):
                    self._save(views, label)
                    break
                self.dialogue.say("redo", "Not kept.", label=label, reason=flaw)
                if attempt == TRIES and not self.dialogue.asks:
                    raise RunError(f"{label}, try {TRIES}: {flaw}; the same command resumes")
        summary = f"{self.folder.path} has all {total} takes by this person on {self.day}."
        self.dialogue.say("done", summary, recorded=len(due), total=total)

    def add_missed(self, label: str, seconds: float, choice: int | None, end: float) -> None:
        """Add one of the motions in the `seconds` before `end`."""
        stretch = self._stretch(end, seconds)
        for name, problem in stretch.problems.items():
            raise RunError(f"{name} {problem}; go on without by naming the rest in --radars")
        motions = joined(itertools.chain(*stretch.motions.values()))
        if not motions:
            raise RunError(f"no radar saw a motion in the last {seconds:g} s")
        index = len(motions) - self._choose(stretch, motions[::-1], choice)
        earliest = motions[index - 1].stop if index else 0.0
        latest = motions[index + 1].start if index + 1 < len(motions) else seconds
        motion = motions[index]
        for start, stop in itertools.chain(*map(whole_runs, stretch.captures.values())):
            if start <= motion.start and motion.stop <= stop:
                earliest, latest = max(earliest, start), min(latest, stop)
        views = stretch.views(
            max(motion.start - MARGIN, earliest), min(motion.stop + MARGIN, latest)
        )
        if flaw := self._show(views, label):
            raise RunError(f"the motion was not added: {flaw}")
        captures = {name: view.capture for name, view in views.items() if view.capture}
        if take := self.folder.holding(captures):
            raise InputError(f"that motion is already in {self.folder.path}, as {take}")
        self._save(views, label)

    def _await_lead(self, countdown: float) -> None:
        """Wait until every radar will have `LEAD` seconds of samples by "go".

        One that has only just started has not yet heard the rest before a take.
        """
        deadline = time.monotonic() + self.patience
        while time.monotonic() < deadline:
            replies = (m.reply for m in self.client.roll_call(self._radars, self.patience).values())
            if all(r.end and r.end / r.acquisition.rate + countdown >= LEAD for r in replies):
                return
            time.sleep(MARGIN)

    def _choose(self, stretch: Stretch, latest_first: list[Segment], choice: int | None) -> int:
        """List the motions, and return the chosen one's number; 1 is the latest."""
        count = len(latest_first)
        for number, motion in enumerate(latest_first, 1):
            ago = round(stretch.seconds_ago(motion), 1)
            length = round(motion.stop - motion.start, 1)
            text = f"Motion {number}: {ago} s ago, {length} s long, {motion.peak:.0f} dB"
            self.dialogue.say("motion", text, number=number, ago=ago, seconds=length)
        if choice is None:
            # The latest is often the walk to the keyboard, so it is no default.
            choice = 1 if count == 1 else self.dialogue.ask("Which", None, click.IntRange(1, count))
        if choice is None or choice > count:
            raise InputError(f"choose a motion with --motion, from 1 (the latest) to {count}")
        return choice

    def _perform(self, label: str, seconds: float, countdown: float) -> dict[str, View]:
        """Count down, wait while the person moves, and fetch what each radar saw."""
        go = time.monotonic() + countdown
        for left in range(math.ceil(countdown), 0, -1):
            self.dialogue.say("countdown", f"  {left}", left=left)
            time.sleep(max(go - left + 1 - time.monotonic(), 0))
        self.dialogue.say("go", f"  Go: {label}", label=label, seconds=seconds)
        end = time.monotonic() + seconds
        time.sleep(seconds)
        self.dialogue.say("stop", "  Stop.")
        return self._stretch(end, LEAD + seconds).views(LEAD - MARGIN, LEAD + seconds)

    def _stretch(self, end: float, seconds: float) -> Stretch:
        stretch = Stretch(self.client, self._radars, end, seconds, self.patience)
        self._check(stretch.marks)  # an agent may have restarted with other settings
        return stretch

    def _check(self, marks: Mapping[str, Mark]) -> None:
        """Check the radars' settings against the folder's, giving each warning once."""
        acquisitions = {name: mark.reply.acquisition for name, mark in marks.items()}
        for warning in check_radars(acquisitions, self.folder):
            if warning not in self._warned:
                self._warned.add(warning)
                self.dialogue.say("warning", f"Warning: {warning}", warning=warning)

    def _show(self, views: Mapping[str, View], label: str) -> str:
        """Report what each radar saw, and return what is wrong with the take, if anything."""
        width = max(map(len, views))
        lines = [f"  {name:{width}}  {view}" for name, view in views.items()]
        fields = {name: view.fields() for name, view in views.items()}
        self.dialogue.say("take", lines, label=label, radars=fields)
        if problems := [f"{name} {view.problem}" for name, view in views.items() if view.problem]:
            return ", ".join(problems)
        moved = any(view.snr is not None for view in views.values())
        if fold(label) == EMPTY:
            return "something moved" if moved else ""
        return "" if moved else "no radar saw a motion"

    def _keeps(self, views: Mapping[str, View], flaw: str) -> bool:
        """Ask whether to keep the take. The default is yes unless it has a flaw."""
        if not any(view.capture for view in views.values()):
            return False
        question = f"Keep it, though {flaw}?" if flaw else "Keep it?"
        answer = self.dialogue.ask(f"{question} y/n", "n" if flaw else "y", click.BOOL)
        return answer in ("y", True)  # with nobody to ask, the default comes back unconverted

    def _save(self, views: Mapping[str, View], label: str) -> None:
        captures = {name: view.capture for name, view in views.items() if view.capture}
        take = self.folder.add(captures, label, self.person, self.day)
        self.dialogue.say("saved", f"Saved as {take}.", take=take, label=label)
