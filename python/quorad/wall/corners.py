"""The corners of the square-axis maps, and the point cloud made of them."""

import numpy as np
from scipy import ndimage
from skimage.filters import difference_of_gaussians

from quorad.core.native import Floats

CORNERS = 30
_SIGMA = 1.0  # pixels; the wider Gaussian is 1.6 times this
_NEIGHBOURHOOD = 3
_BACKGROUND = 0.1  # of the picture's peak
_FAINTEST = 1e-4  # above the rounding noise of a flat picture


def find_corners(picture: Floats, count: int = CORNERS) -> Floats:
    """The strongest peaks of the DoG, as [corner, (time, row)] in 0-1, sorted by time, then row.

    If there are too few, they repeat. A flat picture gives zeros.
    """
    response = difference_of_gaussians(picture, _SIGMA)  # type: ignore[no-untyped-call]
    is_peak = response == ndimage.maximum_filter(response, _NEIGHBOURHOOD)
    is_lit = picture >= _BACKGROUND * picture.max()
    peaks = np.flatnonzero(is_peak & is_lit & (response > _FAINTEST))
    if not len(peaks):
        return np.zeros((count, 2), np.float32)
    strongest = np.resize(peaks[np.argsort(-response.flat[peaks], kind="stable")], count)
    pixels = np.column_stack(np.unravel_index(np.sort(strongest), picture.shape))
    return np.asarray((pixels + 0.5) / picture.shape, np.float32)


def point_cloud(squared: Floats) -> Floats:
    """The range map's corners, then the Doppler map's, as [60, (time, range², Doppler²)]."""
    ranges, dopplers = squared
    on_range, on_doppler = find_corners(ranges), find_corners(dopplers)
    return np.vstack(
        [
            np.insert(on_range, 2, _peak_rows(dopplers, on_range[:, 0]), axis=1),
            np.insert(on_doppler, 1, _peak_rows(ranges, on_doppler[:, 0]), axis=1),
        ]
    )


def _peak_rows(picture: Floats, times: Floats) -> Floats:
    """Where the picture is strongest at each time: all that is not the maximum is suppressed."""
    columns = ndimage.gaussian_filter(picture, _SIGMA)[(times * len(picture)).astype(int)]
    return np.asarray((columns.argmax(axis=1) + 0.5) / picture.shape[1], np.float32)
