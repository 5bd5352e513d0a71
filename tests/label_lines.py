"""Lines of `compute` that work with labels and dates, and the arrays that they work on.

A case is as in compute_lines.py."""

import numpy as np
import xarray as xr
from compute_lines import each, lines

rng = np.random.default_rng(15)


def series(times, units, calendar):
    time = ("time", times, {"units": units, "calendar": calendar})
    coordinates = {"time": time, "lat": [10.0, 20.0], "height": 2.0}
    return xr.DataArray(rng.normal(280, 9, (len(times), 2)), coordinates, ["time", "lat"])


ARRAYS = {
    "daily": series(np.arange(800), "days since 2019-11-01", "standard"),
    "noon": series(np.arange(400) + 0.5, "days since 2020-01-01", "360_day"),
}
FIELDS = "year month day hour minute second dayofweek dayofyear days_in_month".split()

CASES = {
    "dates": [
        *each([*FIELDS, "quarter"], "daily.time.dt.@"),
        *each(FIELDS, "noon['time.@']"),
        *lines("""
            daily.time[5].dt.dayofyear
            noon.idxmax("time").dt.month
            daily[0].expand_dims(season=daily.time.dt.season.values[:1])
            xr.DataArray(np.datetime64("2020-02-29T06")).dt.hour
        """),
    ],
}
