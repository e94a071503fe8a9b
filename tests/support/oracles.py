"""Slow, obvious versions of what the core computes, and the signals that tests feed to both."""

import itertools

import numpy as np
from scipy import fft, ndimage


def spectrogram(iq, window, hop):
    hann = np.sin(np.pi * np.arange(window) / window) ** 2
    frames = [iq[start : start + window] for start in range(0, len(iq) - window + 1, hop)]
    return np.abs(np.fft.fft(np.array(frames, complex).reshape(-1, window) * hann))


def projection(iq, weights, hop):
    return np.einsum("ofb,fb->o", weights, spectrogram(iq, weights.shape[2], hop))


def lattice(classes, k):
    """Every way to share k pulses among the classes, as probabilities."""
    shares = itertools.combinations_with_replacement(range(classes), k)
    return np.array([np.bincount(share, minlength=classes) for share in shares]) / k


def nearest(points, p):
    return points[np.square(points - p / p.sum()).sum(1).argmin()]


def noise(count, seed=0):
    return np.random.default_rng(seed).standard_normal(2 * count, np.float32).view(np.complex64)


def tone(count, cycles_a_sample):
    return np.exp(2j * np.pi * cycles_a_sample * np.arange(count))


def stream(rate, seconds, bursts):
    """Leakage and noise, with an echo at 120 Hz during each (start, stop)."""
    count = round(rate * seconds)
    time = np.arange(count) / rate
    moving = sum((start <= time) & (time < stop) for start, stop in bursts)
    return (300 + noise(count) + 20 * moving * tone(count, 120 / rate)).astype(np.complex64)


def chunks(samples, sizes):
    """The samples in pieces whose lengths cycle through `sizes`."""
    done = 0
    for size in itertools.cycle(sizes):
        if done >= len(samples):
            return
        yield samples[done : done + size]
        done += size


def view_features(channels, kernels):
    """From [view, channel, time], in the order that quorad.h gives."""
    padded = np.pad(channels, [(0, 0), (0, 0), (8, 8)], "edge")
    triangles = np.maximum(1 - np.abs(np.linspace(0, 2, 32) - np.arange(3)[:, None]), 0)
    features = []
    for family in kernels.reshape(3, -1, 4).swapaxes(0, 1):
        for view, siblings in zip(padded, family, strict=True):
            times = 8 + np.arange(32)[:, None] + int(siblings[0]["dilation"]) * np.arange(-2, 3)
            responses = np.einsum(
                "itj,kij->kt", view[siblings[0]["channel"]][:, times], siblings["weight"]
            )
            features.append(np.maximum(responses - siblings["threshold"][:, None], 0) @ triangles.T)
    return np.sqrt(np.ravel(features))


def range_maps(sweeps, frequencies, rate, size=64):
    """A take's maps as 0.1.0 made them, with a Doppler transform of each range bin."""
    count, steps = sweeps.shape
    taper, fine = np.hanning(steps + 2)[1:-1], (np.arange(128) + 0.5) / 128
    tapered = sweeps * (taper / taper.sum()).astype(np.float32)
    profiles = fft.ifft(tapered, fft.next_fast_len(2 * steps), norm="forward")
    changes = profiles - profiles[0]
    moving = changes - ndimage.uniform_filter1d(changes, int(0.5 * rate) | 1, axis=0)
    by_range = _resampled(np.abs(moving) ** 2, fine * count - 0.5)
    by_range = _resampled(by_range.T, fine * moving.shape[1]).T

    doppler = min(3 * (frequencies[0] + frequencies[-1]) / 299_792_458, rate / 2)
    length = int(min(0.25 * rate, 64 * rate / doppler))
    taper, hop = np.hamming(length), max(1, min(length // 4, count // 64))
    cycles = np.outer(np.arange(length), (2 * fine - 1) * doppler / rate)
    transform = (np.exp(-2j * np.pi * cycles) * taper[:, None] / taper.sum()).astype(np.complex64)
    padded = np.pad(moving, ((length // 2, length // 2), (0, 0)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, length, axis=0)[::hop]
    at_once = max(1, (1 << 18) // (moving.shape[1] * max(length, 128)))
    power = [
        (np.abs(np.ascontiguousarray(frames[at : at + at_once]) @ transform) ** 2).sum(axis=1)
        for at in range(0, len(frames), at_once)
    ]
    by_doppler = _resampled(np.concatenate(power), (fine * count - length % 2 / 2) / hop)
    return np.sqrt([by_range, by_doppler]).reshape(2, size, -1, size, 128 // size).mean((2, 4))


def _resampled(rows, at):
    widths = np.maximum(np.gradient(at), 1).astype(np.float32)[:, None]
    inside = np.clip(at, 0, len(rows) - 1).astype(np.float32)[:, None]
    weights = np.maximum(1 - np.abs(np.arange(len(rows), dtype=np.float32) - inside) / widths, 0)
    return weights @ rows / weights.sum(axis=1, keepdims=True)
