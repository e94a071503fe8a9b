"""What `quorad inspect --json` prints."""

import math
from collections import Counter
from dataclasses import asdict
from typing import Any

from quorad.acquisition import Acquisition
from quorad.core.samples import usable
from quorad.core.settings import FeatureKind, Search
from quorad.datasets import Clip, Dataset, Map, Samples
from quorad.model import Model, RadarModel
from quorad.recordings import Recording
from quorad.tools.inspection.faults import find_faults

Facts = dict[str, Any]

_CHECKED_TAKES = 200  # of each radar


def recording_facts(recording: Recording) -> Facts:
    """Describe a recording.

    `first` and `faults` are of the chosen channel, or of the first if none is chosen.
    """
    if recording.acquisition.frame:
        return _stream_facts(recording)
    channels = recording.each_channel()
    stop = recording.retuned_at or recording.samples
    faults = [asdict(find_faults(channel, 0, stop)) for channel in channels]
    firsts = [
        [[_finite(value.real), _finite(value.imag)] for value in channel.read(0, 3).tolist()]
        for channel in channels
    ]
    facts = {
        "kind": "recording",
        "rate": recording.rate,
        "rate_from": recording.rate_origin,
        "samples": recording.samples,
        "lost_samples": recording.lost,
        "warnings": list(recording.warnings),
        "likelier_format": recording.likelier_type and str(recording.likelier_type),
        "seconds": recording.samples / recording.rate,
        "channels": recording.channels,
        "complex": recording.complex,
        "first": firsts[0],
        "format": recording.sample_type and str(recording.sample_type),
        "carrier": recording.acquisition.carrier,
        "captures": len(recording.breaks) + 1,
        "retuned_at": recording.retuned_at,
        "labels": dict(Counter(annotation.label for annotation in recording.annotations)),
        "faults": faults[0],
    }
    if len(channels) > 1:
        facts["by_channel"] = [
            {"first": first, "faults": found} for first, found in zip(firsts, faults, strict=True)
        ]
    return facts


def _stream_facts(recording: Recording) -> Facts:
    """Describe a recording of frames. `peak` and `lost` come from its first chunk only."""
    frames = next(recording.chunks())
    kept = usable(frames).all((1, 2))
    return {
        "kind": "recording",
        "rate": recording.rate,
        "samples": recording.samples,
        "seconds": recording.samples / recording.rate,
        **_frame_facts(recording.acquisition),
        "checked": len(frames) / recording.samples,
        "lost": 1 - float(kept.mean()),
        "peak": float(frames[kept].max(initial=0)),
    }


def _frame_facts(taken: Acquisition) -> Facts:
    return {
        "frame": taken.frame,
        "frame_rate": taken.rate or None,
        "span": taken.span and taken.span._asdict(),
        "source": dict(taken.layout) or None,
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def dataset_facts(dataset: Dataset) -> Facts:
    takes = dataset.takes
    return {
        "kind": "dataset",
        "takes": len(takes),
        "classes": list(dataset.classes),
        "labels": dict.fromkeys(dataset.classes, 0) | Counter(take.label for take in takes),
        "people": dict(Counter(take.person for take in takes if take.person)),
        "days": dict(Counter(take.day for take in takes if take.day)),
        "sessions": len(dataset.sessions),
        "radars": {
            name: _clip_facts([take.clips[name] for take in takes if name in take.clips])
            for name in dataset.radars
        },
    }


def _clip_facts(clips: list[Clip]) -> Facts:
    """Describe one radar's part of a data set."""
    recorded = [clip for clip in clips if isinstance(clip, Samples)]
    if not recorded:
        shapes = {clip.values.shape for clip in clips if isinstance(clip, Map)}
        timed = [clip.seconds for clip in clips if clip.seconds]
        facts: Facts = {"takes": len(clips), "maps": sorted(shapes)}
        if timed:
            facts |= _frame_facts(clips[0].acquisition) | {"seconds": [min(timed), max(timed)]}
        return facts
    checked = recorded[:: math.ceil(len(recorded) / _CHECKED_TAKES)]
    faults = [find_faults(clip.recording, clip.start, clip.stop) for clip in checked]
    seconds = [clip.seconds for clip in recorded]
    return {
        "takes": len(clips),
        "rates": sorted({clip.rate for clip in recorded}),
        "carriers": sorted({hz for clip in recorded if (hz := clip.acquisition.carrier)}),
        "complex": all(clip.acquisition.complex for clip in recorded),
        "seconds": [min(seconds), max(seconds)],
        "checked": len(checked),
        "faults": {
            name: sum(bool(getattr(found, name)) for found in faults)
            for name in ("clipped", "rectified", "hum", "constant", "not_finite")
        },
    }


def model_facts(model: Model) -> Facts:
    return {
        "kind": "model",
        "id": model.id,
        "classes": list(model.classes),
        "strategy": model.strategy,
        "bits": {name: radar.bits for name, radar in model.radars.items()},
        "radars": {name: _radar_facts(radar) for name, radar in model.radars.items()},
        "settings": model.training.get("settings"),
        "scores": model.training.get("scores"),
    }


def _radar_facts(radar: RadarModel) -> Facts:
    header = radar.block.header
    framing, step = header.framing, header.rate / max(header.framing.window, 1)
    return {
        "bits": radar.bits,
        "rate": header.rate or None,
        "window": framing.window,
        "hop": framing.hop,
        "band": [framing.first_bin * step, (framing.first_bin + framing.bins - 1) * step],
        "features": FeatureKind(header.recipe.kind).name.lower(),
        "detection": asdict(header.detection),
        "complex": radar.acquisition.complex,
        **radar.acquisition.tuning,
        "bytes": len(radar.block.data),
        "search": Search(header.refinements.search).name.lower(),
        **(_frame_facts(radar.acquisition) if radar.acquisition.frame else {}),
    }
