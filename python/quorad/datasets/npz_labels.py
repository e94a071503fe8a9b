"""The labels and names that the arrays of an .npz hold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.datasets import naming
from quorad.errors import InputError
from quorad.names import check_label

Arrays = dict[str, NDArray[Any]]


def read_labels(arrays: Arrays, count: int) -> tuple[list[str], tuple[str, ...]]:
    """Return each take's label, in one spelling, and the classes in order."""
    labels = read_texts(arrays, "label", count)
    listed = []
    if "class_names" in arrays:
        listed = read_texts(arrays, "class_names", arrays["class_names"].size)
        if arrays["label"].dtype.kind in "iuf":
            by_index = {str(index): name for index, name in enumerate(listed)}
            if strays := set(labels) - set(by_index):
                raise InputError(
                    f"label {min(strays)!r} is not an index into class_names, "
                    f"0 to {len(listed) - 1}"
                )
            labels = [by_index[label] for label in labels]
    for label in set(labels):
        check_label(label)
    spelling = naming.label_spellings(labels, listed)
    labels = [spelling[label] for label in labels]
    return labels, naming.class_order(labels, listed)


def optional_texts(arrays: Arrays, key: str, count: int) -> list[str | None]:
    """Read an optional array of names, in one spelling each. An empty one becomes None."""
    texts = read_texts(arrays, key, count) if key in arrays else [""] * count
    spelling = naming.spellings(texts)
    return [spelling[text] or None for text in texts]


def read_texts(arrays: Arrays, key: str, count: int) -> list[str]:
    """Read an array of exactly `count` values as strings. NaN becomes an empty one."""
    values = np.atleast_1d(np.squeeze(arrays[key]))
    if values.shape != (count,):
        raise InputError(f"{key!r} has shape {arrays[key].shape}; it must hold {count} values")
    if values.dtype.kind == "f":
        return ["" if np.isnan(value) else f"{value:.15g}" for value in values]
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    return [str(value).strip(" ") for value in values]
