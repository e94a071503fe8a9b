import numpy as np
import pytest

from quorad.recordings.channels import live_columns

RNG = np.random.default_rng(0)
ECHO = np.exp(1j * np.linspace(0, 100, 2000))
ONE, OTHER = RNG.normal(0, 1e-3, (2, 2000))


@pytest.mark.parametrize(
    ("left", "right", "columns"),
    [
        (ECHO.real + ONE, ECHO.imag / 2 + OTHER, (0, 1)),
        (ONE, OTHER, (0, 1)),  # an empty room
        (np.sin(np.linspace(0, 3, 2000)) / 10 + ONE, 1 + OTHER, (0, 1)),  # a breath moves only I
        (ECHO.real + ONE, 0 * ONE, (0,)),
        (0.5 + OTHER / 30, ONE, (1,)),
        (ECHO.real + ONE, 0.99 * ECHO.real + OTHER, (0,)),
    ],
)
def test_two_columns_are_i_and_q_only_if_they_can_be(left, right, columns):
    assert live_columns(np.column_stack([left, right])) == columns
