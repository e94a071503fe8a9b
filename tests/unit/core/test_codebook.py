import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracles
from quorad import Codebook
from quorad.core.codebook import WinnerCodebook, fewest_bits
from quorad.errors import InputError

SMALL = [(2, 1), (2, 8), (3, 2), (3, 5), (3, 12), (4, 9), (6, 8), (11, 12), (64, 6), (64, 12)]


def test_three_classes_get_the_papers_lattices():
    assert [Codebook(3, bits).k for bits in range(2, 9)] == [1, 2, 4, 6, 9, 14, 21]


@pytest.mark.parametrize("spare", [0, 1, 50])
def test_k_is_the_largest_that_fits(spare):
    for classes in range(2, 65):
        for bits in range((classes + spare - 1).bit_length(), 33):
            book = Codebook(classes, bits, spare)
            assert book.size == math.comb(book.k + classes - 1, classes - 1)
            assert book.size <= 2**bits - spare < math.comb(book.k + classes, classes - 1)


@pytest.mark.parametrize(("classes", "bits"), SMALL)
def test_quantiser_equals_exhaustive_search(classes, bits):
    book, rng = Codebook(classes, bits), np.random.default_rng(0)
    points = oracles.lattice(classes, book.k)
    rows = np.vstack([rng.dirichlet([alpha] * classes, 50) for alpha in (0.2, 1, 20)])
    expected = [oracles.nearest(points, p) for p in rows]
    np.testing.assert_array_equal(book.decode(book.encode(rows)), expected)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 6), min_size=2, max_size=6).filter(any), st.integers(3, 8))
def test_ties_and_zeros_still_give_a_nearest_codeword(counts, bits):
    book, p = Codebook(len(counts), bits), np.divide(counts, sum(counts))
    best = oracles.nearest(oracles.lattice(len(counts), book.k), p)
    chosen = book.decode(book.encode(counts))
    assert np.linalg.norm(chosen - p) == pytest.approx(np.linalg.norm(best - p), abs=1e-12)


@pytest.mark.parametrize(("classes", "bits"), SMALL)
def test_indices_and_lattice_points_pair_off(classes, bits):
    book = Codebook(classes, bits)
    points = oracles.lattice(classes, book.k)
    indices = book.encode(points)
    np.testing.assert_array_equal(np.sort(indices), np.arange(book.size))
    np.testing.assert_array_equal(book.decode(indices), points)


@pytest.mark.parametrize("classes", [2, 3, 4, 11, 33, 63, 64])
@pytest.mark.parametrize("bits", [24, 31, 32])
def test_huge_codebooks_round_trip(classes, bits):
    book = Codebook(classes, bits)
    indices = np.r_[0 : book.size : book.size // 1009, book.size - 1]
    points = book.decode(indices)
    assert np.all(np.round(points * book.k).sum(1) == book.k)
    np.testing.assert_array_equal(book.encode(points), indices)


def test_shapes_and_layouts():
    book = Codebook(np.int8(3), np.uint8(8), np.int8(127))
    rows = np.random.default_rng(0).random((3, 4, 5), np.float32).T
    indices = book.encode(rows)
    assert indices.tolist() == [[book.encode(p.tolist()) for p in plane] for plane in rows]
    np.testing.assert_array_equal(book.decode(indices.T), book.decode(indices).swapaxes(0, 1))
    assert type(book.encode([1, 0, 0])) is int
    assert book.encode(np.empty((0, 3))).shape == (0,)
    assert book.decode([]).shape == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((classes, 8), "classes must") for classes in (1, -3, 65, 3.0, "3", None, 10**30)]
    + [((3, bits), "bits") for bits in (1, -1, 33, 4.5, math.nan, 10**30)]
    + [((3, 8, spare), "spare") for spare in (-1, 0.5, 10**30)]
    + [((4, 2, 1), "from 3 to 32")],
)
def test_bad_settings(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Codebook(*arguments)


@pytest.mark.parametrize(
    "p",
    [
        [],
        1,
        [1, 0],
        [0, 0, 0],
        [1, -0.1, 0],
        [1, math.nan, 0],
        [math.inf, 0, 0],
        [1, None, 0],
        np.array([1, 5j, 0]),
        ["1", "0", "0"],
        [[1, 0, 0], [1, 0]],
        [[1, 0, 0], [0, 0, 0]],
    ],
)
def test_bad_probabilities(p):
    with pytest.raises(InputError, match="probabilities"):
        Codebook(3, 4).encode(p)


@pytest.mark.parametrize("index", [-1, 15, 2**32, 10**30, 1.5, math.nan, "1", None, [0, 15]])
def test_bad_indices(index):
    with pytest.raises(InputError, match="from 0 to 14"):
        Codebook(3, 4, spare=1).decode(index)


@pytest.mark.parametrize("classes", [2, 3, 7, 11, 64])
def test_a_shaped_vote_keeps_its_winner_at_any_bits(classes):
    rng = np.random.default_rng(0)
    rows = [rng.dirichlet(np.full(classes, sharpness), 300) for sharpness in (0.1, 1, 1e4)]
    ties = rng.integers(1, 3, (300, classes))
    p = np.vstack([*rows, ties / ties.sum(1, keepdims=True)])
    for bits in range(fewest_bits(classes, 1), 33):
        book = WinnerCodebook(classes, bits, 1)
        decoded = book.decode(book.encode(p))
        winners = decoded == decoded.max(1, keepdims=True)
        np.testing.assert_array_equal(winners, np.eye(classes, dtype=bool)[p.argmax(1)])
