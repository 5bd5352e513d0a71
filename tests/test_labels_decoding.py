"""Packing, missing values, times and grids, which each file has for itself."""

from pathlib import Path

import cftime
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from climate import (
    OUTPUTS,
    assert_same,
    concat,
    families,
    formats,
    joined,
    load,
    opened,
    run,
    sample,
    save,
    stored,
    timed,
)
from support import CORPUS, needs_corpus, read


@families
def test_each_file_has_its_own_packing(mill, format):
    stored("a.nc", [0, 100], "i2", scale_factor=0.01, add_offset=0.0, valid_max=100)
    stored("b.nc", [0, 100], "i2", scale_factor=0.1, add_offset=1000.0, valid_max=100)
    run(mill, concat("?.nc", "x"), format, ranks=3)
    x = opened(OUTPUTS[format], mask_and_scale=False).x
    assert x.values.tolist() == [0, 1, 1000, 1010] and not x.attrs


def test_unpacking_is_in_float64(mill):
    stored("a.nc", [-30000], "i2", scale_factor=200.7, add_offset=6021000.25)
    run(mill, {"files": "a.nc"}, output={"dtype": "float64"})
    assert read("out.nc", "x").tolist() == [0.25]


@formats
@pytest.mark.parametrize("fill", [-9, 0])
def test_shared_packing_is_kept_but_statistics_see_through_it(mill, format, fill):
    packing = {"scale_factor": 0.5, "add_offset": 10.0, "_FillValue": fill}
    files = [stored("a.nc", [2, fill], "i2", **packing), stored("b.nc", [4], "i2", **packing)]
    run(mill, concat(files, "x"), format, statistics={"mean": {"skipna": True}, "count": {}})
    np.testing.assert_array_equal(read(OUTPUTS[format], "x"), np.int16([2, fill, 4]), strict=True)
    found = opened(OUTPUTS[format])
    np.testing.assert_array_equal(found.x, [11, np.nan, 12])
    assert (found.x_mean, found.x_count) == (11.5, 2)

    source = {"files": OUTPUTS[format], "dataset": "x"}
    run(mill, source, output={"path": "again.nc"}, steps=[{"scale": {"factor": 2}}])
    np.testing.assert_array_equal(opened("again.nc").x, [22, np.nan, 24])


@families
def test_missing_values_of_every_spelling(mill, format):
    files = [
        stored("a.nc", [1, 1e20], "f4", _FillValue=1e20),
        stored("b.nc", [-1, -2, 2], "f4", missing_value=np.float32([-1, -2])),
        stored("c.nc", [-999.9, 3], "f4", missing_value=-999.9),
        stored("d.nc", [-1, -2], "i1", _Unsigned="true", _FillValue=-1),
        stored("e.nc", [-1], "i4"),
    ]
    run(mill, concat(files, "x"), format)
    expected = [1, np.nan, np.nan, np.nan, 2, np.nan, 3, np.nan, 254, -1]
    np.testing.assert_array_equal(opened(OUTPUTS[format]).x, expected)


def test_without_decoding(mill):
    stored("a.nc", [1, -9], "i2", scale_factor=0.5, _FillValue=-9)
    run(mill, {"files": "a.nc", "decode": False}, statistics={"sum": {}})
    found = opened("out.nc")
    np.testing.assert_array_equal(found.x, [0.5, np.nan])
    assert found.x_sum == -8


def test_arithmetic_drops_what_held_for_the_stored_values(mill):
    stored("a.nc", [1, 3], "f4", valid_range=[0, 5], actual_range=[1, 3], units="K")
    run(mill, {"files": "a.nc"}, steps=[{"center": {"axis": 0}}])
    with netCDF4.Dataset("out.nc") as file:
        assert file["x"][:].tolist() == [-1, 1]
    assert opened("out.nc").x.attrs == {"units": "K"}


def test_mean_of_a_mask_is_no_mask(mill):
    save(xr.Dataset({"x": ("time", [True, False, False, False])}), "a.nc")
    run(mill, {"files": "a.nc"}, statistics={"mean": {}})
    found = opened("out.nc")
    assert found.x.dtype == bool and found.x_mean == 0.25


@pytest.mark.parametrize("format", ["zarr2", "zarr3"])
@pytest.mark.parametrize("attrs", [{}, {"_ARRAY_DIMENSIONS": ["time"]}])
def test_zeros_are_not_missing(mill, format, attrs):
    group = zarr.open_group("in.zarr", zarr_format=2)
    group.create_array("x", data=np.int32([0, 2, 4]), fill_value=0, attributes=attrs)
    run(mill, {"files": "in.zarr"}, format, statistics={"mean": {}, "count": {}, "min": {}})
    found = opened(OUTPUTS[format])
    np.testing.assert_array_equal(found.x, np.int32([0, 2, 4]), strict=True)
    assert (found.x_mean, found.x_count, found.x_min) == (2, 3, 0)


