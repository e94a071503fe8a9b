"""The checkout, and the real recordings that QUORAD_DATA names."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("QUORAD_DATA", "unset"))
# With the variable set, a missing file fails.
real = pytest.mark.skipif("QUORAD_DATA" not in os.environ, reason="needs QUORAD_DATA")
