"""What is timed. A workload makes its input in in/, gives slabmill's job, and checks out/."""

from functools import partial
from glob import glob
from pathlib import Path

import h5py
import netCDF4
import numcodecs
import numpy as np
import zarr
from numpy.testing import assert_allclose, assert_array_equal

FIELDS = ["Base/u", "Base/v", "Base/w"]
GZIP = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
corpus = None  # the folder that measured data comes from, in place of made-up data


def scaled(count, scale, least=2):
    return max(least, round(count * scale))


def tiled(x, seed, shape):
    """The values in their order, from a random place on, and over again until `shape` is full."""
    return np.resize(np.roll(x, np.random.default_rng(seed).integers(x.size)), shape)


def channels(seed, count, samples):
    """A fibre's strain rates; or for each channel a multiple of one sine wave, plus noise."""
    if corpus:
        counts = load(str(corpus / "dasdae/silixa_h5_1.hdf5"), "Acoustic")
        return tiled(counts.astype(np.float32), seed, (count, samples))
    x = np.random.default_rng(seed).standard_normal((count, samples), dtype=np.float32)
    x *= 40
    wave = 900 + 400 * np.sin(np.arange(samples, dtype=np.float32) / 50)
    for row, gain in zip(x, np.linspace(-1, 1, count, dtype=np.float32)):
        row += gain * wave
    return x


def input_paths():
    return sorted(glob("in/*"))


def load(path, name="", where=...):
    if path.endswith(".zarr"):
        return zarr.open_array(path, path=name, mode="r")[where]
    with h5py.File(path, "r") as file:
        return file[name][where]


def save_zarr(path, x, chunks, name=None):
    codec = numcodecs.Blosc("lz4")
    zarr.create_array(path, name=name, data=x, chunks=chunks, compressors=codec, zarr_format=2)


def zarr_output(dataset, chunks, path="out/result.zarr", cname="lz4", level=5, shuffle="byte"):
    compressor = {"name": "blosc", "cname": cname, "level": level, "shuffle": shuffle}
    return dict(path=path, format="zarr2", dataset=dataset, chunks=chunks, compressor=compressor)


def main_job(samples_axis):
    along = {"axis": samples_axis}
    reference = {"index": 2, "axis": 1 - samples_axis}
    return {
        "steps": [{"subtract_reference": reference}, {"center": along}],
        "statistics": {"std": along, "corrcoef": along},
    }


def referenced_and_centered(x):
    x = x.astype(np.float64)
    x -= x[2].copy()
    x -= x.mean(axis=1)[:, None]
    return x


def check_statistics(path, x):
    assert_allclose(load(path, "data_std"), x.std(axis=1), rtol=1e-9, atol=1e-12)
    with np.errstate(invalid="ignore"):  # a reference row has no spread
        assert_allclose(load(path, "data_corrcoef"), np.corrcoef(x), atol=1e-9)


class Recordings:
    peers = ("dask", "tuned")
    source = {"files": "in/*.h5", "dataset": "x", "combine": "concat", "axis": 1}

    def __init__(self, scale, files=16):
        self.files, self.samples = files, 16384 * scaled(256 / files, scale, least=1)

    def make(self):
        for i in range(self.files):
            with h5py.File(f"in/{i:03}.h5", "w") as file:
                self.store(file, channels(i, 64, self.samples))

    def joined(self):
        return np.hstack([load(path, "x") for path in input_paths()])


class Preprocess(Recordings):
    """int16 recordings through the main job, to float64 in Zarr."""

    task = "preprocess"

    def store(self, file, x):
        file.create_dataset("x", data=x.astype(np.int16), chunks=(64, 8192))

    def job(self):
        return {"input": self.source, **main_job(1), "output": zarr_output("data", [64, 16384])}

    def check(self):
        x = referenced_and_centered(self.joined())
        for start in (0, self.samples - 9000, x.shape[1] - 18000):
            part = np.s_[:, start : start + 18000]
            assert_allclose(load("out/result.zarr", "data", part), x[part], atol=1e-9)
        check_statistics("out/result.zarr", x)


class Statistics(Recordings):
    """Deviations and correlations of gzip float32 recordings."""

    task = "statistics"

    def store(self, file, x):
        file.create_dataset("x", data=x.round() / 16, chunks=(64, 4096), **GZIP)

    def job(self):
        output = {"path": "out/result.h5", "dataset": "data", "array": False}
        return {"input": self.source, "statistics": main_job(1)["statistics"], "output": output}

    def check(self):
        check_statistics("out/result.h5", self.joined().astype(np.float64))


