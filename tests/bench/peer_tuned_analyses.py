"""The fastest Python known for each analysis. None writes coordinates or allows for NaN."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import peer_common as common
from peer_common import RESULT, input_paths, open_hdf5, processes

MONTH_DAYS = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
WINDOW = 31  # days
BAND = 32  # detector rows that a worker takes at a time


class SharedDataset:
    """A contiguous float32 dataset in a new file, which processes fill without HDF5."""

    def __init__(self, path, name, shape):
        with open_hdf5(path, "w") as file:
            dataset = file.create_dataset(name, shape, np.float32, fill_time="never")
            dataset[-1, -1, -1] = 0  # gives it a place in the file
            self.path, self.offset = path, dataset.id.get_offset()
        self.plane_bytes = 4 * shape[1] * shape[2]

    def write(self, first_plane, x):
        descriptor = os.open(self.path, os.O_WRONLY)
        os.pwrite(descriptor, x, self.offset + first_plane * self.plane_bytes)
        os.close(descriptor)


def _months(path):
    """Each month's first day, and its maps."""
    with open_hdf5(path) as file:
        t = file["t"]
        for end, days in zip(MONTH_DAYS.cumsum(), MONTH_DAYS):
            yield end - days, t[end - days : end]


def _monthly_means(path):
    return np.array([maps.sum(axis=0) / len(maps) for _, maps in _months(path)])


def _write_anomalies(result, climatology, year, path):
    for (day, maps), normal in zip(_months(path), climatology):
        result.write(365 * year + day, np.subtract(maps, normal, out=maps))


def anomaly(workers):
    import h5py  # noqa: F401  (once, and not in each worker)

    paths = input_paths()
    with processes(workers) as pool:
        climatology = sum(pool.map(_monthly_means, paths)) / len(paths)
    shape = (365 * len(paths), *climatology.shape[1:])
    write = partial(_write_anomalies, SharedDataset("out/result.nc", "anomaly", shape), climatology)
    with processes(workers) as pool:
        list(pool.map(write, range(len(paths)), paths))


def _days(path, first=0):
    with open_hdf5(path) as file:
        return list(file["t"][first:])


def _warmest_window(previous, path):
    days = (_days(previous, 1 - WINDOW) if previous else []) + _days(path)
    running = sum(days[:WINDOW])
    highest = running.copy()
    for last in range(WINDOW, len(days)):
        running -= days[last - WINDOW]
        running += days[last]
        np.maximum(highest, running, out=highest)
    return highest / WINDOW


def rolling(workers):
    import h5py

    paths = input_paths()
    with processes(workers) as pool:
        years = list(pool.map(_warmest_window, [None] + paths, paths))
    with h5py.File("out/result.nc", "w") as file:
        file["hottest"] = years


def _sum_products(chunk_shape, names):
    from numcodecs.blosc import decompress

    x = {name: np.empty(chunk_shape, np.float32) for name in "uv"}
    sums = {pair: np.zeros(chunk_shape[1]) for pair in ("uu", "vv", "uv")}
    for chunk in names:
        for name, buffer in x.items():
            decompress(Path("in/flow.zarr", name, chunk).read_bytes(), buffer)
        for (a, b), total in sums.items():
            total += np.einsum("tx,tx->x", x[a], x[b])
    return sums


def fluxes(workers):
    layout = json.loads(Path("in/flow.zarr/u/.zarray").read_text())
    steps, chunk_shape = layout["shape"][0], layout["chunks"]
    names = [f"{i}.0" for i in range(steps // chunk_shape[0])]
    with processes(workers) as pool:
        shares = [names[i::workers] for i in range(workers)]
        parts = list(pool.map(partial(_sum_products, chunk_shape), shares))
    common.save_hdf5({pair: sum(part[pair] for part in parts) / steps for pair in parts[0]})


def _write_sinograms(result, first, darks, gains):
    with open_hdf5("in/scan.h5") as file:
        band = file["data"][:, first : first + BAND].swapaxes(0, 1)
    x = np.empty(band.shape[1:], np.float32)
    for row, (counts, dark, gain) in enumerate(zip(band, darks, gains), first):
        np.divide(gain, np.subtract(counts, dark, out=x), out=x)
        result.write(row, np.log(x, out=x))


def flatfield(workers):
    with open_hdf5("in/scan.h5") as file:
        angles, rows, columns = file["data"].shape
        dark, flat = (file[name][...].mean(axis=0, dtype=np.float32) for name in ("dark", "flat"))
    result = SharedDataset("out/result.h5", "sinograms", (rows, angles, columns))
    bands = [x.reshape(-1, BAND, columns) for x in (dark, flat - dark)]
    with processes(workers) as pool:
        list(pool.map(partial(_write_sinograms, result), range(0, rows, BAND), *bands))


def _write_clean(index):
    from peer_spikes import CHUNK, MARGIN, clean, recording

    first = max(0, index * CHUNK - MARGIN)
    x = clean(recording()[first : (index + 1) * CHUNK + MARGIN])
    x[index * CHUNK - first :][:CHUNK].tofile(f"{RESULT}/clean/{index}.0")


def spikes(workers):
    import peer_spikes

    result = peer_spikes.create_result(peer_spikes.recording().shape)
    with processes(workers) as pool:
        list(pool.map(_write_clean, range(result.nchunks)))


def _quantiles(row):
    """Of one row of every map. Gathering it first keeps the transposition within the cache."""
    series = row.copy().T.copy()
    series.sort()
    fractions, ranks = np.modf(np.multiply([0.5, 0.95], len(row) - 1))
    below, above = (series[:, ranks.astype(int) + step] for step in (0, 1))
    return below + fractions * (above - below)


def percentile(workers):
    """Takes the whole array into memory, far beyond the budget that slabmill is given."""
    from peer_tuned import open_zarr

    maps = open_zarr("in/maps.zarr", workers).result().read().result()
    with ThreadPoolExecutor(workers) as pool:
        common.save_hdf5({"q": np.moveaxis(list(pool.map(_quantiles, maps.swapaxes(0, 1))), 2, 0)})
