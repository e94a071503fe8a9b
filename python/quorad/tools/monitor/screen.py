"""Draws an overview's snapshot so that it fits a terminal. Names go in as Text, never markup."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.filesize import decimal
from rich.text import Text

from quorad.console.output import plain
from quorad.limits import UNKNOWN
from quorad.protocol.statuses import State

_Json = dict[str, Any]

LONGEST_NAME = 20  # cells
LONGEST_TEXT = 500  # characters
BAR_COLUMN = range(9, 19)  # the cells that one class may take
FRESH = 3.0  # seconds for which a vote is bright
_STYLES = {State.VOTING: "green", State.WAITING: "cyan", State.NO_BITS: "dim"}
_FIGURES = {"dBFS": "level", "echo": "echo", "gaps": "gaps"}


def draw(console: Console, view: _Json, trouble: str) -> Text:
    """Lay out a snapshot for the terminal's size.

    When lines are short, radars come before explanations, and those before old decisions.
    """
    width, height = console.size
    top = [_heading(view), *_wrapped(console, _alerts(view, trouble))]
    bottom = _wrapped(console, [_rejected(view["fusion"]), *_link(view)])
    decisions = _decisions(view["decisions"])
    notes = _wrapped(console, _notes(view["radars"]))
    room = height - len(top) - len(bottom) - 1
    radars = _radars(view, width, room - min(len(notes), 1), room - len(notes) - 7)
    notes = _at_most(notes, room - len(radars), "… more in a taller window, or with --json")
    parts = [top, radars, notes, decisions[:1], bottom]
    spare = height - sum(map(len, parts))
    gap = [Text()] if spare >= 6 else []
    parts[3] = decisions[: 1 + max(spare - 4 * len(gap), 0)]
    spaced = [line for part in parts if part for line in (*gap, *part)]
    lines = spaced[len(gap) :][:height]  # no gap above the first part
    for line in lines:
        line.rstrip()
        line.truncate(width, overflow="ellipsis")
    return Text("\n", no_wrap=True, end="").join(lines)


def _text(words: object, style: str = "") -> Text:
    return Text.assemble((plain(str(words)[:LONGEST_TEXT]), style))


def _cell(words: object, width: int, style: str = "") -> Text:
    cell = _text(words, style)
    cell.truncate(width, overflow="ellipsis", pad=True)
    return cell + " "


def _widest(names: Iterable[str], least: int) -> int:
    return min(max([least, *(_text(name).cell_len for name in names)]), LONGEST_NAME)


def _wrapped(console: Console, texts: Iterable[Text]) -> list[Text]:
    return [line for text in texts for line in text.wrap(console, console.width)]


def _at_most(lines: list[Text], room: int, more: str) -> list[Text]:
    """Cut the lines to `room`, ending with `more` if any were dropped."""
    if len(lines) <= room:
        return lines
    return [*lines[: room - 1], _text(more, "dim")] if room > 1 else lines[: max(room, 0)]


def _heading(view: _Json) -> Text:
    radars = view["radars"]
    voting = sum(radar["state"] == State.VOTING for radar in radars)
    all_healthy = radars and all(radar["state"] in _STYLES for radar in radars)
    online = view["fusion"]["online"]
    model = view["fusion"]["model"] or view["model"]
    return Text("  ").join(
        [
            _text(f"Site {view['site']}", "bold"),
            _text(f"{voting} of {len(radars)} voting", "green" if all_healthy else "bold red"),
            _text("fusion online", "green") if online else _text("fusion offline", "bold red"),
            _text(f"model {model}" if model else "", "dim"),
        ]
    )


def _alerts(view: _Json, trouble: str) -> Iterable[Text]:
    if trouble:
        yield _text(f"Broker trouble, so this view may be stale: {trouble}", "bold white on red")
    fusion = view["fusion"]
    if fusion["online"] and view["model"] not in (None, fusion["model"]):
        yield _text(f"--model is {view['model']}, which is not the one that fusion runs", "yellow")


def _radars(view: _Json, width: int, room: int, comfortable: int) -> list[Text]:
    """Draw the table of radars in up to `room` lines.

    Vote bars stand beside the radars if there is width, or else below them if the table then fits
    in `comfortable` lines, or else shrink to a character each.
    """
    radars, classes = view["radars"], view["classes"]
    if not radars:
        return [_text("No radar has been heard. Are the agents running, with this --site?")]
    if len(radars) >= room:
        radars = sorted(radars, key=lambda r: (r["state"] in _STYLES, not r["warnings"]))
    names = _widest((radar["name"] for radar in radars), len("radar"))
    states = _widest((_state(radar) for radar in radars), len("waiting"))
    figures = "".join(f"{title:>4} " for title in _FIGURES)
    head = _cell("radar", names) + _cell("state", states) + f"{figures}offset model  age "
    beside = _bar_width(width - head.cell_len, classes)
    below = _bar_width(width - names - 1, classes)
    if beside or 2 * len(radars) + 3 > comfortable:
        below = 0
    lines = [_title(head + (_class_names(classes, beside) if beside else "last vote"))]
    for radar in radars:
        troubled = radar["state"] not in _STYLES
        last = (
            _text(radar["problem"], "red") if troubled else _vote(radar, classes, beside, not below)
        )
        lines.append(_health(radar, names, states) + last)
    if below:
        lines += [Text(), _title(_cell("vote", names) + _class_names(classes, below))]
        lines += [_cell(r["name"], names) + _vote(r, classes, below, False) for r in radars]
    return _at_most(lines, room, f"… and {len(lines) - room + 1} more radars")


def _title(line: Text) -> Text:
    line.stylize("bold")
    return line


def _state(radar: _Json) -> str:
    return str(radar["state"]) + ("!" if radar["warnings"] else "")


def _health(radar: _Json, names: int, states: int) -> Text:
    style = _STYLES.get(radar["state"], "bold red")
    if radar["warnings"] and radar["state"] in _STYLES:
        style = "yellow"
    line = _cell(radar["name"], names) + _cell(_state(radar), states, style)
    for key in _FIGURES.values():
        line += f"{'-' if radar[key] is None else _count(radar[key]):>4} "
    offset = radar["offset"]
    lag = "-"
    if offset is not None:
        lag = f"{offset * 1e3:.0f}ms" if offset < 1 else _age(offset)
    line += f"{lag:>6} "
    match = radar["model_match"]
    line += _cell({True: "same", False: "other", None: "-"}[match], 5, "" if match else "yellow")
    return line + f"{_age(radar['vote']['age']) if radar['vote'] else '-':>4} "


def _bar_width(width: int, classes: Sequence[str]) -> int:
    """The cells for each class's bar within `width`, or 0 if the bars do not fit."""
    each = min(width // len(classes), BAR_COLUMN[-1]) if classes else 0
    return each if each in BAR_COLUMN else 0


def _class_names(classes: Sequence[str], width: int) -> Text:
    return Text().join(_cell(name, width - 1) for name in classes)


def _vote(radar: _Json, classes: Sequence[str], bars: int, sparks: bool) -> Text:
    vote = radar["vote"]
    if vote is None:
        return _text("none yet" if radar["state"] != State.NO_BITS else "", "dim")
    if vote["known"] is None:
        what = "a vector" if vote["index"] is None else f"codeword {vote['index']}"
        return _text(f"{what} ({'not of --model' if classes else 'needs --model'})", "dim")
    if not vote["known"]:
        return _text("not a motion I know", "yellow")
    shares = vote["probabilities"]
    best = max(shares)
    colour = "bright_cyan" if vote["age"] < FRESH else "cyan"
    if bars:
        return Text().join(_bar(share, bars, colour) for share in shares)
    line = _text(f"{best:4.0%} {classes[shares.index(best)]}")
    if sparks:
        spark = _text("".join("·▁▂▃▄▅▆▇█"[round(8 * share)] for share in shares), colour)
        return spark + " " + line if len(shares) <= 16 else line + " " + spark
    return line


def _bar(share: float, width: int, colour: str) -> Text:
    cells = width - 5
    whole, eighths = divmod(round(8 * cells * share), 8)
    bar = "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()
    track = "·" * (cells - len(bar))
    return Text.assemble(
        (bar, colour), (track, "dim"), f"{share:.0%}".ljust(5) if share else " " * 5
    )


def _notes(radars: Sequence[_Json]) -> Iterable[Text]:
    """Spell out the warnings, and then the problems, which also show in their radars' rows."""
    for radar in radars:
        for warning in radar["warnings"][:8]:
            yield _text(f"{radar['name']}: {warning}", "yellow")
    for radar in radars:
        if radar["state"] not in _STYLES:
            yield _text(f"{radar['name']}: {radar['problem']}", "red")


def _decisions(decisions: Sequence[_Json]) -> list[Text]:
    labels = _widest((decision["label"] for decision in decisions), 0)
    lines: list[Text] = []
    for decision in decisions:
        named = decision["label"] != UNKNOWN
        lines.append(
            _cell("" if lines else "Decided", 8, "bold")
            + _cell(_clock(decision["time"]), 9, "dim")
            + _cell(decision["label"], labels, "bold" if named else "yellow")
            + _cell(f"{decision['confidence']:4.0%}" if named else "", 5)
            + _text(f"{len(decision['radars'])}: {', '.join(decision['radars'])}", "dim")
        )
    return lines or [_cell("Decided", 8, "bold") + _text("nothing yet", "dim")]


def _clock(seconds: float) -> str:
    """Format a decision's time: as a time of day, or as seconds from the start of a replay."""
    if 1e9 < seconds < 1e10:
        return time.strftime("%H:%M:%S", time.localtime(seconds))
    return f"{seconds:.1f} s"


def _rejected(fusion: _Json) -> Text:
    reasons = sorted(fusion["rejected"].items(), key=lambda item: -item[1])
    words = ", ".join(f"{_count(count)} {reason}" for reason, count in reasons)
    nothing = "none" if fusion["online"] else "not known without fusion"
    return _cell("Rejected", 8, "bold") + _text(words or nothing, "yellow" if words else "dim")


def _link(view: _Json) -> list[Text]:
    link = view["link"]
    sent = link["vote_bytes"] + link["heartbeat_bytes"]
    bound = "" if view["model"] else "at most "
    first = (
        f"{_count(link['votes'])} votes in {_age(link['seconds'])}: {bound}"
        f"{_count(link['codeword_bits'])} codeword bits, {decimal(link['vote_bytes'])} on the wire"
    )
    second = f"{decimal(sent)} with heartbeats"
    if link["raw_bytes"] and sent:
        second += f"; raw samples {decimal(link['raw_bytes'])} ({link['raw_bytes'] / sent:,.0f}x)"
    second += f"; other {decimal(link['other_bytes'])}"
    return [_cell("Link", 8, "bold") + first, _cell("", 8) + second]


def _count(number: float) -> str:
    for limit, unit, suffix in ((1e4, 1, ""), (999e3, 1e3, "k"), (999e6, 1e6, "M")):
        if abs(number) < limit:
            return f"{round(number / unit)}{suffix}"
    return f"{int(number) // 10**9}G"


def _age(seconds: float) -> str:
    for unit, suffix in ((1, "s"), (60, "m"), (3600, "h")):
        if seconds < 100 * unit:
            return f"{seconds // unit:.0f}{suffix}"
    return f"{seconds // 86400:.0f}d"