class Bulk:
    """Many .npy files of noise, each to a Zarr store of its own."""

    task, peers = "bulk", ("dask", "tuned", "zarrs", "cubed")

    def __init__(self, scale):
        self.files = scaled(16, scale)

    def make(self):
        for i in range(self.files):
            x = np.random.default_rng(i).random((512, 12000))
            if corpus:
                x = tiled(np.load(corpus / "meegkit/eeg_raw.npy"), i, x.shape)
            np.save(f"in/{i:03}.npy", x)

    def job(self):
        output = zarr_output("data", [512, 300], "out/{stem}.zarr", "zstd", 3, "bit")
        return {"input": {"files": "in/*.npy"}, "output": output}

    def check(self):
        for path in input_paths():
            assert np.array_equal(load(f"out/{Path(path).stem}.zarr", "data"), np.load(path))


class Merge:
    """Stacks of images, of unequal lengths, joined into large chunks."""

    task, peers = "merge", ("dask", "tuned", "zarrs", "cubed")

    def __init__(self, scale):
        self.files = scaled(800, scale)

    def make(self):
        random = np.random.default_rng(0)
        for i in range(self.files):
            coarse = 16 * random.integers(16, size=(random.integers(50, 250), 8, 8, 3), dtype="u1")
            images = coarse.repeat(8, 2).repeat(8, 1)
            if corpus:
                photograph = np.load(corpus / "npy-matlab/matlab_chelsea_uint8.npy")
                images = tiled(photograph, i, images.shape)
            save_zarr(f"in/{i:05}.zarr", images, (50, 32, 32, 3))

    def job(self):
        return {
            "input": {"files": "in/*.zarr", "combine": "concat", "axis": 0},
            "output": zarr_output("/", [10000, -1, -1, -1]),
            "resources": {"memory": "512MiB"},
        }

    def check(self):
        merged, start = load("out/result.zarr"), 0
        for part in map(load, input_paths()):
            assert np.array_equal(merged[start : start + len(part)], part)
            start += len(part)
        assert start == len(merged)
        assert zarr.open_array("out/result.zarr", mode="r").chunks[0] in (10000, min(start, 10000))


