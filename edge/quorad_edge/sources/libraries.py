"""Loading a radio's C library at run time, so that the agent installs without it."""

import ctypes.util
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from quorad.errors import RunError
from quorad_edge.sources import aborts

_UHD_ENVIRONMENT = {  # SoapySDR may load UHD too
    "HOME": "/",  # UHD 4.3 opens no device without one
    "UHD_LOG_FASTPATH_DISABLE": "1",
    "UHD_LOG_CONSOLE_LEVEL": "warning",
}


def load_functions(
    ffi: Any, library: str, names: Iterable[str], install: str
) -> dict[str, Callable[..., Any]]:
    """Load a shared library and return the named functions, which `ffi` declares.

    If that fails it raises RunError, with `install` as the advice on how to get the library.
    """
    override = f"QUORAD_LIB{library.upper()}"
    remedy = f"{install}, or set {override} to its library's path"
    # In conda, Python's own search finds the folder lib/uhd.
    own = sorted(Path(sys.prefix, "lib").glob(f"lib{library}.so*"))
    path = os.environ.get(override) or (str(own[0]) if own else ctypes.util.find_library(library))
    if path is None:
        raise RunError(f"this radio needs lib{library}, which is missing; {remedy}")
    for name, value in _UHD_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    try:
        opened = ffi.dlopen(path)
        aborts.watch(path)
        return {name: getattr(opened, name) for name in names}
    except OSError as error:
        raise RunError(f"{path} does not load ({error}); {remedy}") from None
    except AttributeError:
        raise RunError(f"{path} was built without its C API; {remedy}") from None
