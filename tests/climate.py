"""Labelled sample data, and the readers that labelled results are held against."""

import subprocess
import warnings
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr

OUTPUTS = {"netcdf4": "out.nc", "hdf5": "out.h5", "zarr2": "out2.zarr", "zarr3": "out3.zarr"}

formats = pytest.mark.parametrize("format", OUTPUTS)

# For what is decided before a format has its say, one of each family is enough by default.
families = pytest.mark.parametrize(
    "format",
    ["netcdf4", "zarr3", *(pytest.param(f, marks=pytest.mark.long) for f in ("hdf5", "zarr2"))],
)


def sample(first=0, count=4):
    """Daily temperatures from day `first` on, with every kind of coordinate."""
    days = np.arange(first, first + count, dtype="f8")
    lat, lon = np.array([-30, 0, 45], "f4"), np.arange(5) * 72.0
    values = np.random.default_rng(first).normal(280, 9, (count, 3, 5)).astype("f4")
    time = {"units": "days since 2001-01-01", "calendar": "noleap", "bounds": "time_bnds"}
    attrs = {"units": "K", "long_name": "température", "levels": [1, 2], "weight": 0.5}
    data = xr.Dataset(
        {
            "tas": (("time", "lat", "lon"), values, attrs),
            "time_bnds": (("time", "bnds"), np.stack([days, days + 1], 1)),
            "lat_bnds": (("lat", "bnds"), np.stack([lat - 5, lat + 5], 1)),
        },
        {
            "time": ("time", days + 0.5, time),
            "lat": ("lat", lat, {"units": "degrees_north", "bounds": "lat_bnds"}),
            "lon": ("lon", lon, {"units": "degrees_east"}),
            "height": ((), 2.0, {"units": "m"}),
            "cell": (("lat", "lon"), np.arange(15, dtype="i2").reshape(3, 5)),
            "zone": ("lat", np.array(["süd", "equator", ""], object)),
            "label": ("time", np.array([f"day {day:.0f}" for day in days], object)),
        },
        {"title": "sample"},
    )
    for name in "time_bnds", "lat_bnds":
        data[name].encoding["coordinates"] = None
    return data


def save(data, path, **options):
    """Writes as xarray does; a Zarr store is version 2 if its name ends in 2."""
    with warnings.catch_warnings(action="ignore"):
        if str(path).endswith(".zarr"):
            data.to_zarr(path, zarr_format=2 if str(path).endswith("2.zarr") else 3, **options)
        else:
            data.to_netcdf(path, **options)
    return str(path)


def stored(path, values, dtype, **attrs):
    """A netCDF file whose `x` holds exactly these values."""
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("time", len(values))
        x = file.createVariable("x", dtype, ("time",), fill_value=attrs.pop("_FillValue", None))
        x[:] = np.array(values, dtype)
        x.setncatts(attrs)
    return path


def timed(path, times, units, calendar=None, dtype="f8"):
    attrs = {"units": units, "bounds": "edges"} | ({"calendar": calendar} if calendar else {})
    times = np.array(times, dtype)
    data = {"x": ("time", np.ones(len(times))), "edges": (("time", "nv"), times[:, None] + [0, 1])}
    return save(xr.Dataset(data, {"time": ("time", times, attrs)}), path)


def load(path, engine=None, **options):
    engine = engine or ("zarr" if Path(path).is_dir() else "netcdf4")
    data = xr.load_dataset(path, engine=engine, **{"decode_coords": "all"} | options)
    for variable in data.variables.values():
        variable.attrs.pop("slabmill_job", None)
        variable.attrs.pop("slabmill_version", None)
    for name, variable in list(data.variables.items()):
        if variable.dtype.kind in "TU":  # each engine has its own type for text
            data[name] = variable.astype(object)
    return data


def opened(path, **options):
    """A result as xarray gives it. No reader may warn, disagree or make up a dimension."""
    with warnings.catch_warnings(action="error"):
        data = load(path, **options)
        if not Path(path).is_dir():
            xr.testing.assert_identical(load(path, "h5netcdf", **options), data)
            header = subprocess.run(["ncdump", "-h", path], capture_output=True, check=True)
            assert b"phony" not in header.stdout
    return data


def joined(paths, dim="time", **options):
    parts = [load(path, **options) for path in paths]
    rules = {"data_vars": "minimal", "coords": "minimal", "compat": "override", "join": "override"}
    return xr.concat(parts, dim, **rules)


def assert_same(found, expected):
    xr.testing.assert_identical(found, expected)
    for name, variable in expected.variables.items():
        assert found[name].dtype == variable.dtype, name


def run(mill, source, format="netcdf4", *, output=None, steps=None, statistics=None, **options):
    """Runs a job that writes OUTPUTS[format], and gives its messages."""
    job = {"input": source, "output": {"path": OUTPUTS[format], "format": format} | (output or {})}
    job |= {"steps": steps} if steps else {}
    job |= {"statistics": statistics} if statistics else {}
    return mill.run(job, **options).stderr


def concat(files, dataset="tas", axis="time"):
    return {"files": files, "dataset": dataset, "combine": "concat", "axis": axis}
