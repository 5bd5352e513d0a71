"""Missing values that no attribute declares, and valid ranges."""

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from climate import OUTPUTS, concat, families, opened, run, save, stored
from support import read

MEAN = {"mean": {"skipna": True}, "count": {}}
NAT = np.iinfo("i8").min


def unfinished(path, dtype, fill=None, values=(1, 2, 3), **options):
    """Four records, of which `x` has only the first."""
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("time", None)
        file.createVariable("other", "i4", ("time",))[:] = np.arange(4)
        x = file.createVariable("x", dtype, ("time",), fill_value=fill, **options)
        x[: len(values)] = values
    return {"files": path, "dataset": "x"}


@pytest.mark.sanitize
@pytest.mark.parametrize("fill", [None, False])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "u1", "i8"])
def test_records_that_were_never_written(mill, dtype, fill):
    messages = run(mill, unfinished("a.nc", dtype, fill), "zarr3", statistics=MEAN)
    found = opened("out3.zarr")
    assert (found.x_mean, found.x_count) == (2, 3) and "warning" not in messages
    assert read("out3.zarr", "x").dtype == dtype
    np.testing.assert_array_equal(found.x[:3], [1, 2, 3])
    assert found.x[3].isnull()


@pytest.mark.parametrize("fill", [None, False])
@pytest.mark.parametrize("dtype", [">f4", ">i2"])
def test_chunks_that_were_never_written(mill, dtype, fill):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("time", 6)
        options = {"chunksizes": [2], "endian": "big", "fill_value": fill}
        file.createVariable("x", dtype, ("time",), **options)[2:4] = [1, 3]
    run(mill, {"files": "a.nc"}, steps=[{"scale": {"factor": 2}}], ranks=2)
    np.testing.assert_array_equal(read("out.nc", "x"), [np.nan, np.nan, 2, 6, np.nan, np.nan])


@pytest.mark.parametrize("dtype, copy", [("i2", "i2"), ("i4", "f8")])
def test_unfinished_file_among_whole_ones(mill, dtype, copy):
    stored("a.nc", [5, 9], dtype)
    unfinished("b.nc", "i2")
    run(mill, concat("[ab].nc", "x"), statistics=MEAN, ranks=3)
    found = opened("out.nc")
    np.testing.assert_array_equal(found.x, [5, 9, 1, 2, 3, np.nan])
    assert found.x_mean == 4 and read("out.nc", "x").dtype == copy


@pytest.mark.parametrize("output", [{}, {"dtype": "float64"}, {"dtype": "float16"}])
def test_default_fill_of_floats_stays_missing_in_a_copy(mill, output):
    stored("a.nc", [1, netCDF4.default_fillvals["f4"], 3], "f4")
    np.save("b.npy", np.float32([8]))
    run(mill, concat(["b.npy", "a.nc"], "x", 0), "zarr3", output=output, statistics=MEAN)
    found = opened("out3.zarr")
    np.testing.assert_array_equal(found.x, [8, 1, np.nan, 3])
    assert found.x_mean == 4


def test_default_fill_is_a_number_elsewhere(mill):
    fill = netCDF4.default_fillvals["f8"]
    stored("a.nc", [fill, -1], "f8", _FillValue=-1)
    with h5py.File("b.h5", "w") as file:
        file["x"] = [fill]
    run(mill, concat(["a.nc", "b.h5"], "x", 0), statistics=MEAN, output={"array": False})
    assert (read("out.nc", "x_mean"), read("out.nc", "x_count")) == (fill, 2)


@pytest.mark.parametrize("dtype, warnings", [("i2", 1), ("u4", 1), ("u1", 0)])
def test_written_integer_that_equals_the_default_fill(mill, dtype, warnings):
    fill = netCDF4.default_fillvals[dtype]
    files = [stored(path, [fill, 1], dtype) for path in ("a.nc", "b.nc")]
    messages = run(mill, concat(files, "x"), statistics={"sum": {}}, ranks=2)
    assert read("out.nc", "x_sum") == 2 * fill + 2
    assert messages.count("warning") == messages.count(f"'x' holds {fill}") == warnings


