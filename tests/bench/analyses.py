"""The workloads whose jobs are lines of NumPy or xarray. They are built as those of workloads.py.

Peers compute in float32 where the data is float32, and the checks' tolerances allow for that.
"""

import h5py
import netCDF4
import numpy as np
import xarray as xr
from numpy.testing import assert_allclose
from scipy import signal
from workloads import Rechunk, channels, input_paths, load, save_zarr, scaled


def compute_job(inputs, lines, **output):
    resources = {"memory": "128MiB"}
    return dict(inputs=inputs, compute="\n".join(lines), output=output, resources=resources)


def check_part(path, name, where, expected, **tolerances):
    assert_allclose(load(path, name, where), expected, equal_nan=False, **tolerances)


class Years:
    """Ten years of daily temperatures, a netCDF-4 file for each and a chunk for each day."""

    peers = ("dask", "tuned", "cdo")

    def __init__(self, scale):
        self.latitudes = scaled(180, scale)

    def make(self):
        days = np.arange(365.0)
        seasons = np.float32(285 + 10 * np.sin(2 * np.pi * days / 365)).reshape(-1, 1, 1)
        grid = {"lat": np.linspace(-89.5, 89.5, self.latitudes), "lon": 0.5 + np.arange(360)}
        for year in range(10):
            with netCDF4.Dataset(f"in/{2001 + year}.nc", "w") as file:
                for name, values in {"time": 365 * year + days, **grid}.items():
                    file.createDimension(name, None if name == "time" else len(values))
                    file.createVariable(name, "f8", (name,))[:] = values
                file["time"].setncatts({"units": "days since 2001-01-01", "calendar": "noleap"})
                day = (self.latitudes, 360)
                field = file.createVariable("t", "f4", ("time", *grid), chunksizes=(1, *day))
                weather = np.random.default_rng(year).standard_normal((365, *day), np.float32)
                field[:] = seasons + 3 * weather

    def job(self):
        source = {"files": "in/*.nc", "dataset": "t", "combine": "concat", "axis": "time"}
        return compute_job({"t": source}, self.lines, path="out/result.nc")

    def check(self):
        rows, years = slice(None, None, self.latitudes - 1), []  # the first and the last
        for path in input_paths():
            with xr.open_dataset(path) as year:
                years.append(year.t[:, rows].astype(np.float64).load())
        expected = self.expected(xr.concat(years, "time"))
        check_part("out/result.nc", self.result, np.s_[:, rows], expected, atol=self.tolerance)


class Anomaly(Years):
    """Each day's departure from the mean of its calendar month."""

    task, result, tolerance = "analyses.anomaly", "anomaly", 1e-3
    lines = (
        'climatology = t.groupby("time.month").mean()',
        'anomaly = t.groupby("time.month") - climatology',
    )

    def expected(self, t):
        return t - t.groupby("time.month").mean().sel(month=t.time.dt.month)


class Rolling(Years):
    """The warmest 31 days that end in each year."""

    task, result, tolerance = "analyses.rolling", "hottest", 1e-2
    lines = ('hottest = t.rolling(time=31).mean().resample(time="YS").max()',)

    def expected(self, t):
        return t.rolling(time=31).mean().groupby("time.year").max()


class Fluxes:
    """The time means of three products of two velocities."""

    task, peers = "analyses.fluxes", ("dask", "tuned")
    products = ("uu", "vv", "uv")

    def __init__(self, scale):
        self.batches = scaled(8, scale, least=1)

    def make(self):
        for k, name in enumerate("uv"):
            x = np.concatenate([channels((k, i), 250, 65536).round() for i in range(self.batches)])
            save_zarr("in/flow.zarr", x / 64, (10, 65536), name)

    def job(self):
        inputs = {name: {"files": "in/flow.zarr", "dataset": name} for name in "uv"}
        lines = [f"{a}{b} = ({a} * {b}).mean(axis=0)" for a, b in self.products]
        return compute_job(inputs, lines, path="out/result.h5", arrays=self.products)

    def check(self):
        some = np.s_[::51]
        x = {name: np.float64(load("in/flow.zarr", name, np.s_[:, some])) for name in "uv"}
        for a, b in self.products:
            check_part("out/result.h5", a + b, some, (x[a] * x[b]).mean(axis=0), rtol=1e-4)


