import re
from collections import Counter

from places import ROOT


def test_no_two_classes_share_a_name():
    files = (path for top in ("python", "edge", "fusion") for path in (ROOT / top).rglob("*.py"))
    names = [name for path in files for name in re.findall(r"(?m)^class (\w+)", path.read_text())]
    assert [name for name, count in Counter(names).items() if count > 1] == []