@pytest.mark.parametrize("attrs, count", [({}, 3), ({"_ARRAY_DIMENSIONS": ["time"]}, 2)])
def test_fill_of_zarr_2_is_missing_only_for_xarray(mill, attrs, count):
    group = zarr.open_group("in.zarr", zarr_format=2)
    group.create_array("x", data=np.int32([-9, 2, 4]), fill_value=-9, attributes=attrs)
    run(mill, {"files": "in.zarr"}, statistics={"count": {}})
    assert read("out.nc", "x_count") == count


@families
@pytest.mark.parametrize("dtype", ["f8", "i4"])
def test_times_take_the_first_units(mill, format, dtype):
    timed("a.nc", [0, 1], "days since 2001-01-01", dtype=dtype)
    timed("b.nc", [0, 12], "hours since 2001-01-03", dtype=dtype)
    run(mill, concat("?.nc", "x"), format, ranks=3)
    found = opened(OUTPUTS[format], decode_times=False)
    assert found.time.values.tolist() == [0, 1, 2, 2.5]
    assert found.time.units == "days since 2001-01-01"
    np.testing.assert_allclose(found.edges[:, 1], [1, 2, 2 + 1 / 24, 2.5 + 1 / 24], rtol=1e-15)


@pytest.mark.parametrize(
    "calendar", ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
)
def test_calendars(mill, calendar):
    units = [
        "hours since 0001-01-01",
        "days since 1500-02-28",
        "days since 1582-10-04 00:00:00",
        "days since 1582-10-15",
        "minutes since 1900-3-1 6:30",
        "seconds since 1999-12-30T23:00:00Z",
        "hours since 2000-03-01 00:00:00 +02:00",
        "days since 2100-03-01 00:00:00.0",
    ]
    files = [timed(f"{i}.nc", [0, 900], text, calendar) for i, text in enumerate(units)]
    run(mill, concat(files, "x"))
    dates = np.concatenate([cftime.num2date([0, 900], text, calendar) for text in units])
    expected = cftime.date2num(dates, units[0], calendar)
    np.testing.assert_array_equal(read("out.nc", "time"), expected)


@pytest.mark.parametrize("first", [{}, {"calendar": "360_day"}])
def test_bounds_with_units_have_the_calendar_of_their_times(mill, first):
    for path, year, attrs in ("a.nc", 2001, first), ("b.nc", 2002, {}):
        units = f"days since {year}-01-01"
        with netCDF4.Dataset(timed(path, [0], units, "360_day"), "a") as file:
            file["edges"].setncatts({"units": units} | attrs)
    run(mill, concat("?.nc", "x"), ranks=2)
    assert read("out.nc", "time").tolist() == [0, 360]
    assert read("out.nc", "edges").tolist() == [[0, 1], [360, 361]]


@families
@pytest.mark.parametrize("fill", [None, -(2**63)])
def test_nanoseconds_lose_nothing(mill, format, fill):
    times = np.array(["1980-01-01T00:00:00.000000001", "2024-02-29T01:02:03.123456789"], "M8[ns]")
    files = []
    for i, start in enumerate(times):
        data = xr.Dataset({"x": ("time", [1, 2])}, {"time": start + np.arange(2)})
        files.append(save(data, f"{i}.nc", encoding={"time": {"_FillValue": fill}}))
    run(mill, concat(files, "x"), format)
    expected = (times[:, None] + np.arange(2)).ravel()
    np.testing.assert_array_equal(opened(OUTPUTS[format]).time, expected)


@pytest.mark.parametrize(
    "later, word", [([1, 2], "repeats"), ([-5, -4], "backwards"), ([2, 3], None)]
)
@pytest.mark.parametrize("ranks", [1, 3])
def test_joined_coordinate_out_of_order(mill, later, word, ranks):
    timed("a.nc", [0, 1], "days since 2001-01-01")
    timed("b.nc", later, "days since 2001-01-01")
    messages = run(mill, concat("?.nc", "x"), ranks=ranks)
    assert messages.count("warning") == bool(word)
    assert not word or f"{word} at b.nc" in messages


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_coordinates_differ_by_their_imaginary_parts(mill, dtype):
    for path, pole in ("a.zarr", 1 + 2j), ("b.zarr", 1 + 3j):
        data = {"x": (("time", "pole"), np.ones((1, 2)))}
        save(xr.Dataset(data, {"pole": np.array([1j, pole], dtype)}), path)
    messages = run(mill, concat("?.zarr", "x"), "zarr3", status=2)
    assert "1+3j at position 1, not 1+2j" in messages


@pytest.mark.parametrize(
    "name, attrs, words",
    [
        ("tas", {"units": "degC"}, ["'degC'", "'K'"]),
        ("lat", {"units": "radians"}, ["lat", "'radians'"]),
        ("time", {"calendar": "360_day"}, ["'360_day'", "'noleap'"]),
        ("time", {"units": "months since 2001-01-01"}, ["'months since"]),
    ],
)
def test_files_that_disagree(mill, name, attrs, words):
    other = sample(4)
    other[name].attrs |= attrs
    message = run(mill, concat([save(sample(), "a.nc"), save(other, "b.nc")]), status=2)
    assert all(word in message for word in ["b.nc", *words])
    assert not Path("out.nc").exists()


