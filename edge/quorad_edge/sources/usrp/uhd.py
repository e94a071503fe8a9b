"""The part of UHD's C API that a CW radar needs, loaded from the system's libuhd at run time."""

import ctypes.util
import functools
import os
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cffi

from quorad.errors import RunError
from quorad_edge.sources import aborts
from quorad_edge.sources.driver import RadioError

AUTOMATIC, MANUAL = 65, 77  # tuning policies
START_STREAM, STOP_STREAM = 97, 111
TIMEOUT = 1  # a receive error
BURST_ENDED, UNDERFLOWS = 1, (2, 16)  # transmit events
NO_DEVICE, LINK_LOST = 11, 44  # a call's results

# Every handle is an opaque pointer, and every enum an int.
_TYPES = """
typedef struct { double target; int lo_policy; double lo; int dsp_policy; double dsp; char *args; }
    tune_request;
typedef struct { double clipped_lo, target_lo, lo, target_dsp, dsp; } tune_result;
typedef struct { char *host_format, *wire_format, *args; size_t *channels; int count; } stream_args;
typedef struct { int mode; size_t samples; bool now; int64_t seconds; double fraction; }
    stream_command;
"""
_EACH_WAY = {
    "usrp_set_{}_rate": "void *, double, size_t",
    "usrp_get_{}_rate": "void *, size_t, double *",
    "usrp_set_{}_freq": "void *, tune_request *, size_t, tune_result *",
    "usrp_get_{}_freq": "void *, size_t, double *",
    "usrp_set_{}_gain": "void *, double, size_t, const char *",
    "usrp_get_{}_gain": "void *, size_t, const char *, double *",
    "usrp_set_{}_antenna": "void *, const char *, size_t",
    "usrp_get_{}_antenna": "void *, size_t, char *, size_t",
    "usrp_get_{}_sensor": "void *, const char *, size_t, void **",
    "usrp_get_{}_stream": "void *, stream_args *, void *",
    "{}_streamer_make": "void **",
    "{}_streamer_free": "void **",
    "{}_streamer_max_num_samps": "void *, size_t *",
    "{}_metadata_free": "void **",
}
FUNCTIONS = {
    **{name.format(way): types for name, types in _EACH_WAY.items() for way in ("rx", "tx")},
    "get_last_error": "char *, size_t",
    "usrp_make": "void **, const char *",
    "usrp_free": "void **",
    "sensor_value_make": "void **",
    "sensor_value_free": "void **",
    "sensor_value_to_bool": "void *, bool *",
    "rx_streamer_issue_stream_cmd": "void *, const stream_command *",
    "rx_streamer_recv": "void *, void **, size_t, void **, double, bool, size_t *",
    "rx_metadata_make": "void **",
    "rx_metadata_error_code": "void *, int *",
    "rx_metadata_out_of_sequence": "void *, bool *",
    "rx_metadata_time_spec": "void *, int64_t *, double *",
    "tx_streamer_send": "void *, const void **, size_t, void **, double, size_t *",
    "tx_streamer_recv_async_msg": "void *, void **, double, bool *",
    "tx_metadata_make": "void **, bool, int64_t, double, bool, bool",
    "async_metadata_make": "void **",
    "async_metadata_free": "void **",
    "async_metadata_event_code": "void *, int *",
}
_ENVIRONMENT = {
    "HOME": "/",  # UHD 4.3 opens no device without one
    "UHD_LOG_FASTPATH_DISABLE": "1",
    "UHD_LOG_CONSOLE_LEVEL": "warning",
}
OVERRIDE = "QUORAD_LIBUHD"
_REMEDY = f"install UHD (sudo apt install uhd-host), or set {OVERRIDE} to its library's path"

ffi: Any = cffi.FFI()


class UhdError(RadioError):
    def __init__(self, message: str, code: int) -> None:
        super().__init__(f"UHD: {message}")
        self.code = code


def _library() -> str | None:
    """In conda, Python's own search finds the folder lib/uhd."""
    own = sorted(Path(sys.prefix, "lib").glob("libuhd.so*"))
    return os.environ.get(OVERRIDE) or (str(own[0]) if own else ctypes.util.find_library("uhd"))


@functools.cache
def load() -> dict[str, Callable[..., int]]:
    path = _library()
    if path is None:
        raise RunError(f"a USRP needs libuhd, which is missing; {_REMEDY}")
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    declarations = "".join(f"int uhd_{name}({types});" for name, types in FUNCTIONS.items())
    ffi.cdef(_TYPES + declarations, override=True)
    try:
        library = ffi.dlopen(path)
        aborts.watch(path)
        return {name: getattr(library, f"uhd_{name}") for name in FUNCTIONS}
    except OSError as error:
        raise RunError(f"{path} does not load ({error}); {_REMEDY}") from None
    except AttributeError:
        raise RunError(f"{path} was built without its C API; {_REMEDY}") from None


def call(name: str, *arguments: object) -> None:
    if code := load()[name](*arguments):
        message = ffi.new("char[512]")
        load()["get_last_error"](message, len(message) - 1)
        raise UhdError(re.sub(r"\s+", " ", text(message)).strip(), code)


def ask(kind: str, name: str, *arguments: object) -> Any:
    """Calls a function whose last argument receives a value of that C type."""
    answer = ffi.new(f"{kind} *")
    call(name, *arguments, answer)
    return answer[0]


def make(owner: ExitStack, kind: str, *arguments: object) -> Any:
    """A pointer to a new handle, which lasts as long as `owner`."""
    handle = ffi.new("void **")
    call(f"{kind}_make", handle, *arguments)
    owner.callback(load()[f"{kind}_free"], handle)
    return handle


def text(characters: Any) -> str:
    return bytes(ffi.string(characters)).decode(errors="replace")