class Flatfield:
    """Tomographic projections, corrected by flat and dark frames and turned into sinograms."""

    task, peers = "analyses.flatfield", ("dask", "tuned")

    def __init__(self, scale):
        self.frames = {"data": scaled(600, scale), "flat": 20, "dark": 20}

    def make(self):
        random = np.random.default_rng(0)
        with h5py.File("in/scan.h5", "w") as file:
            for name, least in {"data": 2000, "flat": 30000, "dark": 100}.items():
                counts = random.integers(least, 2 * least, (self.frames[name], 512, 768), np.uint16)
                file.create_dataset(name, data=counts, chunks=(1, 512, 768))

    def job(self):
        inputs = {name: {"files": "in/scan.h5", "dataset": name} for name in self.frames}
        lines = (
            "dark = dark.mean(axis=0)",
            "absorption = -np.log((data - dark) / (flat.mean(axis=0) - dark))",
            'sinograms = absorption.transpose(1, 0, 2).astype("float32")',
        )
        return compute_job(inputs, lines, path="out/result.h5")

    def check(self):
        rows = np.s_[::73]
        data, flat, dark = (load("in/scan.h5", name, np.s_[:, rows]) for name in self.frames)
        offset = dark.mean(axis=0)
        absorption = np.log(flat.mean(axis=0) - offset) - np.log(data - offset)
        check_part("out/result.h5", "sinograms", rows, np.moveaxis(absorption, 1, 0), rtol=1e-5)


class Spikes:
    """A Neuropixels recording through a band-pass filter, less the median of its channels."""

    task, peers = "analyses.spikes", ("dask", "tuned")

    def __init__(self, scale):
        self.samples = 10000 * scaled(30, scale)

    def make(self):
        np.ascontiguousarray(channels(0, 385, self.samples).T, np.int16).tofile("in/probe.bin")

    def job(self):
        source = {"files": "in/probe.bin", "raw": {"dtype": "int16", "shape": [-1, 385]}}
        lines = (
            'sos = signal.butter(5, [300, 6000], "bandpass", fs=30000, output="sos")',
            "x = signal.sosfiltfilt(sos, raw[:, :384] * 0.195, axis=0)",
            'clean = (x - np.median(x, axis=1, keepdims=True)).astype("float32")',
        )
        layout = {"format": "zarr2", "chunks": [10000, -1], "compressor": "none"}
        return compute_job({"raw": source}, lines, path="out/result.zarr", **layout)

    def check(self):
        """Both ends, with the seams near them. The filter forgets a cut within 8,000 samples."""
        raw = np.memmap("in/probe.bin", np.int16, "r").reshape(-1, 385)[:, :384]
        sos = signal.butter(5, [300, 6000], "bandpass", fs=30000, output="sos")
        for read, kept in ((np.s_[:40000], np.s_[:32000]), (np.s_[-20000:], np.s_[-12000:])):
            x = signal.sosfiltfilt(sos, 0.195 * raw[read], axis=0)[kept]
            check_part("out/result.zarr", "clean", kept, x - np.median(x, 1)[:, None], atol=1e-3)


class Percentile(Rechunk):
    """The median and 95th percentile of each point's history, from a chunk for each map."""

    task, peers = "analyses.percentile", ("dask", "tuned")

    def job(self):
        lines = ["q = np.quantile(x, [0.5, 0.95], axis=0)"]
        return compute_job({"x": {"files": "in/maps.zarr"}}, lines, path="out/result.h5")

    def check(self):
        rows = np.s_[:, ::51]
        expected = np.quantile(load("in/maps.zarr", "", rows), [0.5, 0.95], axis=0)
        check_part("out/result.h5", "q", rows, expected, rtol=1e-5, atol=1e-4)


WORKLOADS = {
    "anomaly": Anomaly,
    "rolling": Rolling,
    "fluxes": Fluxes,
    "flatfield": Flatfield,
    "spikes": Spikes,
    "percentile": Percentile,
}