@pytest.mark.parametrize("ranks", [1, 3])
def test_grids(mill, ranks):
    lat = np.array([10.0, 20, 30])
    for name, values in ("a", lat), ("b", lat + 1e-13), ("c", lat[::-1]):
        save(xr.Dataset({"x": (("time", "lat"), np.ones((1, 3)))}, {"lat": values}), f"{name}.nc")
    message = run(mill, concat("?.nc", "x"), status=2, ranks=ranks)
    assert "c.nc: lat" in message and "b.nc" not in message
    run(mill, concat("[ab].nc", "x"), ranks=ranks)
    assert opened("out.nc").lat.values.tolist() == [10, 20, 30]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name, status", [("tas", 0), ("time", 2)])
def test_file_without_units(mill, name, status, order):
    other = sample()
    del other[name].attrs["units"]
    files = [save(sample(), "a.nc"), save(other, "b.nc")][::order]
    assert "no units" in run(mill, concat(files), status=status, ranks=2)


def test_other_map_projection(mill):
    for i, meridian in enumerate([9.1, np.float32(9.1), 15]):
        crs = {"grid_mapping_name": "mercator", "longitude_of_projection_origin": meridian}
        data = sample(4 * i).assign(crs=((), 0, crs))
        data.tas.attrs["grid_mapping"] = "crs"
        save(data, f"{i}.nc")
    message = run(mill, concat("?.nc"), status=2)
    assert "2.nc: crs: its longitude_of_projection_origin" in message and "1.nc" not in message


def test_axes_with_other_names(mill):
    files = [save(sample(), "a.nc"), save(sample(4).rename(lon="x"), "b.nc")]
    assert "(time, lat, x)" in run(mill, concat(files), status=2)


def expect_of(data, name):
    """The variable with its coordinates and their bounds, which is what a job carries."""
    bounds = [c.attrs.get("bounds") for c in data[name].coords.values()]
    kept = [name, *data[name].coords, *(b for b in bounds if b in data.variables)]
    return data.drop_vars(set(data.variables) - set(kept))


def assert_like(found, expected):
    """xarray keeps the first file's own attributes, and a job those that all files share."""
    assert_same(found.drop_attrs(deep=False), expected.drop_attrs(deep=False))
    for name, value in found.attrs.items():
        np.testing.assert_array_equal(value, expected.attrs[name])


@needs_corpus
@formats
@pytest.mark.parametrize(
    "pattern, name, dim, ranks",
    [("iris/nemo_*", "tos", "time_counter", 1), ("mini-esgf/siconc_*", "siconc", "time", 3)],
)
def test_real_series(mill, format, pattern, name, dim, ranks):
    run(mill, concat(str(CORPUS / pattern), name, dim), format, ranks=ranks)
    expected = joined(sorted(CORPUS.glob(pattern)), dim, decode_coords=True)
    found = opened(OUTPUTS[format], decode_coords=True)
    assert_like(found, expect_of(expected, name))
    assert found.attrs["Conventions"] == expected.attrs["Conventions"]


@needs_corpus
@formats
@pytest.mark.parametrize(
    "path, name",
    [
        ("kerchunk/air.nc", "air"),
        ("open-radar/houkasacrcfrM1.a1.20210922.150006.nc", "reflectivity"),
        ("iris/atlantic_profiles.nc", "salinity"),
    ],
)
def test_real_packed_files(mill, format, path, name):
    source = {"files": str(CORPUS / path), "dataset": name}
    run(mill, source, format, statistics={"max": {"axis": 0, "skipna": True}})
    found = opened(OUTPUTS[format], decode_coords=True)
    expected = load(CORPUS / path, decode_coords=True)[name]
    assert found[name].encoding["dtype"] == expected.encoding["dtype"]
    # xarray unpacks in float32 where the attributes have that type, which JSON cannot say.
    xr.testing.assert_allclose(found[name], expected, rtol=1e-6, atol=1e-5)
    for coordinate in expected.coords.values():
        assert_same(found[coordinate.name].to_dataset(name="c"), coordinate.to_dataset(name="c"))
    xr.testing.assert_allclose(found[f"{name}_max"], expected.max(expected.dims[0]), atol=1e-5)


@pytest.mark.parametrize("own", [0, 1])
def test_bounds_have_units_of_their_own_in_one_file(mill, own):
    for i, year in enumerate([2001, 2002]):
        with netCDF4.Dataset(timed(f"{i}.nc", [0], f"hours since {year}-01-01"), "a") as file:
            file["edges"][:] = [[0, 1 if i == own else 24]]
            if i == own:
                file["edges"].units = f"days since {year}-01-01"
    run(mill, concat("?.nc", "x"), ranks=2)
    days = np.array([[0, 1], [365, 366]])
    np.testing.assert_array_equal(read("out.nc", "edges"), days * 24 if own else days)
