"""Prints what `facts` found as lines for the terminal."""

from collections.abc import Iterable, Iterator, Mapping

import click

from quorad.console.output import plain
from quorad.console.tables import expectation, print_scores
from quorad.tools.inspection.facts import Facts

_FAULTS = {
    "clipped": "clipped",
    "rectified": "rectified",
    "hum": "with hum",
    "constant": "silent",
    "not_finite": "with NaN",
}


def print_recording(facts: Facts) -> None:
    if "frame" in facts:
        length = f"{facts['samples']} frames, {facts['seconds']:.6g} s"
        lost = facts["lost"] and f"{100 * facts['lost']:.3g}% of the frames"
        checked = facts["checked"] < 1 and f"the first {100 * facts['checked']:.2g}%"
        lines = (
            ("length", length),
            ("peak", f"{facts['peak']:.4g}"),
            ("NaN", lost),
            ("checked", checked),
        )
        _print_lines([*_frame_lines(facts), *lines])
    else:
        _print_samples(facts)


def _frame_lines(facts: Facts) -> Iterator[tuple[str, object]]:
    if source := facts["source"]:
        antennas, values = source["shape"]
        rows = f"{source['sweep_rate']:g} {source['kind']} a second"
        yield "source", f"{rows}, of {values} values from {antennas} antenna(s)"
    yield "frames", "{} x {} values, {:.4g} a second".format(*facts["frame"], facts["frame_rate"])
    if span := facts["span"]:
        yield "range", f"0 to {span['reach']:.4g} {'m' if span['in_metres'] else 'bins'}"
        yield "Doppler", f"±{span['doppler']:.4g} Hz"


def _print_samples(facts: Facts) -> None:
    kind = "I/Q" if facts["complex"] else "real"
    first = [
        f"{_number(re)}{_number(im, '+')}j" if facts["complex"] else _number(re)
        for re, im in facts["first"]
    ]
    faults, retuned = facts["faults"], facts["retuned_at"]
    lines = [
        ("rate", f"{facts['rate']:.10g} Hz, from {facts['rate_from']}"),
        ("length", f"{facts['samples']} samples, {facts['seconds']:.6g} s"),
        ("channels", f"{facts['channels']}, {kind}"),
        ("format", facts["format"]),
        ("carrier", _megahertz(facts["carrier"])),
        ("retuned", retuned and f"at sample {retuned}; only what comes before is checked"),
        ("captures", facts["captures"] > 1 and facts["captures"]),
        ("labels", _counts(facts["labels"])),
        ("first", ", ".join(first)),
        ("checked", faults["checked"] < 1 and f"{100 * faults['checked']:.2g}%, in even excerpts"),
    ]
    # The file's warnings are not among these lines: opening it logged them on standard error.
    if facts["likelier_format"]:  # any other fault may be only an effect of the wrong format
        _print_lines(lines)
        return
    if "by_channel" not in facts:
        _print_lines([*lines, *_fault_lines(faults)])
        return
    _print_lines(lines)
    for number, channel in enumerate(facts["by_channel"], 1):
        click.echo(f"\nChannel {number} (--channels {number})")
        _print_lines(_fault_lines(channel["faults"]))


def _fault_lines(faults: Facts) -> Iterator[tuple[str, object]]:
    if share := faults["not_finite"]:
        yield "NaN", f"{100 * share:.3g}% of samples are NaN, infinite or huge; check --format"
    yield "peak", f"{faults['peak']:.4g}" + ("; the signal never changes" * faults["constant"])
    clipping = f"{100 * faults['clipped']:.3g}% of samples; lower the gain"
    yield "clipping", clipping if faults["clipped"] else "none found"
    rectified = "yes, which adds false lines at twice each speed; bias the amplifier to mid-supply"
    yield "rectified", rectified if faults["rectified"] else "no"
    if hum := faults["hum"]:
        yield "hum", f"{hum['mains']} Hz mains, {hum['level']:.0f} dB at {hum['strongest']} Hz"
    else:
        yield "hum", "none found"


