"""What the functions of labels refuse, how exact a fit is, and what readers make of the results."""

from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
import xarray as xr
from climate import OUTPUTS, families, load, opened, sample, save
from compute_lines import lines
from test_label_functions import write_inputs

REFUSED = """
    g.sel(lat=slice(-30, 30)) => 'lat', which falls from 60 to -45; give its ends the other way
    daily.sel(time=slice("1991", "2000")) => 'time', which rises from 2019-11-01 to 2022-01-08
    g.sel(lon=0.25) => 0.25 is not in the coordinate 'lon', which rises from 0 to 0.5; try method
    g.sel(lat=[0, 5], method="nearest", tolerance=4) => 5 is not within the tolerance
    g.sel(lon=-1, method="ffill") => -1 is not matched
    g.sel(lat=slice(30, 0), method="nearest") => a slice takes no method
    g.sel(lats=0) => did you mean "lat"?
    g.sel(cell=3) => use where(..., drop=True)
    g.sel(lat="30") => numbers of lat cannot be compared with strings
    g.sel(lat=g.lat[:2].rename(lat="p"), lon=g.lon[:2].rename(lon="p")) => point by point
    st.sel(station="Wien") => "Wien" is not in the coordinate 'station', which is in no order
    st.sel(station=slice("C", "S")) => use sortby
    st.sel(code=[3]) => has a label twice
    st.sel(station="Rom", method="nearest") => no nearer
    model.sel(time="0004-02-29") => no date of the noleap calendar
    daily.sel(time="02/03/2020") => no date of the standard calendar
    daily.sel(time=2020) => dates of time cannot be compared with numbers
    daily.sel(time="2020", method="nearest", tolerance="1M") => a duration such as
    daily.sel(time=noon.time) => the standard and the 360_day calendar
    daily.time == "2020-01-01" => np.datetime64("2020-02-03")
    daily.lat.dt.month => lat holds no dates
    daily["time.week"] => must be one of "year"
    g.where(g.lat > 90, drop=True) => empty along "lat"
    g.where(g.values > 0, drop=True) => must be a DataArray
    g.assign_coords(lat=[1, 2]) => (lat: 2) does not fit (run: 4, lat: 5, lon: 6)
    g.assign_coords(lat=3) => must run along that one alone
    g.assign_coords(k=g.lat[::-1]) => own 'lat' is not the array's
    g.assign_coords({"../k": 1}) => cannot be stored as a name
    g.expand_dims({"a/b": [1]}) => cannot be stored as a name
    g.rename(lat="lon") => two dimensions would be called "lon"
    g.rename(area="cell") => two coordinates would be called 'cell'
    g.drop_vars("run") => has no coordinate "run"
    g.assign_attrs(_ARRAY_DIMENSIONS="x") => choose another name
    daily.time.assign_attrs(units="K") => holds times
    g.sortby("cell") => one dimension
    g.weighted(g.values) => must be a DataArray
    g.polyfit("area", 1).polyfit_coefficients => missing or infinite at position 1
    g.polyfit("lat", 17) => between 0 and 16
    g.polyfit("lat", 1) => not a Dataset
    xr.polyval(g.lat, g, "run") => needs a coordinate of different integers
    g.interp(lat=0, method="cubic") => "linear", "nearest"
    g[:, [0, 0]].interp(lat=0) => none twice
    g.interp(lat=0, kwargs={"bounds_error": True}) => can only hold "fill_value"
"""
FAILING = """
    g.weighted(g.area).mean() => a weight is NaN
    signal.detrend(h) => detrend has met NaN
"""


def test_refusals(mill):
    inputs, _ = write_inputs(REFUSED + FAILING)
    for cases, command, status in (REFUSED, "plan", 2), (FAILING, "run", 1):
        for line, words in (case.split(" => ") for case in lines(cases)):
            job = {"inputs": inputs, "compute": f"y = {line}", "output": {"path": "out.zarr"}}
            assert words in mill(command, mill.save(job), status=status).stderr, line
            assert not Path("out.zarr").exists()


def exact_fit(x, y, degree):
    """Solves the normal equations in fractions."""
    points = [(Fraction(int(a)), Fraction(b)) for a, b in zip(x, y) if b == b]
    powers = range(degree, -1, -1)
    rows = [
        [sum(a ** (i + j) for a, _ in points) for j in powers] + [sum(a**i * b for a, b in points)]
        for i in powers
    ]
    for i in range(degree + 1):
        pivot = rows[i] = [value / rows[i][i] for value in rows[i]]
        rows = [r if r is pivot else [a - r[i] * b for a, b in zip(r, pivot)] for r in rows]
    return [float(row[-1]) for row in rows]