class Generated:
    """Normal deviates, written to one HDF5 file."""

    task, peers = "bigwrite", ("dask", "tuned")

    def __init__(self, rows, columns, chunks):
        self.shape, self.chunks = (rows, columns), chunks

    def make(self):
        pass

    def job(self):
        recipe = {"distribution": "normal", "mean": 10, "std": 0.1, "shape": self.shape}
        output = {"path": "out/result.h5", "dataset": "data", "chunks": self.chunks}
        return {"input": {"generate": recipe}, "output": output, "resources": {"memory": "128MiB"}}

    def check(self):
        with h5py.File("out/result.h5", "r") as file:
            x = file["data"]
            assert (x.shape, x.chunks, x.dtype) == (self.shape, self.chunks, np.float64)
            for rows in (x[:500], x[-500:]):
                error = 0.6 / np.sqrt(rows.size)  # six standard errors
                assert abs(rows.mean() - 10) < error and abs(rows.std() - 0.1) < error
            assert len(x) == 1 or not np.array_equal(x[0], x[len(x) // 2])


class Slices:
    """One strided plane of three fields, from each of many files."""

    task, peers = "slices", ("dask", "tuned")

    def __init__(self, scale, side=64, files=1000):
        self.files, self.side = scaled(files, scale), side

    def store(self, file, name, seed):
        file[name] = np.random.default_rng(seed).random((self.side, self.side, 64), np.float32)

    def make(self):
        for i in range(self.files):
            with h5py.File(f"in/{i:05}.h5", "w") as file:
                for k, name in enumerate(FIELDS):
                    self.store(file, name, (i, k))

    def job(self):
        source = {"files": "in/*.h5", "dataset": FIELDS, "select": "::2, 0:48, 40"}
        source |= {"transpose": True, "stack_datasets": True, "combine": "stack"}
        return {"input": source, "output": {"path": "out/result.h5", "dataset": "data"}}

    def check(self):
        stack = load("out/result.h5", "data")
        assert len(stack) == self.files
        for planes, path in zip(stack, input_paths()):
            assert_array_equal(planes, [load(path, f, np.s_[::2, :48, 40]).T for f in FIELDS])


class GzipSlices(Slices):
    def __init__(self, scale):
        super().__init__(scale, files=200)

    def store(self, file, name, seed):
        x = channels(seed, 64, 96 * 128).round().reshape(64, 96, 128)
        file.create_dataset(name, data=x, chunks=(16, 48, 128), **GZIP)


class Rechunk:
    """A chunk for each map, to a chunk for each patch's whole history."""

    task, peers = "rechunk", ("dask", "tuned", "zarrs", "cubed")

    def __init__(self, scale):
        self.batches = scaled(16, scale, least=1)

    def make(self):
        maps = np.concatenate([channels(i, 256, 256 * 256).round() for i in range(self.batches)])
        save_zarr("in/maps.zarr", maps.reshape(-1, 256, 256), (1, 256, 256))

    def job(self):
        output, resources = zarr_output("/", [-1, 16, 16]), {"memory": "128MiB"}
        return {"input": {"files": "in/maps.zarr"}, "output": output, "resources": resources}

    def check(self):
        assert zarr.open_array("out/result.zarr", mode="r").chunks == (256 * self.batches, 16, 16)
        assert np.array_equal(load("out/result.zarr"), load("in/maps.zarr"))


class Join:
    """netCDF-4 files joined along their record dimension."""

    task, peers = "join", ("ncrcat",)

    def __init__(self, scale):
        self.files = scaled(120, scale)

    def make(self):
        for i in range(self.files):
            with netCDF4.Dataset(f"in/{i:04}.nc", "w") as file:
                axes = {"time": 30 * i + np.arange(30), "lat": range(-90, 90), "lon": range(360)}
                for name, values in axes.items():
                    file.createDimension(name, None if name == "time" else len(values))
                    file.createVariable(name, "f8", (name,))[:] = np.array(values)
                file["time"].units = "days since 2000-01-01"
                field = file.createVariable("t", "f4", tuple(axes), chunksizes=(1, 180, 360))
                field[:] = channels(i, 30, 180 * 360).reshape(30, 180, 360)

    def job(self):
        source = {"files": "in/*.nc", "dataset": "t", "combine": "concat", "axis": "time"}
        return {"input": source, "output": {"path": "out/result.nc", "chunks": [1, -1, -1]}}

    def check(self):
        assert_array_equal(load("out/result.nc", "time"), np.arange(30 * self.files))
        for i, path in enumerate(input_paths()):
            month = load("out/result.nc", "t", np.s_[30 * i : 30 * (i + 1)])
            assert np.array_equal(month, load(path, "t"))


class MainJob:
    """The main job on one float32 matrix, from HDF5 to HDF5."""

    peers = ("numpy",)

    def __init__(self, count, samples, scale, samples_axis=1):
        self.shape, self.axis = (count, scaled(samples, scale)), samples_axis
        self.task = "rows" if samples_axis else "columns"

    def turned(self, x):
        return x if self.axis else x.T

    def make(self):
        with h5py.File("in/x.h5", "w") as file:
            file["x"] = self.turned(channels(0, *self.shape))

    def job(self):
        output = {"path": "out/result.h5", "dataset": "data"}
        return {"input": {"files": "in/x.h5"}, **main_job(self.axis), "output": output}

    def check(self):
        x = referenced_and_centered(self.turned(load("in/x.h5", "x")))
        stored = self.turned(load("out/result.h5", "data"))
        assert (stored.shape, stored.dtype) == (x.shape, np.float32)
        assert_allclose(stored[:, ::97], x[:, ::97], rtol=1e-6, atol=1e-8)
        check_statistics("out/result.h5", x)


class Correlation:
    """The correlations of 10,000 variables over 2,000 observations."""

    task, peers = "correlation", ("numpy",)

    def __init__(self, scale):
        self.shape = (scaled(10000, scale**0.5), 2000)
        self.flops = self.shape[0] * (self.shape[0] + 1) * self.shape[1]

    def make(self):
        with h5py.File("in/x.h5", "w") as file:
            file["x"] = channels(0, *self.shape)

    def job(self):
        output = {"path": "out/result.h5", "dataset": "data", "array": False}
        statistics = {"corrcoef": {"axis": 1}}
        return {"input": {"files": "in/x.h5"}, "statistics": statistics, "output": output}

    def check(self):
        expected = np.corrcoef(load("in/x.h5", "x")[::7].astype(np.float64))
        assert_allclose(load("out/result.h5", "data_corrcoef")[::7, ::7], expected, atol=1e-9)


# Each entry takes the scale.
WORKLOADS = {
    "preprocess": Preprocess,
    "statistics": Statistics,
    "bulk": Bulk,
    "merge": Merge,
    "bigwrite": lambda scale: Generated(500 * scaled(32, scale), 16000, (500, 2000)),
    "slices": Slices,
    "slices-gzip": GzipSlices,
    "rechunk": Rechunk,
    "join": Join,
    "few-rows": partial(MainJob, 5, 40_000_000),
    "many-rows": partial(MainJob, 385, 400_000),
    "samples-first": partial(MainJob, 51, 4_000_000, samples_axis=0),
    "correlation": Correlation,
}
