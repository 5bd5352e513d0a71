"""Dates are those of cftime, in every calendar."""

import warnings

import cftime
import numpy as np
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
