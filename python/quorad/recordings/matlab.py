"""The samples and their rate among the variables of a MATLAB or HDF5 file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Acquisition
from quorad.errors import InputError, located
from quorad.recordings import timing
from quorad.recordings.arrays import stored_array
from quorad.recordings.channels import I_NAMES, Q_NAMES
from quorad.recordings.named_arrays import NamedArrays, open_arrays
from quorad.recordings.recording import GUESSED, StatedRate, Stored, same_rate
from quorad.recordings.sample_type import scaled

_RATE_NAMES = ("fs", "rate", "samplerate", "samprate", "samplingrate", "samplingfrequency")
_CARRIER_NAMES = ("fc", "carrier", "centerfreq", "centerfrequency", "carrierfrequency")
_PERIOD_NAME = re.compile(r"(?:ts|dt|sampleperiod)(s|ms|us|ns)")
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def open_variables(path: Path, variable: str | None) -> Stored:
    """Open the samples in a MATLAB or HDF5 file. `variable` is the user's --variable."""
    with located(path):
        variables = open_arrays(path, numbers_only=True)
        arrays = [name for name, (size, _) in variables.items() if size > 1]
        times = [name for name in arrays if _words(name)[-1] in timing.TIME_NAMES]
        signals = [name for name in arrays if name not in times] or arrays
        chosen = _choose(arrays, signals, variable)
        parts = [variables[name].load() for name in chosen]
        if len(parts) == 2 and not _can_pair(*parts):
            raise InputError(f"{' and '.join(chosen)} are not two real vectors of one length")
        rate = _stated_rate(variables)
        if not rate:
            for name in times:
                if name not in chosen and variables[name].size in parts[0].shape:
                    stamps = variables[name].load().real.ravel()
                    rate = timing.spacing(stamps, set(_words(name))).rate
        carriers = [hz for _, word, hz in _scalars(variables) if word in _CARRIER_NAMES]
    stored = stored_array(path, parts[0])
    if len(parts) == 2:
        pair = np.column_stack([scaled(part.ravel()) for part in parts])
        stored = replace(stored_array(path, pair), iq_columns=(0, 1))
    carrier = carriers[0] if len(carriers) == 1 and 1e6 <= carriers[0] < 1e12 else None
    return replace(
        stored, **(rate.fields() if rate else {}), acquisition=Acquisition(carrier=carrier)
    )


def _words(name: str) -> list[str]:
    """Split a name into lower-case words: run.rawI_data gives run, raw, i and data."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)] or [""]


def _scalars(variables: NamedArrays) -> Iterator[tuple[str, str, float]]:
    """Yield the scalars that name a rate, period or carrier, as (name, plain name, value).

    The plain name is in lower case, without underscores or the enclosing struct.
    """
    for name, (size, load) in variables.items():
        word = name.split(".")[-1].lower().replace("_", "")
        if size == 1 and (word in _RATE_NAMES + _CARRIER_NAMES or _PERIOD_NAME.fullmatch(word)):
            yield name, word, float(load().real.item())


def _stated_rate(variables: NamedArrays) -> StatedRate | None:
    """The sample rate that the scalars state, if they agree on one.

    Inside a struct, a rate may be that of anything, so there --rate overrules it.
    """
    at_top, in_structs = [], []
    for name, word, value in _scalars(variables):
        if period := _PERIOD_NAME.fullmatch(word):
            value = value and _PER_SECOND[period[1]] / value
        if word in _CARRIER_NAMES:
            continue
        if "." in name:
            in_structs.append(StatedRate(value, f"its variable {name}", GUESSED))
        else:
            at_top.append(StatedRate(value, f"its variable {name}"))
    rates = at_top or in_structs
    agree = rates and all(same_rate(rate.hertz, rates[0].hertz) for rate in rates)
    return rates[0] if agree else None


def _choose(arrays: list[str], signals: list[str], variable: str | None) -> list[str]:
    """Name the array that holds the samples, or those of I and of Q."""
    if not arrays:
        raise InputError(
            "no variable is an array of numbers; save the samples as one (of a table, with "
            "table2array)"
        )
    if variable is not None:
        chosen = [variable] if variable in arrays else [n.strip() for n in variable.split(",")]
        if len(chosen) <= 2 and set(chosen) <= set(arrays):
            return chosen
    elif len(signals) == 1:
        return signals
    else:
        candidates = permutations(signals[:50], 2)  # the search is quadratic
        pairs = [pair for pair in candidates if _are_i_and_q(*pair)]
        if len(pairs) == 1:
            return list(pairs[0])
    cause = "several arrays" if variable is None else f"no array {variable!r}"
    raise InputError(
        f"{cause}; give --variable, one of {', '.join(arrays)}, or those of I and Q with a comma"
    )


def _are_i_and_q(one: str, other: str) -> bool:
    """Whether two names differ in one word only, which is I in the first and Q in the second."""
    differing = [pair for pair in zip_longest(_words(one), _words(other)) if pair[0] != pair[1]]
    return len(differing) == 1 and differing[0][0] in I_NAMES and differing[0][1] in Q_NAMES


def _can_pair(i: NDArray[Any], q: NDArray[Any]) -> bool:
    """Whether both are real vectors of one length."""
    return i.size == q.size and all(p.size in p.shape and p.dtype.kind != "c" for p in (i, q))
