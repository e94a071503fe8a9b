"""The part of UHD's C API that a CW radar needs, loaded from the system's libuhd at run time."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import cffi

from quorad_edge.sources.driver import RadioError
from quorad_edge.sources.duplex import LinkLost
from quorad_edge.sources.libraries import load_functions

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

ffi: Any = cffi.FFI()
ffi.cdef(_TYPES + "".join(f"int uhd_{name}({types});" for name, types in FUNCTIONS.items()))


class UhdError(RadioError):
    def __init__(self, message: str, code: int) -> None:
        super().__init__(f"UHD: {message}")
        self.code = code


class UhdLinkLost(UhdError, LinkLost):
    pass


@functools.cache
def load() -> dict[str, Callable[..., int]]:
    symbols = [f"uhd_{name}" for name in FUNCTIONS]
    functions = load_functions(ffi, "uhd", symbols, "install UHD (sudo apt install uhd-host)")
    return {name: functions[f"uhd_{name}"] for name in FUNCTIONS}


def call(name: str, *arguments: object) -> None:
    if code := load()[name](*arguments):
        message = ffi.new("char[512]")
        load()["get_last_error"](message, len(message) - 1)
        kind = UhdLinkLost if code == LINK_LOST else UhdError
        raise kind(" ".join(text(message).split()), code)


def ask(kind: str, name: str, *arguments: object) -> Any:
    """Calls a function whose last argument receives a value of that C type."""
    answer = ffi.new(f"{kind} *")
    call(name, *arguments, answer)
    return answer[0]


def make(owner: ExitStack, kind: str, *arguments: object) -> Any:
    """Make a UHD object that is freed with `owner`, and return a pointer to its handle."""
    handle = ffi.new("void **")
    call(f"{kind}_make", handle, *arguments)
    owner.callback(load()[f"{kind}_free"], handle)
    return handle


def text(characters: Any) -> str:
    return bytes(ffi.string(characters)).decode(errors="replace")
