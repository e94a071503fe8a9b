import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quorad import Codebook, allocate_bits
from quorad.errors import InputError

TABLE_1 = [0.0874, 0.0633, 0.1183]
TABLE_2 = [0.0426, 0.1212, 0.1272]


@pytest.mark.parametrize("scale", [1, 1e-300, 1e308])
def test_table_1_of_the_paper(scale):
    weights = np.multiply(TABLE_1, scale) * 10
    assert allocate_bits(weights, 9, 3) == [3, 2, 4]
    assert allocate_bits(weights, 12, 3) == [4, 3, 5]


def test_a_share_too_small_for_the_classes_goes_to_the_others():
    assert allocate_bits(TABLE_2, 9, 3) == [0, 4, 5]


def test_bits_that_a_full_radar_cannot_take_go_to_a_weak_one():
    assert allocate_bits([1000, 1, 0], 40, 3) == [32, 8, 0]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.just(0) | st.floats(1e-6, 1e3), min_size=1, max_size=12).filter(any),
    st.integers(7, 40) | st.integers(7, 500),
    st.integers(2, 64),
    st.integers(0, 1),
)
def test_the_budget_is_used_but_never_exceeded(weights, total, classes, spare):
    bits = allocate_bits(weights, total, classes, spare)
    assert sum(bits) == min(total, 32 * np.count_nonzero(bits)) > 0
    for weight, count in zip(weights, bits, strict=True):
        assert count == 0 or (weight > 0 and Codebook(classes, count, spare).k >= 1)
        assert all(count >= b for w, b in zip(weights, bits, strict=True) if weight > w * 1.000001)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((weights, 9, 3), "weights")
        for weights in ([], 1, [[1, 2]], [0, 0], [2, -1], [1, math.nan], [math.inf], [1j], [1] * 65)
    ]
    + [((TABLE_1, total, 3), "total") for total in (1, -9, 9.5, math.nan, math.inf, 10**400)]
    + [((TABLE_1, 9, classes), "classes must") for classes in (1, 0, -3, 65, 2.5)]
    + [((TABLE_1, 9, 3, -1), "spare")],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(InputError, match=cause):
        allocate_bits(*arguments)
