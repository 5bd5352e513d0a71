"""What the peers of `spikes` share. They filter overlapping blocks, in float32."""

import numpy as np
import zarr
from peer_common import RESULT
from scipy import signal

CHUNK, MARGIN = 10000, 1000  # samples
BAND = np.float32(signal.butter(5, [300, 6000], "bandpass", fs=30000, output="sos"))


def recording():
    return np.memmap("in/probe.bin", np.int16, "r").reshape(-1, 385)[:, :384]


def clean(raw):
    microvolts = np.multiply(raw, 0.195, dtype=np.float32)
    x = np.ascontiguousarray(signal.sosfiltfilt(BAND, microvolts, axis=0))
    ranked = np.sort(x)  # vectorised, and so faster than np.median
    x -= (ranked[:, [191]] + ranked[:, [192]]) / 2
    return x


def create_result(shape):
    layout = {"shape": shape, "dtype": np.float32, "chunks": (CHUNK, shape[1])}
    return zarr.create_array(RESULT, name="clean", compressors=None, zarr_format=2, **layout)
