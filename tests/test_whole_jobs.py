"""The longer jobs in configs/ run as they stand, and store what Python computes from them."""

import re
import subprocess
import warnings

import h5py
import numpy as np
import pytest
import tifffile
import xarray as xr
import yaml
from climate import load
from numpy.testing import assert_allclose
from scipy import signal
from support import CORPUS, ROOT, needs_corpus, read


def run(mill, name, inputs, *settings, ranks):
    """Gives the names that Python has after the job's lines."""
    path = ROOT / "configs" / f"{name}.yaml"
    for line in mill("run", path, *settings, ranks=ranks).stderr.splitlines():
        assert "warning" not in line or re.search("'(month' of 'anomaly|y' of 'plane)'", line)
    names = {"np": np, "xr": xr, "signal": signal} | inputs
    with warnings.catch_warnings(action="ignore"):
        exec(yaml.safe_load(path.read_text())["compute"], names)
    return names


def assert_close(found, expected, share):
    """Within a share of the largest value."""
    assert_allclose(found, expected, rtol=0, atol=share * np.nanmax(np.abs(expected)))


def test_electrophysiology(mill):
    rng = np.random.default_rng(0)
    raw = (rng.normal(0, 20, (6000, 385)) + rng.normal(0, 60, (6000, 1))).astype("i2")
    raw.tofile("run_g0_t0.imec0.ap.bin")
    names = run(mill, "electrophysiology", {"raw": raw}, "resources.memory=16MiB", ranks=3)
    for name in "lfp", "ap", "noise", "r":
        assert read("clean.zarr", name).dtype == "f4"
        assert_close(read("clean.zarr", name), names[name], 1e-7)


def test_climate(mill):
    rng = np.random.default_rng(1)
    grid = {"lat": np.arange(-50.0, 51, 20), "lon": np.arange(0.0, 360, 90)}
    days = xr.date_range("1990-01-01T12", "2022-01-01", calendar="noleap", use_cftime=True)
    shape = (len(days), 6, 4)
    fields = {"tas": 290 + rng.normal(0, 3, shape) + np.linspace(0, 1, len(days))[:, None, None]}
    fields |= {"uas": rng.normal(0, 5, shape), "vas": rng.normal(0, 5, shape)}
    daily = xr.Dataset(
        {name: (("time", "lat", "lon"), x.astype("f4")) for name, x in fields.items()},
        {"time": days, "height": 2.0, **grid},
    )
    for year in range(0, 32, 4):
        daily.isel(time=slice(365 * year, 365 * (year + 4))).to_netcdf(f"day_{1990 + year}.nc")
    land = xr.DataArray(rng.uniform(20, 100, (6, 4)), grid, name="sftlf")
    months = xr.date_range("1991", periods=360, freq="MS", calendar="noleap", use_cftime=True)
    nino = xr.DataArray(rng.normal(0, 1, 360), {"time": months}, name="nino34")
    land.to_netcdf("sftlf.nc")
    nino.to_netcdf("nino34.nc")

    wide = daily.astype("f8")
    inputs = {"tas": wide.tas, "u": wide.uas, "v": wide.vas, "land": land, "nino": nino}
    names = run(mill, "climate", inputs, "resources.memory=8MiB", ranks=2)
    stored = load("tropics.zarr")
    assert stored.climatology.units == "degC" and stored.anomaly.height == 2
    for name in "climatology", "anomaly", "area_mean", "trend", "r", "wind95":
        assert stored[name].dims == names[name].dims
        for dim in stored[name].dims:
            assert (stored[dim].values == names[name][dim].values).all()
        assert_close(stored[name], names[name], 1e-6)


@needs_corpus
@pytest.mark.filterwarnings("ignore:.*cell_measures")
def test_a_climatology_of_real_files(mill):
    paths = sorted((CORPUS / "mini-esgf").glob("siconc_*.nc"))
    source = {"files": list(map(str, paths)), "dataset": "siconc", "combine": "concat"}
    text = 'seasons = x.groupby("time.season").mean()\nyears = x.resample(time="YS").max()'
    output = {"path": "out.nc", "arrays": ["seasons", "years"]}
    mill.run({"input": source | {"axis": "time"}, "compute": text, "output": output}, ranks=2)
    names = {"x": xr.concat([load(path).siconc for path in paths], "time")}
    exec(text, names)
    for name in output["arrays"]:
        xr.testing.assert_allclose(
            load("out.nc")[name].reset_coords(drop=True), names[name].reset_coords(drop=True)
        )
    assert not subprocess.run(["ncdump", "-t", "out.nc"], capture_output=True, check=True).stderr


def test_tomography(mill):
    rng = np.random.default_rng(2)
    data, flat, dark = (
        rng.integers(low, 2 * low, (count, 48, 80), dtype="u2")
        for low, count in [(150, 30), (20000, 5), (100, 4)]
    )
    for number, projection in enumerate(data):
        tifffile.imwrite(f"proj_{number}.tif", projection)
    with h5py.File("scan.h5", "w") as file:
        file["exchange/data_white"], file["exchange/data_dark"] = flat, dark
    level = run(mill, "tomography", {"data": data, "flat": flat, "dark": dark}, ranks=2)[
        "sinograms"
    ]
    for number in range(4):
        assert_close(read("sinograms.ome.zarr", str(number)), level, 1e-6)
        level = level.coarsen(y=2, x=2, boundary="trim").mean()


@pytest.mark.parametrize("memory", ["3MiB", "1GiB"])
def test_turbulence(mill, memory):
    rng = np.random.default_rng(3)
    u, v = rng.normal(10, 8, (2, 11, 128, 12, 16))
    heights, times = np.linspace(-1, 1, 12) ** 3, 100 + 0.25 * np.arange(11)
    for number, time in enumerate(times):
        with h5py.File(f"snap_{number}.h5", "w") as file:
            file.update(u=u[number], v=v[number], y=heights)
            file.attrs["time"] = time
    inputs = {k: xr.DataArray(x, dims=["time", "x", "y", "z"]) for k, x in {"u": u, "v": v}.items()}
    inputs |= {"heights": heights, "times": times}
    names = run(mill, "turbulence", inputs, f"resources.memory={memory}", ranks=2)
    for name in "profile stress plane counts edges k spectrum".split():
        assert_close(read("channel.h5", name), names[name], 1e-12)
    assert (read("channel.h5", "time") == times).all() and (
        read("channel.h5", "y") == heights
    ).all()