def test_a_fit_far_from_zero_loses_no_digits(mill):
    steps = np.arange(300)
    nanoseconds = 1_600_000_000 * 10**9 + 1001 * steps  # float64 holds only every 256th
    values = 280 + np.random.default_rng(0).normal(0.01 * steps, 1, (4, 300))
    values[1, ::3] = values[2, :-5] = values[3, 3:] = np.nan
    time = ("time", nanoseconds, {"units": "nanoseconds since 1970-01-01"})
    data = xr.Dataset(
        {"x": (("row", "time"), values)}, {"time": time, "year": ("time", 1850 + steps)}
    )
    fits = {f"{dim}{degree}": (dim, degree) for dim in ("time", "year") for degree in (1, 2, 3)}
    text = "".join(f"{k} = x.polyfit{fit}.polyfit_coefficients\n" for k, fit in fits.items())
    output = {"path": "out.nc", "dataset": "{array}/c", "arrays": list(fits)}
    source = {"files": save(data, "a.nc"), "dataset": "x"}
    mill.run({"inputs": {"x": source}, "compute": text, "output": output}, ranks=2)
    for name, (dim, degree) in fits.items():
        wanted = [
            exact_fit(data[dim].values, row, degree)
            if np.isfinite(row).sum() > degree
            else [np.nan] * 4
            for row in values
        ]
        np.testing.assert_allclose(load("out.nc", group=name)["c"].T, wanted, 1e-10, err_msg=name)


def test_a_trend_reads_its_input_once(mill):
    data = xr.Dataset({"x": (("time", "cell"), np.zeros((10_000, 200), "f4"))})
    source = {"files": save(data, "a.nc", encoding={"x": {"chunksizes": (100, 200)}})}
    job = {"input": source, "output": {"path": "out.nc"}, "resources": {"memory": "6MiB"}}
    for line in [
        "x.polyfit('time', 1).polyfit_coefficients",
        "x.polyfit('time', 3, skipna=False).polyfit_coefficients",
        "x.weighted(x.time).mean('time')",
    ]:
        read = mill.plan(job | {"compute": f"y = {line}"})["read_bytes"]
        assert data.nbytes <= read < 1.1 * data.nbytes, line


@families
def test_results_open_without_a_warning(mill, format):
    x = load(save(sample(0, 70), "a.nc"))["tas"]
    np.save("heights", [10.5, 20, 40])
    text = """a = x.sel(time="2001-02", lat=slice(-30, 0)).rename(lat="y")
a = a.drop_vars("cell").assign_coords(season=a.time.dt.season).drop_vars("zone")
a = (a - 273.15).assign_attrs(units="degC", offsets=[1, 2.5])
b = xr.DataArray(x.values[0], dims=["z", "w"]).assign_coords(z=heights)
c = x.isel(lat=0, lon=0, drop=True).drop_vars("label")
c = c.interp(time=["2001-01-02", "2001-03-01T06"]).rename(time="at")
d = x.polyfit("time", 1).polyfit_coefficients"""
    inputs = {"x": {"files": "a.nc", "dataset": "tas"}, "heights": {"files": "heights.npy"}}
    output = {"path": OUTPUTS[format], "format": format, "arrays": list("abcd")}
    assert "warning" not in mill.run({"inputs": inputs, "compute": text, "output": output}).stderr
    found = opened(OUTPUTS[format])
    assert (found["a"].attrs["units"], list(found["a"].attrs["offsets"])) == ("degC", [1, 2.5])
    assert found["time"].variable.equals(x["time"][31:59].variable)
    assert set(found["season"].values) == {"DJF"}
    np.testing.assert_array_equal(found["y_bnds"], [[-35, -25], [-5, 5]])
    np.testing.assert_array_equal(found["z"], [10.5, 20, 40])
    assert [str(at) for at in found["at"].values] == ["2001-01-02 00:00:00", "2001-03-01 06:00:00"]


def test_inputs_become_the_coordinates_of_a_stack(mill):
    values = np.arange(24.0).reshape(3, 2, 4)
    for i, snapshot in enumerate(values):
        with h5py.File(f"snap_{i}.h5", "w") as file:
            file["u"], file["y"], file.attrs["time"] = snapshot, [0.1, 0.2, 0.4, 0.8], 2.5 * i
    stack = {"files": "snap_*.h5", "combine": "stack"}
    inputs = {
        "u": stack | {"dataset": "u", "dims": ["x", "y"], "axis": "time"},
        "heights": {"files": "snap_0.h5", "dataset": "y"},
        "times": stack | {"attribute": "time"},
    }
    text = "v = u.assign_coords(y=heights, time=times).sel(time=slice(1, None), y=0.4)"
    mill.run({"inputs": inputs, "compute": text, "output": {"path": "out.nc"}}, ranks=4)
    wanted = xr.Dataset({"v": (("time", "x"), values[1:, :, 2])}, {"time": [2.5, 5], "y": 0.4})
    xr.testing.assert_equal(opened("out.nc"), wanted)
