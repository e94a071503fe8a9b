"""The figures of `quorad train` and of its report, for a program."""

from typing import Any

from quorad.core.native import as_whole
from quorad.datasets import Dataset
from quorad.limits import MAX_BITS, MAX_RADARS
from quorad.tools.reports.advice import advise
from quorad.tools.reports.evidence import Evidence
from quorad.tools.reports.forecast import Forecast
from quorad.training import Trainer, TrainSettings


def validate(dataset: Dataset, bits: int | None = None) -> dict[str, Any]:
    """Train with each person left out in turn, and return the scores.

    The keys are those of `train --json`, with `by_bits` and each radar's `contributions`.
    """
    bits = None if bits is None else as_whole("bits", bits, 1, MAX_BITS * MAX_RADARS)
    trainer = Trainer(dataset, TrainSettings(bits=bits))
    forecast = Forecast.of(Evidence(dataset, *trainer.fit_and_validate(), trainer.left_out))
    evidence = forecast.evidence
    contributions = {radar: own._asdict() for radar, own in evidence.contributions.items()}
    return figures_of(forecast) | {"by_bits": evidence.by_bits, "contributions": contributions}


def figures_of(forecast: Forecast) -> dict[str, Any]:
    """Gather the scores, the advice and the suspect takes, as `train --json` prints them."""
    evidence = forecast.evidence
    suspects = [
        {"files": evidence.files(o.take), "label": o.truth, "looks_like": o.verdict.label}
        for o in evidence.suspects
    ]
    extras = {"model": evidence.model.id, "advice": advise(forecast), "mislabelled": suspects}
    return forecast.scores | extras
