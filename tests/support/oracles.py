"""Slow, obvious versions of what the core computes, and the signals that tests feed to both."""

import itertools

import numpy as np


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
