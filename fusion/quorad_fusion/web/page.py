"""The live page, drawn from a snapshot of the site. Its script only fetches it again."""

import base64
import functools
import struct
import time
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from rich.filesize import decimal

from quorad.console.html import load_template
from quorad.protocol.statuses import State

_Json = dict[str, Any]

UNIX_TIME = 1e9  # a smaller time is seconds into a replay
NOTHING = "\N{EN DASH}"
TONES = {State.VOTING: "good", State.WAITING: "idle", State.NO_BITS: "idle"}


COLOURS = np.array([(13, 20, 38), (33, 74, 135), (32, 164, 160), (170, 220, 90), (255, 250, 200)])
_STEPS = np.linspace(0, 255, len(COLOURS))
_PALETTE = np.column_stack([np.interp(range(256), _STEPS, channel) for channel in COLOURS.T])


def render(site: _Json, problem: str) -> bytes:
    verdict, tone = ("Not deciding", "bad") if problem else _verdict(site["radars"])
    if site["fusion"].get("muted") and not problem:
        verdict, tone = "Muted while takes are recorded", "idle"
    return _template().render(site=site, problem=problem, verdict=verdict, tone=tone).encode()


@functools.cache
def _template() -> jinja2.Template:
    filters = {
        "tone": _tone,
        "ranked": _ranked,
        "number": _number,
        "offset": _offset,
        "span": _span,
        "ago": _ago,
        "when": _when,
        "count_all": Counter.total,
        "hour": lambda moment: time.strftime("%H:%M", time.localtime(moment)),
        "bytes": lambda size: decimal(round(size)),
        "anchor": lambda name: f"radar-{name.encode(errors='replace').hex()}",
        "data_url": data_url,
    }
    return load_template(Path(__file__).with_name("page.html"), filters)


def _tone(radar: _Json) -> str:
    tone = TONES.get(radar["state"], "bad")
    return "warn" if radar["warnings"] and tone != "bad" else tone


def _verdict(radars: Sequence[_Json]) -> tuple[str, str]:
    """Sum the radars up in a few words, and give the tone in which to show them."""
    tones = [_tone(radar) for radar in radars]
    if troubled := tones.count("bad") + tones.count("warn"):
        words = f"{troubled} of {len(radars)} radars need{'s' * (troubled == 1)} attention"
        return words, "bad" if "bad" in tones else "warn"
    voting = tones.count("good")
    return f"{voting} of {len(radars)} radars voting", "good" if voting else "idle"


def _ranked(shares: Sequence[float]) -> list[int]:
    """Order the classes' indices from the likeliest down."""
    return sorted(range(len(shares)), key=shares.__getitem__, reverse=True)


def _number(value: float | None, form: str = "{:,}") -> str:
    return NOTHING if value is None else form.format(value)


def _offset(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    if abs(seconds) < 1:
        return f"{round(seconds * 1000):+} ms"
    return f"{'+' if seconds > 0 else '-'}{_span(abs(seconds))}"


def _span(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def _ago(seconds: float | None) -> str:
    return NOTHING if seconds is None else f"{_span(max(seconds, 0))} ago"


def _when(moment: float | None) -> str:
    if moment is None or moment < UNIX_TIME:
        return _number(moment, "at {:.1f} s")
    then = time.localtime(moment)
    today = then[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S" if today else "%d %b %H:%M", then)


@functools.lru_cache(maxsize=64)
def data_url(pixels: str, width: int) -> str:
    """Encode a radar's preview as a PNG in a data URL, which needs no request of its own."""
    rows = np.frombuffer(base64.b64decode(pixels), np.uint8).reshape(-1, width)
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, len(rows), 8, 3, 0, 0, 0),  # 8 bits, a palette
        b"PLTE" + _PALETTE.astype(np.uint8).tobytes(),
        b"IDAT" + zlib.compress(np.pad(rows, ((0, 0), (1, 0))).tobytes()),  # each row unfiltered
        b"IEND",
    ]
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
