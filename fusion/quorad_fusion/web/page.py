"""The live page, drawn from a snapshot of the site. Its script only fetches it again."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from rich.filesize import decimal

from quorad.protocol.statuses import State
from quorad_fusion.markup import Html, tag
from quorad_fusion.web.spectrogram import data_url

Fields = dict[str, Any]

FEW_RADARS = 6  # with more, each shows only its likeliest classes
MOST_BARS, FEWEST_BARS = 8, 3
MOST_ROWS = 800  # votes in the whole timeline, so that a large site's page stays quick
UNIX_TIME = 1e9  # a smaller time is seconds into a replay
UNKNOWN = "not a motion I know"
LOST = "Lost the fusion service. What you see is out of date. Trying again."
NOTHING = "\N{EN DASH}"
TONES = {State.VOTING: "good", State.WAITING: "idle", State.NO_BITS: "idle"}


def render(site: Fields, problem: str) -> bytes:
    verdict, tone = ("Not deciding", "bad") if problem else _verdict(site["radars"])
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{verdict} · {site['site']} · Quorad"),
        tag("link", rel="icon", href="icon.svg"),
        tag("link", rel="stylesheet", href="page.css"),
        tag("script", src="page.js", type="module"),
    )
    main = tag(
        "main",
        tag(
            "header",
            tag("h1", tag("img", src="icon.svg", alt=""), "Quorad"),
            tag("span.quiet", "site ", tag("bdi", site["site"]), f" · model {site['model']}"),
            tag(f"strong.pill.{tone}", verdict, id="verdict", role="status"),
        ),
        tag("p.banner", problem, id="problem", role="alert"),
        tag("nav", *map(_chip, site["radars"]), aria_label="Radars"),
        tag("div.columns", _radars(site), _decisions(site), _link(site["link"]), _rejected(site)),
    )
    body = tag("body", tag("p.banner", LOST, id="lost", role="alert"), main)
    return f"<!doctype html>{tag('html', head, body, lang='en')}".encode()


def _tone(radar: Fields) -> str:
    tone = TONES.get(radar["state"], "bad")
    return "warn" if radar["warnings"] and tone != "bad" else tone


def _verdict(radars: Sequence[Fields]) -> tuple[str, str]:
    tones = [_tone(radar) for radar in radars]
    if troubled := tones.count("bad") + tones.count("warn"):
        words = f"{troubled} of {len(radars)} radars need{'s' * (troubled == 1)} attention"
        return words, "bad" if "bad" in tones else "warn"
    voting = tones.count("good")
    return f"{voting} of {len(radars)} radars voting", "good" if voting else "idle"


def _anchor(radar: Fields) -> str:
    return f"radar-{radar['name'].encode(errors='replace').hex()}"


def _chip(radar: Fields) -> Html:
    tone = _tone(radar)
    state = {"good": "", "warn": " · warning"}.get(tone, f" · {radar['state']}")
    return tag(f"a.pill.{tone}", tag("bdi", radar["name"]), state, href=f"#{_anchor(radar)}")


def _radars(site: Fields) -> Html:
    bars = MOST_BARS if len(site["radars"]) <= FEW_RADARS else FEWEST_BARS
    cards = (_radar(radar, site["classes"], bars) for radar in site["radars"])
    return tag("section", tag("h2", "Radars"), tag("div.cards", *cards), id="radars")


def _radar(radar: Fields, classes: Sequence[str], bars: int) -> Html:
    tone = _tone(radar)
    facts = {
        "Level": _number(radar["level"], "{:.0f} dBFS"),
        "Echo": _number(radar["echo"], "{:.0f} dB"),
        "Clock": _offset(radar["offset"]),
        "Votes": _number(radar["votes"]),
        "Dropped": _number(radar["dropped"]),
        "Gaps": _number(radar["gaps"]),
        "Bits": _number(radar["bits"]),
        "Model": {True: "same", False: "differs", None: NOTHING}[radar["model_match"]],
        "Heard": _ago(radar["heard"]),
    }
    return tag(
        f"article.card.{tone}",
        tag("header", tag("h3", radar["name"]), tag(f"span.pill.{tone}", radar["state"])),
        tag(f"p.note.{tone}", radar["problem"]),
        tag("div", *(tag("p.note.warn", warning) for warning in radar["warnings"])),
        tag("div.belief", *_belief(radar["vote"], classes, bars), *_preview(radar["preview"])),
        tag("dl", *(tag("div", tag("dt", name), tag("dd", fact)) for name, fact in facts.items())),
        id=_anchor(radar),
    )


def _belief(vote: Fields | None, classes: Sequence[str], bars: int) -> Iterator[Html]:
    if not vote:
        yield tag("p.quiet", "No vote yet")
        return
    yield tag("p.quiet", f"Last vote, {_ago(vote['age'])}")
    if not (shares := vote["probabilities"]):
        yield tag("p", UNKNOWN if vote["known"] is False else "cannot be read with this model")
        return
    ranked = _ranked(shares)
    rows = (
        tag("tr.top" if n == ranked[0] else "tr", tag("th", classes[n]), tag("td", _bar(shares[n])))
        for n in (range(len(shares)) if len(shares) <= bars else ranked[:bars])
    )
    yield tag("table", tag("tbody", *rows))


def _preview(preview: Fields | None) -> Iterator[Html]:
    if preview:
        source = data_url(preview["pixels"], preview["width"])
        span = f"{preview['seconds']:.1f} s, {preview['low']:.0f} to {preview['high']:.0f} Hz"
        image = tag("img", src=source, alt="Spectrogram of the last motion")
        yield tag("figure", image, tag("figcaption.quiet", span))


def _decisions(site: Fields) -> Html:
    shown = site["decisions"][: max(10, MOST_ROWS // max(1, len(site["radars"])))]
    timeline = [_decision(decision, site["classes"]) for decision in shown]
    return tag(
        "section",
        tag("h2", "Decisions ", tag("span.quiet", _number(sum(site["labels"].values())))),
        tag("div.card.timeline", *timeline or [tag("p.quiet", "None yet. Make a motion.")]),
        id="decisions",
    )


def _decision(decision: Fields, classes: Sequence[str]) -> Html:
    count = len(decision["radars"])
    summary = tag(
        "summary",
        tag("strong", decision["label"]),
        _bar(decision["confidence"]),
        tag("span.quiet", f"{count} radar{'s' * (count != 1)}"),
        tag("span.quiet", _when(decision["time"])),
    )
    if decision["votes"]:
        heads = tag("tr", *(tag("th", head) for head in ("Radar", "Believed", "Weight")))
        rows = (_ballot(vote, decision["label"], classes) for vote in decision["votes"])
        why = tag("table", tag("thead.quiet", heads), tag("tbody", *rows))
    else:
        why = tag("p.quiet", f"Decided on what {', '.join(decision['radars'])} sent, as a whole.")
    return tag("details", summary, why, id=f"decision-{decision['number']}")


def _ballot(vote: Fields, label: str, classes: Sequence[str]) -> Html:
    """A radar's favourite, then its share for the winner or, if those agree, its runner-up."""
    believed = [tag("div.quiet", UNKNOWN)]
    if shares := vote["probabilities"]:
        first, *others = _ranked(shares)
        runner_up = [n for n in others[:1] if shares[n] >= 0.01]
        second = [n for n in others if classes[n] == label] or runner_up
        believed = [
            tag(style, tag("bdi", classes[n]), f" {shares[n]:.0%}")
            for style, n in zip(
                ("div" if classes[first] == label else "div.dissent", "div.quiet"),
                (first, *second),
                strict=False,
            )
        ]
    return tag(
        "tr", tag("th", vote["radar"]), tag("td", *believed), tag("td", _bar(vote["weight"]))
    )


