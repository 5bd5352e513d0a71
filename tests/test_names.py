"""Names that a format or its readers cannot take are refused, and other odd ones are kept."""

import os
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from rigs.trouble import errors

PATHS = {"zarr3": "o.zarr", "zarr2": "o.zarr", "netcdf4": "o.nc", "hdf5": "o.h5"}


def job_naming(kind, name, format):
    job = {"input": {"files": "in.h5", "dataset": "x"}}
    job["output"] = {"path": f"out/{PATHS[format]}", "format": format}
    with h5py.File("in.h5", "w") as file:
        x = file.create_dataset("x", data=np.arange(3.0))
        match kind:
            case "array":
                job["output"]["dataset"] = name
            case "statistic":
                job["output"]["dataset"], job["statistics"] = name, {"mean": {}}
            case "coordinate":
                file.create_dataset(name, data=np.arange(3)).make_scale()
                x.dims[0].attach_scale(file[name])
            case "dimension":
                x.dims[0].label = name
            case "attribute":
                x.attrs[name] = 1
            case "file attribute":
                file.attrs[name] = 1
    return job


def shown(value):
    return ascii(value[:12]) + str(len(value))


@pytest.mark.parametrize(
    "format, kind, name, words",
    [
        ("zarr3", "array", "a\\b", "backslash"),
        ("zarr2", "array", "a\\b/x", "a group cannot"),
        ("zarr2", "coordinate", "a\\b", "backslash"),
        ("zarr2", "coordinate", ".zattrs", "for itself"),
        ("zarr3", "coordinate", "zarr.json", "for itself"),
        ("zarr3", "array", "g/__x", "for itself"),
        ("zarr3", "array", "...", "for itself"),
        ("zarr3", "statistic", "_", "for itself"),
        ("zarr3", "statistic", "a" * 252, "255 bytes"),
        ("zarr3", "array", "g/" * 65 + "x", "65 groups deep"),
        ("zarr2", "array", "g/" * 2100 + "x", "2100 groups deep"),
        ("zarr3", "array", "/".join(["a" * 200] * 19), "3818 bytes"),
        ("netcdf4", "array", "a" * 300, "255 bytes"),
        ("netcdf4", "array", "é" * 128 + "/x", "255 bytes"),
        ("netcdf4", "array", " x", "a space"),
        ("netcdf4", "array", "_nc4_non_coord_x", "for itself"),
        ("netcdf4", "array", "g/" * 2100 + "x", "2100 groups deep"),
        ("netcdf4", "dimension", "a" * 256, "input.dims"),
        ("netcdf4", "attribute", "a" * 300, "an attribute"),
        ("netcdf4", "file attribute", "\tnote", "an attribute"),
        ("hdf5", "dimension", "m/s", "input.dims"),
        ("hdf5", "array", "g/" * 2100 + "x", "4201 bytes"),
    ],
    ids=shown,
)
def test_a_name_that_cannot_be_read_back_is_refused(mill, format, kind, name, words):
    (message,) = errors(mill.run(job_naming(kind, name, format), status=2))
    assert words in message
    assert not list(Path().glob("out/*"))


@pytest.mark.parametrize("format", ["zarr3", "netcdf4"])
def test_a_file_name_that_is_not_utf8_makes_no_array_name(mill, format):
    np.save(os.fsdecode(b"caf\xe9.npy"), np.arange(3))
    job = {"input": {"files": "*.npy"}, "output": {"path": PATHS[format], "dataset": "{stem}"}}
    assert "UTF-8" in mill.run(job, status=2).stderr


@pytest.mark.parametrize(
    "format, name",
    [
        ("zarr2", "__" + "a" * 253),
        ("zarr3", "g/" * 64 + "é: #1?"),
        ("netcdf4", "-" + "a" * 253 + "\\"),
        ("hdf5", " a\\b" * 100),
    ],
    ids=shown,
)
def test_names_at_the_limits_are_read_back(mill, format, name):
    mill.run(job_naming("array", name, format))
    open_file = {"netcdf4": netCDF4.Dataset, "hdf5": h5py.File}.get(format, zarr.open_consolidated)
    assert list(open_file(f"out/{PATHS[format]}")[name][:]) == [0, 1, 2]


def test_zarr_takes_any_name_for_a_dimension(mill):
    mill.run(job_naming("dimension", "m/s\\", "zarr3"))
    assert xr.open_zarr("out/o.zarr").x.dims == ("m/s\\",)
