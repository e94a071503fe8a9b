"""The manual's code blocks. As a script, it checks a page's Python session."""

import doctest
import math
import re
import sys
from pathlib import Path

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


class NearEnough(doctest.OutputChecker):
    """Allows for another processor's rounding, which may change one take's decision."""

    FRACTION = re.compile(r"\d\.\d+")

    def check_output(self, want, got, _flags):
        pairs = zip(self.FRACTION.findall(want), self.FRACTION.findall(got), strict=True)
        same_words = self.FRACTION.split(want) == self.FRACTION.split(got)
        return same_words and all(math.isclose(float(a), float(b), abs_tol=0.07) for a, b in pairs)


if __name__ == "__main__":
    page = Path(sys.argv[1])
    session = "\n".join(text for kind, text in BLOCK.findall(page.read_text()) if kind == "pycon")
    examples = doctest.DocTestParser().get_doctest(session, {}, page.name, None, 0)
    failed, attempted = doctest.DocTestRunner(NearEnough()).run(examples)
    sys.exit(failed or not attempted)
