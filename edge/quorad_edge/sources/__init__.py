"""Where an agent's input comes from. Each module has an `open_source(address, options)`.

It gives a `Source` of samples, a `Dataset` of ready-cut takes, or the `SerialLine` to a board.
"""

import importlib
import re
from typing import Any

from quorad_edge.sources.stream import SourceOptions

# By a pattern for the start of --source. Anything else is a path.
SCHEMES = {"usrp:": "usrp.radio", "serial:": "board.line", "-$": "pipe"}


def open_source(address: str, options: SourceOptions) -> Any:
    """Imports only the module that it needs, so that the agent starts quickly."""
    name = next((name for scheme, name in SCHEMES.items() if re.match(scheme, address)), "files")
    return importlib.import_module(f"{__name__}.{name}").open_source(address, options)