def _link(link: Fields) -> Html:
    sent = link["vote_bytes"] + link["heartbeat_bytes"] + link["other_bytes"]

    def row(name: str, size: float, selector: str = "tr") -> Html:
        rate = f"{decimal(round(size / max(link['seconds'], 1)))}/s"
        return tag(selector, tag("th", name), tag("td", decimal(round(size))), tag("td", rate))

    bits = tag("td", f"{link['codeword_bits']:,} bits"), tag("td", f"{link['votes']:,} votes")
    rows = (
        tag("tr", tag("th", "Codewords"), *bits),
        row("Vote messages", link["vote_bytes"]),
        row("Heartbeats", link["heartbeat_bytes"]),
        row("Other messages", link["other_bytes"]),
        row("All sent", sent, "tr.top"),
        row("As raw samples", link["raw_bytes"]),
    )
    title = tag("h2", "Link ", tag("span.quiet", f"over {_span(link['seconds'])}"))
    return tag("section", title, tag("div.card", tag("table", tag("tbody", *rows))), id="link")


def _rejected(site: Fields) -> Html:
    counts = site["fusion"]["rejected"].items()
    rows = [tag("tr", tag("th", reason), tag("td", _number(n))) for reason, n in counts if n]
    content = tag("table", tag("tbody", *rows)) if rows else tag("p.quiet", "None")
    return tag("section", tag("h2", "Rejected votes"), tag("div.card", content), id="rejected")


def _ranked(shares: Sequence[float]) -> list[int]:
    return sorted(range(len(shares)), key=shares.__getitem__, reverse=True)


def _bar(share: float) -> Html:
    bar = f'<progress value="{share:.2f}" aria-hidden="true"></progress>'
    return Html(f'<span class="bar">{bar}<span>{share:.0%}</span></span>')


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
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%d %b %H:%M", then)
