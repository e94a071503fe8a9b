"""Section 5.1, Figures 4 and 5: three nodes see one handwritten digit, each with its own noise."""

import functools
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quorad.datasets import Dataset, Map, Take
from quorad.errors import InputError
from quorad.reproductions.claims import beats, bits_help, sharing_helps
from quorad.reproductions.runs import Condition, Finding, Progress, Results, label, repeat
from quorad.reproductions.schemes import STRATEGY_1, Scores, compare, schemes, strategy_2

DIGITS = (1, 2, 3)
UNEQUAL, EQUAL = "unequal gains", "equal gains"
GAINS = {UNEQUAL: (0.14, 1, 1.4), EQUAL: (1, 1, 1)}
PAPER_BUDGETS = (9, 12)
BUDGETS = (6, *PAPER_BUDGETS)
_TRAINING_IMAGES = 1000  # of each digit
_QUICK_IMAGES = 40
_NODES = ("node1", "node2", "node3")
_SIDE = 28
_KEYS = ("x_train", "y_train", "x_test", "y_test")


class Images(NamedTuple):
    pixels: NDArray[np.uint8]  # [image, row, column]
    digits: NDArray[np.intp]


def load(path: Path, quick: bool) -> tuple[Images, Images]:
    """The training and the test images of the three digits."""
    if path.is_dir():
        found = sorted(path.glob("mnist*.npz")) or sorted(path.glob("*.npz"))
        if len(found) != 1:
            raise InputError(f"{path} holds {len(found)} .npz files; name the one with MNIST")
        path = found[0]
    try:
        arrays = _read(path)
        if missing := [key for key in _KEYS if key not in arrays]:
            raise InputError(f"lacks {', '.join(missing)}; give MNIST as Keras stores it")
        wanted = _QUICK_IMAGES if quick else _TRAINING_IMAGES
        return _images(arrays, "train", wanted), _images(arrays, "test", 1)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read(path: Path) -> dict[str, NDArray[np.generic]]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return {key: np.asarray(archive[key]) for key in _KEYS if key in archive}
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, MemoryError) as error:
        raise InputError(f"not a whole .npz file of numbers ({error})") from None


def _images(arrays: dict[str, NDArray[np.generic]], part: str, wanted: int) -> Images:
    pixels, digits = arrays[f"x_{part}"], arrays[f"y_{part}"].ravel()
    if pixels.dtype != np.uint8 or pixels.shape[1:] not in ((_SIDE, _SIDE), (_SIDE**2,)):
        raise InputError(
            f"x_{part} is {pixels.dtype} {pixels.shape}; it must be uint8 [image, 28, 28]"
        )
    if len(digits) != len(pixels) or digits.dtype.kind not in "iuf":
        raise InputError(f"y_{part} must hold one digit for each of the {len(pixels)} images")
    for digit in DIGITS:
        if (count := np.count_nonzero(digits == digit)) < wanted:
            raise InputError(f"x_{part} has {count} images of {digit}, and needs {wanted}")
    kept = np.isin(digits, DIGITS)
    return Images(
        pixels[kept].reshape(-1, _SIDE, _SIDE).astype(np.uint8), digits[kept].astype(np.intp)
    )


def run(
    images: tuple[Images, Images],
    noises: Sequence[float],
    seeds: int,
    quick: bool,
    progress: Progress,
) -> Results:
    conditions = [Condition(name, noise) for name in GAINS for noise in sorted(set(noises))]
    runs = repeat(functools.partial(_trial, *images, quick), conditions, seeds, progress)
    return Results("mnist", label("real digits, simulated noise", quick), schemes(BUDGETS), runs)


def _trial(training: Images, test: Images, quick: bool, condition: Condition, seed: int) -> Scores:
    rng = np.random.default_rng(seed)
    training = _draw(training, _QUICK_IMAGES if quick else _TRAINING_IMAGES, rng)
    test = _draw(test, _QUICK_IMAGES, rng) if quick else test
    budgets = BUDGETS if condition.name == UNEQUAL else ()
    return compare(_seen(training, condition, rng), _seen(test, condition, rng), budgets)


def _draw(images: Images, each: int, rng: np.random.Generator) -> Images:
    rows = np.concatenate(
        [rng.permutation(np.flatnonzero(images.digits == digit))[:each] for digit in DIGITS]
    )
    return Images(images.pixels[rows], images.digits[rows])


def _seen(images: Images, condition: Condition, rng: np.random.Generator) -> Dataset:
    """The paper's (5): each node's gain times the image, plus noise."""
    clean = np.einsum("n,irc->inrc", GAINS[condition.name], images.pixels / 255)[:, :, None]
    maps = rng.normal(clean, condition.noise or 0).astype(np.float32)
    takes = (
        Take(f"image {row}", str(digit), None, None, dict(zip(_NODES, map(Map, own), strict=True)))
        for row, (digit, own) in enumerate(zip(images.digits, maps, strict=True))
    )
    return Dataset(Path("MNIST"), tuple(map(str, DIGITS)), _NODES, tuple(takes))


def findings(results: Results) -> Iterator[Finding]:
    for condition in results.runs:
        yield sharing_helps(results, condition)
        if condition.name == UNEQUAL:
            yield beats(results, condition, strategy_2(None), strategy_2(None, False))
            yield beats(results, condition, strategy_2(None), STRATEGY_1)
            yield from bits_help(results, condition, PAPER_BUDGETS)
