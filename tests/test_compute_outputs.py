"""Which names of `compute` are stored, where, in which types and chunks, and beside what."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
import zarr
from climate import OUTPUTS, families, formats, load, opened, sample, save
from support import read

LINES = """
mean = x.mean("time")
anomaly = x - mean
warm = (x > 280).sum("time")
"""


def job(lines=LINES, format="zarr3", **output):
    inputs = {"x": {"files": save(sample(), "a.nc"), "dataset": "tas"}}
    output = {"path": OUTPUTS[format], "format": format} | output
    return {"inputs": inputs, "compute": lines, "output": output}


def stored(name):
    return zarr.open_array("out3.zarr", path=name, mode="r")


@pytest.mark.sanitize
@formats
def test_arrays_share_their_coordinates(mill, format):
    messages = mill.run(job(format=format, arrays=["mean", "anomaly", "warm"]), ranks=2).stderr
    assert "warning" not in messages
    source, found = load("a.nc"), opened(OUTPUTS[format])
    names = {"x": source["tas"]}
    exec(LINES, names)
    assert set(found.data_vars) == {"mean", "anomaly", "warm"}
    assert found.coords.to_dataset().equals(source.coords.to_dataset())
    for name, array in found.data_vars.items():
        xr.testing.assert_allclose(array, names[name], atol=1e-4)
        assert array.dtype == names[name].dtype


def test_the_last_line_is_stored_by_default(mill):
    mill.run(job("a = x[0]\nlow, high = a.min(), a.max()"))
    assert set(opened("out3.zarr").data_vars) == {"low", "high"}


def test_fields_in_the_path_and_the_dataset(mill):
    data = sample()
    for stem in "ab":
        save(data.assign(pr=data["tas"] * 2), f"{stem}.nc")
    source = {"files": "?.nc", "dataset": ["tas", "pr"]}
    output = {"path": "{array}.zarr", "dataset": "{stem}/{name}", "arrays": ["low", "high"]}
    lines = "low = x.min('time')\nhigh = x.max('lat')"
    mill.run({"input": source, "compute": lines, "output": output}, ranks=2)
    for stem in "ab":
        np.testing.assert_array_equal(read("low.zarr", f"{stem}/tas"), data["tas"].min("time"))
        np.testing.assert_array_equal(read("high.zarr", f"{stem}/pr"), 2 * data["tas"].max("lat"))
    assert Path("low.zarr/a/lat").exists() and not Path("high.zarr/a/lat").exists()


def test_shared_keys_go_to_the_arrays_that_fit(mill):
    arrays = {"mean": {"compressor": "none"}, "anomaly": None, "warm": {"chunks": [1, 1]}}
    shared = {"dtype": "f8", "chunks": [2, 2], "shards": {"time": 4}, "compressor": "zstd"}
    mill.run(job(arrays=arrays, **shared))
    assert [stored(name).dtype for name in arrays] == ["f8", "f8", "i8"]
    assert (stored("mean").chunks, stored("warm").chunks) == ((2, 2), (1, 1))
    assert [stored(name).shards is not None for name in arrays] == [False, True, False]
    assert [len(stored(name).compressors) for name in arrays] == [0, 1, 1]


def test_own_keys(mill):
    arrays = {
        "mean": {"dataset": "maps/average", "dtype": "i2", "attrs": {"units": None, "n": 4}},
        "anomaly": {"chunks": {"lat": 2, "lon": -1, "time": 1}, "compressor": "gzip"},
    }
    mill.run(job(format="hdf5", arrays=arrays, attrs={"source": "test", "weight": None}))
    with h5py.File("out.h5") as file:
        mean, anomaly = file["maps/average"], file["anomaly"]
        np.testing.assert_array_equal(mean, sample()["tas"].mean("time").round())
        assert (mean.dtype, mean.compression, mean.attrs["n"]) == ("i2", None, 4)
        assert (anomaly.chunks, anomaly.compression) == ((1, 2, 5), "gzip")
        assert "units" in anomaly.attrs and "units" not in mean.attrs
        assert all("source" in a.attrs and "weight" not in a.attrs for a in (mean, anomaly))
        assert "lat" in file["maps"] and "time" not in file["maps"]


def test_attrs_of_a_job_with_steps_go_to_its_array(mill):
    source = {"files": save(sample(), "a.nc"), "dataset": "tas"}
    output = {"path": "out.nc", "attrs": {"units": "degC", "weight": None}}
    mill.run({"input": source, "statistics": {"mean": {"axis": 0}}, "output": output})
    found = opened("out.nc")
    assert (found["tas"].units, found["tas_mean"].units) == ("degC", "K")
    assert "weight" not in found["tas"].attrs


def test_without_arrays_dtype_goes_to_any_result(mill):
    mill.run(job(dtype="u1"))
    assert stored("warm").dtype == "u1"


def test_netcdf_stores_bools_as_xarray_does(mill):
    mill.run(job("warm = x > 280", "netcdf4"))
    xr.testing.assert_equal(opened("out.nc")["warm"], load("a.nc")["tas"] > 280)
    assert opened("out.nc")["warm"].dtype == bool


def test_packed_values_are_unpacked_unless_decoding_is_off(mill):
    data = sample()
    data["tas"][0, 0, 0] = np.nan
    packing = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -999}
    source = {"files": save(data, "a.nc", encoding={"tas": packing}), "dataset": "tas"}
    inputs = {"x": source, "raw": source | {"decode": False}}
    lines = "a, b = x[:2], raw[:2]"
    mill.run({"inputs": inputs, "compute": lines, "output": {"path": "out.nc"}})
    assert (read("out.nc", "a").dtype, read("out.nc", "b").dtype) == ("f8", "i2")
    for found in opened("out.nc").data_vars.values():
        xr.testing.assert_allclose(found, load("a.nc")["tas"][:2])


@pytest.mark.parametrize(
    ("lines", "output", "words"),
    [
        (LINES, {"arrays": ["warm"], "dtype": "f4"}, ["dtype reaches no array", "warm is int64"]),
        (LINES, {"arrays": ["mean"], "chunks": {"time": 1}}, ["chunks reaches no", "(lat: 3"]),
        (LINES, {"arrays": ["mean"], "shards": [1, 1, 1]}, ["shards reaches no array"]),
        (LINES, {"arrays": {"mean": {"chunks": {"time": 1}}}}, ['no axis is called "time"']),
        (LINES, {"attrs": {"_FillValue": 0.5}}, ["_FillValue of warm", "int64"]),
        ("a, b = x[:2], x[:3]", {}, ["'a' (time: 2", "'b' (time: 3", "dataset in another group"]),
        ("a, b = x[:2], x[2:]", {}, ["'a'", "'b'", "'time'", "2.5 at position 0, not 0.5"]),
        ("a, lat = x, x.mean('time')", {}, ["'a'", "dimension 'lat'", "has its name"]),
        ("a = x.astype('float16')", {"format": "netcdf4"}, ["no float16", "dtype of a"]),
    ],
)
def test_refusals(mill, lines, output, words):
    message = mill.run(job(lines, **output), status=2).stderr
    assert all(word in message for word in [*words, "job.yaml:"]), message
    assert not list(Path().glob("out*"))


def test_arrays_that_disagree_fit_in_two_groups(mill):
    mill.run(job("a, b = x[:2], x[1:]", "netcdf4", arrays={"a": None, "b": {"dataset": "other/b"}}))
    x = load("a.nc")["tas"]
    xr.testing.assert_equal(load("out.nc")["a"], x[:2])
    xr.testing.assert_equal(load("out.nc", group="other")["b"], x[1:])


@families
def test_coordinates_that_would_clash_are_left_out(mill, format):
    lines = "first, last, band, turned = x[0], x[-1], x[0, 1], x[0].T"
    messages = mill.run(job(lines, format)).stderr
    assert "'time' is left out, as 'first' and 'last' differ in it" in messages
    assert "'lat' of 'band' is left out" in messages
    found, x = opened(OUTPUTS[format]), load("a.nc")["tas"]
    assert set(found.coords) == {"lat", "lat_bnds", "lon", "height"}
    assert found["lat"].equals(x["lat"].drop_vars("zone"))
    np.testing.assert_array_equal(found["band"], x[0, 1])


def test_a_coordinate_in_another_order_is_shared(mill):
    assert "warning" not in mill.run(job("a, b = x, x.T")).stderr
    assert "cell" in opened("out3.zarr")["b"].coords


def test_a_result_keeps_its_name_from_a_coordinate(mill):
    messages = mill.run(job("height, b = x.mean('lon'), x")).stderr
    assert "'height' is left out, as a result has its name" in messages
    assert set(opened("out3.zarr").data_vars) == {"height", "b"}