@families
@pytest.mark.parametrize("later", ["2002-03-01", "2002-03-01T06"])
def test_not_a_time(mill, format, later):
    times = np.array([["2001-01-01", "NaT"], [later, "NaT"]], "M8[ns]")
    for i, part in enumerate(times):
        save(xr.Dataset({"x": ("time", [1, 2])}, {"time": part}), f"{i}.nc")
    assert read("1.nc", "time")[1] == NAT
    run(mill, concat("?.nc", "x"), format, ranks=2)
    np.testing.assert_array_equal(opened(OUTPUTS[format]).time, times.ravel())
    mill("verify", "job.yaml")


def test_not_a_time_in_data(mill):
    stored("a.nc", [1, NAT], "i8", units="days since 2001-01-01")
    stored("b.nc", [NAT, 0], "i8", units="days since 2001-01-06")
    run(mill, concat("[ab].nc", "x"), statistics=MEAN)
    assert read("out.nc", "x").tolist() == [1, NAT, NAT, 5] and read("out.nc", "x_mean") == 3


def test_time_that_was_never_written(mill):
    for path, day in ("a.nc", 1), ("b.nc", 5):
        unfinished(path, "f4")
        with netCDF4.Dataset(path, "a") as file:
            time = file.createVariable("time", "i4", ("time",))
            time[:3], time.units = [0, 1, 2], f"days since 2001-01-0{day}"
    run(mill, concat("[ab].nc", "x"))
    assert read("out.nc", "time").tolist() == [0, 1, 2, NAT, 4, 5, 6, NAT]
    assert opened("out.nc").time.isnull().sum() == 2


@pytest.mark.parametrize(
    "dtype, attrs, expected",
    [
        ("i2", {"scale_factor": 0.01, "valid_range": np.int16([0, 30000])}, [0, 300]),
        ("i2", {"scale_factor": -0.5, "valid_range": np.int16([0, 30000])}, [-15000, 0]),
        ("i2", {"scale_factor": 0.01, "valid_range": np.float32([0, 300])}, [0, 300]),
        ("i2", {"_Unsigned": "true", "valid_range": np.int16([0, 30000])}, [0, 30000]),
        ("f8", {"valid_range": [0.0, 30000.0]}, [0, 30000]),
    ],
)
def test_valid_range_is_unpacked_with_the_values(mill, dtype, attrs, expected):
    source = {"files": stored("a.nc", [0, 30000, 32765], dtype, **attrs)}
    assert "warning" not in run(mill, source, output={"dtype": "float32"})
    with netCDF4.Dataset("out.nc") as file:
        np.testing.assert_array_equal(file["x"].valid_range, np.float32(expected), strict=True)
        assert file["x"][:].mask.tolist() == [False, False, True]


@pytest.mark.parametrize("value, warnings", [(31, 1), (-1, 1), (30, 0), (-99, 0)])
@pytest.mark.parametrize(
    "dtype, attrs, job",
    [
        ("i2", {"scale_factor": 0.1}, {"statistics": MEAN}),
        ("i2", {"scale_factor": 0.1}, {"steps": [{"scale": {"factor": 2}}]}),
        ("f4", {}, {"statistics": MEAN, "output": {"array": False}}),
    ],
)
def test_arithmetic_warns_of_values_outside_the_valid_range(
    mill, dtype, attrs, job, value, warnings
):
    ends = dict(zip(["valid_min", "valid_max"], np.array([0, 30], dtype)))
    stored("a.nc", [0, 5, value], dtype, _FillValue=-99, **ends, **attrs)
    messages = run(mill, {"files": "a.nc"}, **job)
    assert messages.count("warning") == messages.count("'x' holds values outside") == warnings
