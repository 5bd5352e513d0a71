"""Lines in which one feature could upset another."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from support import read

CENTERED = 'a = x - x.mean("time")\n'
PEAKS = "rolling(time=5, center=True, min_periods=1).max()"
SHARED_DAYS = "d = x[x.time.dt.day != 15]\nz = d * 2 - x.sel(time=d.time)\n"
CASES = {
    "a list and a slice of it": SHARED_DAYS + "y = z.isel(time=slice(2, None)).mean()",
    "a list and some months of it": SHARED_DAYS
    + 'y = z.sel(time=slice("2001-06", "2001-08")).mean("time")',
    "a group for each latitude": 'y = (x.groupby("lat") - x.groupby("lat").mean(...)).std()',
    "a group for each day": 'y = (x - x.resample(time="1D").mean()).var("time")',
    "the greatest mean": 'm = x.mean("time")\ny = x.where(m == m.max("lon")).count("lon")\n'
    'z = x.std("time")',
    "the greatest anomaly": CENTERED + 'y = (a == a.max(["lat", "lon"])).sum(["lat", "lon"])\n'
    'z = a / x.std("time")',
    "the greatest anomaly, turned": CENTERED
    + 'y = (a == a.max("lat")).transpose("lon", "lat", "time")',
    "the greatest of a row": 'a = x / x.std(["lon", "lat"])\ny = (a == a.max("time")).T',
    "the greatest covariance": 'a = x * xr.cov(x, x * x, "time")\ny = (a == a.max("lon")).T',
    "the peaks of anomalies": CENTERED + f"y = a == a.{PEAKS}",
    "the peaks of a part": CENTERED + f"a = a[:, :3]\ny = a == a.{PEAKS}",
    "shifted anomalies": CENTERED + 'y = (a.shift(time=1) == a.max("time")).sum()',
    "the peaks of a product": "p = x.fillna(0).values.reshape(300, -1)\n"
    "p = p @ np.sin(np.arange(740 * 333).reshape(740, 333))\n"
    f'a = xr.DataArray(p, dims=["time", "k"])\ny = a == a.{PEAKS}',
    "a histogram of anomalies": CENTERED + "y = np.histogram(a.fillna(0), 5)[0]",
    "edges that planning finds": CENTERED
    + "a = a.fillna(0).values\ny = np.histogram(a, np.quantile(a, [0, 0.3, 1]))[0]",
    "the mean of a product": "p = x.fillna(0).values.reshape(300, -1)[:, :300]\n"
    "p = p @ np.sin(np.arange(300 * 333).reshape(300, 333))\n"
    "m = p.mean(axis=0)\ny = np.where(m == m.max(), p, 0).sum()",
}


@pytest.mark.parametrize("memory", ["8MiB", "256MiB"])
@pytest.mark.parametrize("case", CASES)
def test_lines_give_what_python_does(mill, case, memory):
    rng = np.random.default_rng(0)
    values = rng.normal(10, 3, (300, 20, 37))
    values[:, :10][rng.random((300, 10, 37)) < 0.1] = np.nan
    axes = {"time": pd.date_range("2001", periods=300), "lat": range(20), "lon": range(37)}
    x = xr.DataArray(values, axes, name="x")
    x.to_netcdf("x.nc", encoding={"x": {"chunksizes": (50, 7, 10)}})
    exec(CASES[case], names := {"np": np, "xr": xr, "x": x})
    stored = [name for name in "yz" if name in names]
    job = {
        "inputs": {"x": {"files": "x.nc"}},
        "compute": CASES[case],
        "output": {"path": "o.zarr", "dataset": "{array}/v", "arrays": stored},
        "resources": {"memory": memory},
    }
    mill.run(job)
    for name in stored:
        assert_allclose(read("o.zarr", f"{name}/v") * 1.0, names[name] * 1.0, rtol=1e-9, atol=1e-12)


def test_a_filter_meets_the_gain_of_a_dead_channel(mill):
    np.save("x.npy", np.stack([np.arange(500) % 9, np.full(500, 7)]).astype("i2"))
    line = 'y = signal.sosfilt(signal.butter(2, 0.1, output="sos"), x / x.std(1, keepdims=True))'
    job = {"inputs": {"x": {"files": "x.npy"}}, "compute": line, "output": {"path": "o.zarr"}}
    assert "has met NaN or infinity" in mill.run(job, status=1).stderr
