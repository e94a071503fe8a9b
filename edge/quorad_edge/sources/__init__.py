"""Where an agent's input comes from. Each module has an `open_source(address, options)`.

It gives a `Source` of samples, a `Dataset` of ready-cut takes, or the `SerialLine` to a board.
"""

import importlib
import os
import re
from typing import Any

from quorad.errors import InputError
from quorad_edge.sources.stream import SourceOptions

SCHEMES = {"usrp": "usrp.radio", "soapy": "soapy.radio", "sound": "sound", "serial": "board.line"}
ADDRESS = re.compile(rf"({'|'.join(SCHEMES)}):|-$")  # anything else is a path
_LIKE_A_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+-]+:")


def open_source(address: str, options: SourceOptions) -> Any:
    """Open the source that `address` names. Only its module is imported, for a quick start."""
    name = "files"
    if found := ADDRESS.match(address):
        name = SCHEMES.get(found[1], "pipe")
    elif not os.path.lexists(address) and any(map(_LIKE_A_SCHEME.match, address.split("/"))):
        raise InputError(
            f"{address} is no file and no known source; there are usrp:ARGS, soapy:ARGS, "
            "sound:DEVICE, serial:PORT, a recording, a data set, and - for standard input"
        )
    return importlib.import_module(f"{__name__}.{name}").open_source(address, options)
