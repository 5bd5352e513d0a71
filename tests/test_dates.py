"""Dates are those of cftime, in every calendar."""

import warnings

import cftime
import numpy as np
import pytest
import xarray as xr
import zarr
from climate import save

CALENDARS = "standard proleptic_gregorian julian noleap all_leap 360_day".split()
FIELDS = {name: name for name in "year month day hour minute second".split()}
FIELDS |= {"dayofweek": "dayofwk", "dayofyear": "dayofyr", "days_in_month": "daysinmonth"}


def series(path, times, units, calendar="standard"):
    time = ("time", times, {"units": units, "calendar": calendar})
    data = xr.Dataset({"x": ("time", np.arange(len(times)) * 1.0)}, {"time": time})
    return {"files": save(data, path), "dataset": "x"}


def computed(mill, inputs, lines):
    output = {"path": "out.zarr", "dataset": "{array}/result", "arrays": list(lines)}
    text = "".join(f"{name} = {line}\n" for name, line in lines.items())
    mill.run({"inputs": inputs, "compute": text, "output": output})
    return {name: zarr.open_array(f"out.zarr/{name}/result")[...] for name in lines}


def test_fields_in_every_calendar(mill):
    rng = np.random.default_rng(15)
    days = np.concatenate(
        [
            np.arange(-400, 400),  # the reform of 1582
            np.arange(-578_400, -577_300),  # the years around 0
            rng.integers(-900_000, 3_000_000, 500) + rng.random(500),
            150_000 + np.arange(200) / 24,  # hours that no float holds
            15_000 + np.arange(200) / 24,
        ]
    )
    units = "days since 1582-10-15"
    inputs = {f"x{c}": series(f"{c}.nc", days, units, c) for c in CALENDARS}
    lines = {f"{f}_{c}": f"x{c}.time.dt.{f}.values" for c in CALENDARS for f in FIELDS}
    found = computed(mill, inputs, lines)
    for calendar in CALENDARS:
        with warnings.catch_warnings(action="ignore"):  # of years before 1
            dates = cftime.num2date(days, units, calendar)
            for field, name in FIELDS.items():
                key, wanted = f"{field}_{calendar}", [getattr(date, name) for date in dates]
                np.testing.assert_array_equal(found[key], np.array(wanted), key, strict=True)


def test_nanoseconds_are_exact_and_a_missing_time_is_nan(mill):
    new_year = np.datetime64("2021-01-01", "ns").astype("i8")
    times = np.array([new_year - 1, new_year, np.iinfo("i8").min])
    inputs = {"x": series("a.nc", times, "nanoseconds since 1970-01-01")}
    lines = {"years": "x['time.year'].values", "quarters": "x.time[:2].dt.quarter.values"}
    found = computed(mill, inputs, lines)
    np.testing.assert_array_equal(found["years"], [2020, 2021, np.nan])
    np.testing.assert_array_equal(found["quarters"], np.array([4, 1]), strict=True)


def stored_times(path, values, **attrs):
    xr.Dataset({"t": ("k", np.array(values), attrs)}).to_netcdf(path)
    return {"files": path, "dataset": "t"}


def joined(mill, inputs, line='xr.concat([a, b], "k")', status=0, **keys):
    output = {"path": "out.nc", "arrays": {"t": keys}}
    result = mill.run({"inputs": inputs, "compute": f"t = {line}", "output": output}, status=status)
    return result.stderr if status else xr.load_dataarray("out.nc").values


@pytest.mark.parametrize(
    "units, key, words",
    [
        ("days since 2001-01-01", "calendar", ["noleap", "365_day"]),
        ("hours", "dtype", ["timedelta64[s]", "timedelta64[ns]"]),
    ],
)
def test_joined_times_keep_what_is_spelt_in_two_ways(mill, units, key, words):
    inputs = {
        name: stored_times(f"{name}.nc", [2999, 3000], units=units, **{key: word})
        for name, word in zip("ab", words)
    }
    wanted = xr.concat([xr.load_dataarray(f"{name}.nc") for name in "ab"], "k").values
    found = joined(mill, inputs)
    assert found.dtype.kind == wanted.dtype.kind and list(found) == list(wanted)


def test_times_of_two_calendars_are_not_joined(mill):
    inputs = {
        name: stored_times(f"{name}.nc", [1, 2], units="days since 2001-01-01", calendar=calendar)
        for name, calendar in {"a": "noleap", "b": "360_day"}.items()
    }
    assert "same calendar" in joined(mill, inputs, status=2)


@pytest.mark.parametrize("line", ["a", 'xr.concat([a, b], "k")[:2]'])
def test_a_missing_time_becomes_nan_among_floats(mill, line):
    units = {"units": "hours since 2001-01-01"}
    inputs = {
        "a": stored_times("a.nc", [5, np.iinfo("i8").min], **units),
        "b": stored_times("b.nc", [1.5, 2.0], **units),
    }
    joined(mill, inputs, line, dtype="float64")
    np.testing.assert_array_equal(xr.load_dataarray("out.nc", decode_times=False), [5, np.nan])
