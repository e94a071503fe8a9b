"""The part of SoapySDR's C API that a CW radar needs, as of its version 0.8."""

import functools
import re
from collections.abc import Callable
from typing import Any

import cffi

from quorad_edge.sources.driver import RadioError
from quorad_edge.sources.libraries import load_functions

DIRECTIONS = {"tx": 0, "rx": 1}
END_BURST, HAS_TIME = 2, 4  # a stream's flags
TIMEOUT, UNDERFLOW = -1, -7  # what it may return in place of a count

_CHANNEL = "void *, int, size_t"  # the device, a direction and a channel
_STREAM = "void *, void *"  # the device and one of its streams
_DECLARATIONS = f"""
typedef struct {{ size_t size; char **keys; char **values; }} kwargs;
typedef struct {{ double minimum, maximum, step; }} range;
void SoapySDR_free(void *);
void SoapySDRStrings_clear(char ***, size_t);
int SoapySDRDevice_lastStatus(void);
const char *SoapySDRDevice_lastError(void);
void *SoapySDRDevice_makeStrArgs(const char *);
int SoapySDRDevice_unmake(void *);
size_t SoapySDRDevice_getNumChannels(void *, int);
bool SoapySDRDevice_getFullDuplex({_CHANNEL});
int SoapySDRDevice_setSampleRate({_CHANNEL}, double);
double SoapySDRDevice_getSampleRate({_CHANNEL});
int SoapySDRDevice_setFrequency({_CHANNEL}, double, kwargs *);
double SoapySDRDevice_getFrequency({_CHANNEL});
double SoapySDRDevice_getFrequencyComponent({_CHANNEL}, const char *);
bool SoapySDRDevice_hasGainMode({_CHANNEL});
int SoapySDRDevice_setGainMode({_CHANNEL}, bool);
int SoapySDRDevice_setGain({_CHANNEL}, double);
double SoapySDRDevice_getGain({_CHANNEL});
range SoapySDRDevice_getGainRange({_CHANNEL});
int SoapySDRDevice_setAntenna({_CHANNEL}, const char *);
char *SoapySDRDevice_getAntenna({_CHANNEL});
char **SoapySDRDevice_listChannelSensors({_CHANNEL}, size_t *);
char *SoapySDRDevice_readChannelSensor({_CHANNEL}, const char *);
void *SoapySDRDevice_setupStream(void *, int, const char *, size_t *, size_t, kwargs *);
int SoapySDRDevice_closeStream({_STREAM});
size_t SoapySDRDevice_getStreamMTU({_STREAM});
int SoapySDRDevice_activateStream({_STREAM}, int, long long, size_t);
int SoapySDRDevice_deactivateStream({_STREAM}, int, long long);
int SoapySDRDevice_readStream({_STREAM}, void **, size_t, int *, long long *, long);
int SoapySDRDevice_writeStream({_STREAM}, void **, size_t, int *, long long, long);
int SoapySDRDevice_readStreamStatus({_STREAM}, size_t *, int *, long long *, long);
"""
FUNCTIONS = re.findall(r"(SoapySDR\w+)\(", _DECLARATIONS)

ffi: Any = cffi.FFI()
ffi.cdef(_DECLARATIONS)


@functools.cache
def load() -> dict[str, Callable[..., Any]]:
    install = "install SoapySDR 0.8 (sudo apt install soapysdr-tools)"
    return load_functions(ffi, "SoapySDR", FUNCTIONS, install)


def call(name: str, *arguments: object) -> Any:
    """Calls a device's function, and raises what its driver threw."""
    functions = load()
    result = functions[f"SoapySDRDevice_{name}"](*arguments)
    if functions["SoapySDRDevice_lastStatus"]():
        message = _text(functions["SoapySDRDevice_lastError"]())
        raise RadioError(f"SoapySDR: {' '.join(message.split())}")
    return result


def ask_text(name: str, *arguments: object) -> str:
    return _text(ffi.gc(call(name, *arguments), load()["SoapySDR_free"]))


def ask_list(name: str, *arguments: object) -> list[str]:
    count = ffi.new("size_t *")
    strings = call(name, *arguments, count)
    texts = [_text(strings[index]) for index in range(count[0])]
    load()["SoapySDRStrings_clear"](ffi.new("char ***", strings), count[0])
    return texts


def call_with(name: str, *arguments: object, **options: object) -> Any:
    """Call a function whose last argument is SoapySDR's list of keys and values."""
    keys = [ffi.new("char[]", key.encode()) for key in options]
    values = [ffi.new("char[]", str(value).encode()) for value in options.values()]
    lists = ffi.new("char *[]", keys), ffi.new("char *[]", values)
    return call(name, *arguments, ffi.new("kwargs *", (len(options), *lists)))


def _text(characters: Any) -> str:
    return bytes(ffi.string(characters)).decode(errors="replace")