def print_dataset(facts: Facts) -> None:
    _print_lines(
        [
            ("takes", facts["takes"]),
            ("classes", _counts(facts["labels"])),
            ("people", _counts(facts["people"]) or "not stated"),
            ("days", _counts(facts["days"])),
            ("continuous", facts["sessions"] and f"{facts['sessions']} sessions"),
        ]
    )
    for name, radar in facts["radars"].items():
        click.echo(f"\nRadar {plain(name)}")
        _print_lines([("takes", radar["takes"]), *_take_lines(radar)])


def _take_lines(radar: Facts) -> Iterator[tuple[str, object]]:
    if "frame" in radar:
        yield from _frame_lines(radar)
        yield "length", "{:.3g} to {:.3g} s".format(*radar["seconds"])
        return
    if "maps" in radar:
        yield "maps", ", ".join(" x ".join(map(str, shape)) for shape in radar["maps"])
        return
    kind = "I/Q" if radar["complex"] else "real"
    yield "signal", f"{kind}, {', '.join(f'{rate:.10g}' for rate in radar['rates'])} Hz"
    yield "length", "{:.3g} to {:.3g} s".format(*radar["seconds"])
    yield "carrier", ", ".join(map(_megahertz, radar["carriers"]))
    found = ", ".join(f"{count} {_FAULTS[key]}" for key, count in radar["faults"].items() if count)
    yield "faults", f"{found or 'none'}, of {radar['checked']} takes checked"


def print_model(facts: Facts) -> None:
    _print_lines(
        [
            ("model", facts["id"]),
            ("classes", ", ".join(facts["classes"])),
            ("method", (facts["settings"] or {}).get("method")),
            ("strategy", facts["strategy"]),
        ]
    )
    for name, radar in facts["radars"].items():
        click.echo(f"\nRadar {plain(name)}")
        _print_lines(_radar_lines(radar))
    if (scores := facts["scores"]) and scores["accuracy"] is not None:
        print_scores(scores)
    click.echo(plain(expectation(scores)) if scores else "\nThe model holds no scores.")


def _radar_lines(radar: Facts) -> Iterator[tuple[str, object]]:
    yield "bits", radar["bits"] or "0; it does not vote"
    yield "features", radar["features"]
    if radar["detection"]["longest"] and not radar["rate"]:
        yield from _frame_lines(radar)
        windows = ""
        if radar["search"] == "sliding":
            windows = f", then windows of {radar['detection']['piece']:.2g} s"
        yield "detector", f"{radar['detection']['threshold']:.1f} dB above the floor{windows}"
        return
    if not radar["rate"]:
        yield "input", "ready-made maps"
        return
    yield "input", f"{'I/Q' if radar['complex'] else 'real'}, brought to {radar['rate']:.6g} Hz"
    yield "carrier", _megahertz(radar["carrier"])
    gains = {side: radar[f"{side}_gain"] for side in ("rx", "tx")}
    yield "gain", ", ".join(f"{side} {db:g} dB" for side, db in gains.items() if db is not None)
    band = "{:.0f} to {:.0f} Hz".format(*radar["band"])
    yield "STFT", f"window {radar['window']}, hop {radar['hop']}, {band}"
    yield "detector", f"{radar['detection']['threshold']:.1f} dB above the floor"


def _print_lines(lines: Iterable[tuple[str, object]]) -> None:
    """Print each name with its value, skipping empty values."""
    for name, value in lines:
        if value:
            click.echo(f"{name:11}{plain(value)}")


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in counts.items())


def _megahertz(carrier: float | None) -> str:
    return f"{carrier / 1e6:.10g} MHz" if carrier else ""


def _number(value: float | None, sign: str = "") -> str:
    return f"{float('nan') if value is None else value:{sign}.6g}"
