"""The Python package's lazy arrays, and the jobs that it writes of them."""

import copy
import datetime
import json
import operator
import os
import pickle
import random
import re
from pathlib import Path

import h5py
import jsonschema
import numpy as np
import pandas as pd
import pytest
import slabmill as sm
import xarray as xr
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from programs import Case, check, draw_case
from scipy import ndimage, signal
from support import ROOT, read
from test_docs import blocks, text_of
from test_properties import seeds

pytestmark = pytest.mark.usefixtures("mill")


def recording():
    """Writes three files, and gives them as a lazy array and in memory."""
    whole = np.random.default_rng(0).integers(-99, 99, (5, 60), dtype="i2")
    for number, part in enumerate(np.hsplit(whole, 3)):
        with h5py.File(f"rec_{number}.h5", "w") as file:
            file["x"] = part
    return sm.open("rec_*.h5", dataset="x", combine="concat", axis=1), whole.astype("i8")


def temperatures(path="tas.nc", name="tas", calendar="noleap", **attrs):
    days = xr.date_range("2000-01-01", periods=70, calendar=calendar)
    values = np.random.default_rng(len(path)).normal(280, 5, (70, 3))
    x = xr.DataArray(values, {"time": days, "lat": [-10.0, 0, 10]}, name=name, attrs=attrs)
    x.to_netcdf(path)
    return sm.open(path), xr.load_dataarray(path)


def test_the_main_job_is_written_as_by_hand_and_runs(mill):
    x, expected = recording()
    assert (x.shape, x.dims, x.dtype, x.ndim, len(x)) == ((5, 60), None, "int16", 2, 5)
    x = x - x[2]
    x = x - x.mean(axis=1, keepdims=True)
    arrays = {"centered": x, "std": x.std(axis=1), "r": np.corrcoef(np.delete(x, 2, axis=0))}
    job = sm.job(Path("result.zarr"), arrays, chunks=(2, 30), dtype=np.float32, memory="1GiB")
    assert job.text.splitlines() == [
        "inputs:",
        "  x: {files: rec_*.h5, dataset: x, combine: concat, axis: 1}",
        "compute: |",
        "  x = x - x[2]",
        "  centered = x - x.mean(axis=1, keepdims=True)",
        "  std = centered.std(axis=1)",
        "  r = np.corrcoef(np.delete(centered, 2, axis=0))",
        "output:",
        "  path: result.zarr",
        "  chunks: [2, 30]",
        "  dtype: float32",
        "  arrays: [centered, std, r]",
        "resources:",
        "  memory: 1GiB",
    ]
    schema = json.loads((ROOT / "src/job/job.schema.json").read_text())
    jsonschema.validate(yaml.safe_load(job.text), schema)

    plan = job.plan(ranks=3)
    assert (plan["ranks"], plan["array_count"]) == (3, 3) and "result.zarr: std" in repr(plan)
    assert not Path("result.zarr").exists()
    report = job.run(ranks=2)
    assert len(report["ranks"]) == 2 and "wrote 3 arrays" in repr(report)
    expected = expected - expected[2]
    expected = expected - expected.mean(axis=1, keepdims=True)
    assert_allclose(read("result.zarr", "centered"), expected, rtol=1e-6)
    assert_allclose(read("result.zarr", "std"), expected.std(axis=1), rtol=1e-6)
    job.write("job.yaml")
    mill("verify", "job.yaml")


def test_files_are_scanned_once_and_left_closed():
    x, _ = recording()
    for number in range(3):
        h5py.File(f"rec_{number}.h5", "r+").close()  # which a reader's lock would refuse
        os.remove(f"rec_{number}.h5")
    for _ in range(50):
        x = np.sqrt(abs(x))[:, 1:]
    assert (x.shape, x.dtype) == ((5, 10), "float64")
    with pytest.raises(sm.Error, match="no file matches"):
        x.compute()


SPELLINGS = """
-x ** 2 + (-x) ** 2 - (-2) ** (x % 3) + 2.0 ** -(x % 2) ** 2
x - (x - 1) - (x + 1) * (x // 7 % 4) / (x * 2 + 0.5)
(x < 3) == (x > -3) | ~(x == 5) & (x != 1) ^ (2 <= x)
(1 << x % 4) >> 1
(x + 1).T[::-2, None, ...][3:, :, [0, -1]][np.int64(1),]
x[np.array([True, False, True, True, False]), slice(1, np.int32(9))]
x[range(1, 4)] * np.arange(60) - np.float32(0.1) * np.linspace(0, 1, 60, dtype="f4")
np.arange(5.0)[:, None] / np.where(x > 0, x, -np.inf) + np.nan_to_num(x * np.nan)
np.concatenate([x.astype(float), x.astype(np.dtype("f4")), np.ones((5, 1))], axis=1)
np.maximum(x, 1e-300) * x.shape[0] + np.ndim(x) + np.linalg.norm(x, axis=0)
np.average(x, axis=0, weights=[1, 2, 3, 4, 5], returned=True)[1] + sum(x)
x.sum() * x.size
""".strip().splitlines()


def test_expressions_mean_what_they_do_in_numpy():
    x, values = recording()
    lazy = [eval(text, {"np": np, "x": x}) for text in SPELLINGS]
    for text, array, found in zip(SPELLINGS, lazy, sm.compute(*lazy)):
        expected = eval(text, {"np": np, "x": values})
        assert type(found) is np.ndarray and (array.shape, array.dtype) == (
            found.shape,
            found.dtype,
        )
        assert_allclose(found, expected, rtol=1e-13, err_msg=text)


def test_an_assignment_changes_only_its_array():
    x, values = recording()
    before, y = x + 0, x * 1
    y[y < 0] *= -1
    y[0, ::2] = before[1, ::2]
    x -= 1
    with pytest.raises(sm.Error, match="cannot be put into int64"):
        y[0] += 0.5
    with pytest.raises(sm.Error, match="cannot be put into int64"):
        y[np.array([0, 1])] += 0.5
    expected = abs(values)
    expected[0, ::2] = values[1, ::2]
    for found, wanted in zip(sm.compute(before, y, x), [values, expected, values - 1]):
        assert_array_equal(found, wanted)


def test_an_assignment_that_would_be_lost_is_refused():
    x, known = temperatures()
    for line in [
        "x.values[0] = 0",
        "x[0][1] = 0",
        "x.T[0] += 1",
        "x.isel(lat=0)[:] = 0",
        "x.values = x.values * 2",
        "x.attrs = {'units': 'K'}",
        "x.lat = x.lat + 1",
    ]:
        with pytest.raises(sm.Error, match="would be lost|cannot be set"):
            exec(line, {"x": x})
    with pytest.raises(TypeError, match="item assignment"):
        x.coords["lat"] = x.lat + 1
    held = {"x": x.copy()}
    held["x"][0], known[0] = 0, 0
    xr.testing.assert_equal(held["x"].assign_coords(x.coords).compute(), known)


CALENDARS = """
x.sel(time=dates[59])
x.sel(time=[dates[59], dates[3]])
x.sel(time=known.time[3:5])
x.sel(time=slice(dates[3], dates[59]))
x.where(x.time > dates[58], drop=True)
x.assign_coords(time=dates + datetime.timedelta(hours=6), lat=known.lat)
x.interp(time=dates[3:5] + datetime.timedelta(hours=12))
x - known[::-1].sortby("time") / 2
x.mean("time") - known
x[0] + known[0]
""".strip().splitlines()


def test_cftime_dates_stay_dates_and_coordinates_keep_their_units():
    x, known = temperatures(calendar="360_day")
    known.lat.attrs["units"] = "degrees_north"
    names = {"datetime": datetime, "known": known, "dates": known.time.values}
    results = sm.compute(*(eval(text, names | {"x": x}) for text in CALENDARS))
    for text, found in zip(CALENDARS, results):
        xr.testing.assert_allclose(found, eval(text, names | {"x": known}))
    assert results[5].lat.units == "degrees_north"


@pytest.mark.parametrize("calendar", ["noleap", "standard"])
def test_a_dataarray_comes_back_with_its_labels(calendar):
    x, expected = temperatures(calendar=calendar, units="K")
    assert (x.dims, x.name, x.sizes) == (("time", "lat"), "tas", {"time": 70, "lat": 3})
    anomaly, lat, warm, bare = sm.compute(x - x.mean("time"), x.lat, x.max() > 280, x.values)
    xr.testing.assert_allclose(anomaly, expected - expected.mean("time"))
    assert (anomaly.name, anomaly.attrs) == ("tas", {"units": "K"})
    xr.testing.assert_identical(lat, expected.lat)
    assert warm.dtype == bool and warm.dims == () and warm
    assert_array_equal(bare, expected.values, strict=True)


LABELLED = """
x.sel(time=np.datetime64("2000-02"))
x.sel(time=slice(datetime.datetime(2000, 1, 3, 12), pd.Timestamp("2000-01-09")), lat=known.lat[1:])
x.sel(time=pd.date_range("2000-01-05", periods=3))
x.where(x.time > np.datetime64("2000-03-01T06"), drop=True)
round(x[x.time.dt.month == 2] * 7, 1)
x - known.mean("time") + known[0] - known.T
""".strip().splitlines()


def test_dates_and_dataarrays_in_memory_are_operands():
    x, known = temperatures(calendar="standard")
    names = {"np": np, "pd": pd, "datetime": datetime, "known": known, "round": round}
    lazy = [eval(text, names | {"x": x}) for text in LABELLED]
    for text, found in zip(LABELLED, sm.compute(*lazy)):
        xr.testing.assert_allclose(found, eval(text, names | {"x": known, "round": np.round}))
    with pytest.raises(sm.Error, match="differ in their coordinate 'lat'"):
        x - known[0, ::-1]


FAMILIES = """
months = t.groupby("time.month")
scaled = (months - months.mean()).groupby("time.month") / months.std()
smooth = t.rolling(time=5, center=True).mean().resample(time="7D").max()
trend = t.polyfit("lat", 1).polyfit_coefficients.sel(degree=1)
offset = t.polyfit("lat", 1)["polyfit_coefficients"][1] + t.coarsen(lat=3).sum().median("lat")
counts, edges = np.histogram(x, bins=7, range=(-99, 99))
w, v = np.linalg.eigh(np.cov(x))
white = v / np.sqrt(w) @ v.T @ x
mixed = np.ones((2, 5)) @ x + np.linalg.eigh(np.cov(x))[0][0]
ba = signal.butter(2, 0.3)
filtered = ndimage.gaussian_filter(signal.filtfilt(*ba, x), 1) - np.quantile(x, 0.3, axis=0)
_, power = signal.welch(x * 1.0, nperseg=16)
"""


@pytest.mark.sanitize
def test_intermediate_objects_and_tuples_are_recorded():
    (x, values), (t, known) = recording(), temperatures()
    lazy = {"np": np, "signal": sm.signal, "ndimage": sm.ndimage, "x": x, "t": t}
    eager = {"np": np, "signal": signal, "ndimage": ndimage, "x": values, "t": known}
    exec(FAMILIES, lazy)
    exec(FAMILIES, eager)
    names = "scaled smooth trend offset counts edges w white mixed filtered power".split()
    for name, found in zip(names, sm.compute(*(lazy[name] for name in names))):
        assert getattr(found, "dims", None) == getattr(eager[name], "dims", None)
        assert_allclose(found, eager[name], rtol=1e-9, atol=1e-7, err_msg=name)
    written = sm.job("out.zarr", {"w": lazy["w"], "v": lazy["v"]}).text
    assert "  w, v = np.linalg.eigh(np.cov(x))\n" in written


def test_a_job_takes_every_key_of_an_output():
    x, known = temperatures()
    for part in x[:40], x[40:]:
        sm.job("archive.zarr", part, append="time", attrs={"title": "days"}).run()
    stored = xr.load_dataset("archive.zarr", engine="zarr", consolidated=False).tas
    xr.testing.assert_equal(stored, known)
    assert stored.title == "days"


def test_inputs_of_one_name_keep_it():
    (first, u), (second, v) = temperatures("a.nc"), temperatures("other.nc")
    job = sm.job("out.zarr", {"tas": first + 1, "both": sm.xr.concat([first, second], "run")})
    names = {
        name: xr.load_dataarray(keys["files"]).rename(name)
        for name, keys in yaml.safe_load(job.text)["inputs"].items()
    }
    exec(yaml.safe_load(job.text)["compute"], {"xr": xr}, names)
    xr.testing.assert_identical(names["both"], xr.concat([u, v], "run"))
    xr.testing.assert_identical(names["tas"], u + 1)


REFUSED = {
    "np.asarray(x)": "compute",
    "np.float32(x)": "compute",
    "np.arange(5)[x[:, 0]]": "compute",
    "1 if x.any() else 0": "compute",
    "float(x.max())": "compute",
    "3 in x": "compute",
    "xr.DataArray([1, 2, 3], dims='lat') - t": "put that first",
    "xr.where(t > 0, t, 0)": "sm.xr",
    "t.plot()": "compute()",
    "t.to_zarr('t.zarr')": "sm.job",
    "x + np.longdouble(1)": "cannot spell the type",
    "sm.job('out.zarr', x, attrs={'start': np.datetime64(0, 'ns')})": "type datetime64",
    "np.sort(x)": "does not have np.sort",
    "np.fft.fft(x)": "does not have np.fft",
    "np.add.reduce(x)": "does not have add.reduce",
    "np.sqrt(x, out=np.zeros((5, 60)))": "cannot be put into",
    "x.meen": 'did you mean "mean"',
    "sm.signal.no_such_filter": "does not have signal.no_such_filter",
    "x.mean(axes=0)": '"axes" is not among',
    "x + t": "cannot be broadcast",
    "x[7]": "7",
    "x + object()": "type object",
    "x * 1j": "type complex",
    "x + np.ma.zeros(60)": "MaskedArray",
    "x[..., None] + np.zeros(20000)": "sm.open",
    "t.isel(**{'lat=0) + t.isel(lat': 1})": "cannot spell the keyword",
    "sm.open('absent.h5')": "cannot open absent.h5",
    "sm.open('tas.nc', datset='tas')": 'did you mean "dataset"',
    "sm.job('out.zarr', {'x': x}, chunk=[1, 1])": 'did you mean "chunks"',
    "sm.job('out.zarr', {'x': np.ones(3)})": "ndarray",
    "sm.job('out.zarr', {'{stem}': x})": "cannot be stored as",
    "sm.job('out.zarr', {})": "needs an array",
    "x.compute(chunks=3)": "no option chunks",
    "x.compute(ranks=0)": "at least one rank",
    "sm.np.zeros((10**8, 10**8)).compute()": "do not fit",
}


@pytest.mark.sanitize
def test_what_cannot_be_done_raises_at_its_line():
    names = {"np": np, "xr": xr, "sm": sm, "x": recording()[0], "t": temperatures()[0]}
    for text, cause in REFUSED.items():
        with pytest.raises(sm.Error, match=re.escape(cause)) as caught:
            eval(text, names)
        assert not re.search(r"(compute|job):\d|\b_0\b", str(caught.value)), text
    x = names["x"]
    assert not hasattr(x, "meen") and not hasattr(x, "sum() + x") and (x + 1).shape == (5, 60)


def test_names_and_paths_stay_text(monkeypatch):
    odd = "a \"b\\ ${HOME} $$ 'é: #<i>"
    monkeypatch.setenv("HOME", os.getcwd())
    np.save(f"{odd}.npy", np.arange(6.0).reshape(2, 3))
    x = sm.xr.DataArray(sm.open(f"~/{odd}.npy"), dims=["~y", odd])
    attrs = {"a": f"~/{odd}\n\x1b", "b": "1e3", "c": 1e-6, "d": "tRue"}
    arrays = {"signal": x.sum(odd), "~g/$$ 'é": (x, {"attrs": attrs}), "np": np.sqrt(x.max(odd))}
    sm.job("$$ #.h5", arrays, dataset="in/{array}").run()
    assert_array_equal(read("$$ #.h5", "in/signal"), [3, 12])
    assert_array_equal(read("$$ #.h5", "in/np"), np.sqrt([2, 5]))
    with h5py.File("$$ #.h5") as file:
        stored = file["in/~g/$$ 'é"]
        assert [dim.label or Path(dim[0].name).name for dim in stored.dims] == ["~y", odd]
        assert {name: stored.attrs[name] for name in attrs} == attrs
    assert "<i>" in repr(x) and "<i>" not in x._repr_html_()


def test_an_array_shows_its_labels_and_lines_and_offers_its_methods():
    x, _ = temperatures(units="K")
    y = x[31:] - x.mean("time")
    assert repr(y).splitlines() == [
        "<slabmill: lazy DataArray 'tas' (time: 39, lat: 3) float64, 936 bytes>",
        "Coordinates:",
        "  time (time) 2000-02-01 to 2000-03-11",
        "  lat  (lat) -10 to 10",
        "Attributes:",
        "  units: K",
        "Inputs:",
        "  tas: files='tas.nc'",
        "Lines:",
        '  result = tas[31:] - tas.mean("time")',
    ]
    assert "2000-02-01 to 2000-03-11" in y._repr_html_()
    assert {"lat", "isel", "compute"} <= set(dir(y)) and "isel" not in dir(y.values)
    assert "concat" in dir(sm.xr) and "ddof=0" in y.std.__doc__


def test_arrays_outlive_a_change_of_folder_and_their_session():
    os.mkdir("runs [1]")
    os.chdir("runs [1]")
    x, values = recording()
    job = sm.job("out.zarr", {"y": x + 1})
    os.chdir("..")
    y = pickle.loads(pickle.dumps(x * 2))
    assert_array_equal((y - x).compute(), values)
    job.run()
    assert_array_equal(read("runs [1]/out.zarr", "y"), values + 1)

    os.remove("runs [1]/rec_2.h5")
    for use in (x.compute, lambda: os.chdir("runs [1]") or x + 1):
        with pytest.raises(sm.Error, match="have changed since they were opened"):
            use()


def test_an_error_does_not_repeat_the_one_before():
    for side in (2**40, 2**41):
        with pytest.raises(sm.Error, match="too large") as raised:
            sm.np.zeros((side, side))
        assert str(raised.value).count("too large") == 1


def test_lines_of_earlier_arrays_do_not_fill_the_graph():
    x = sm.np.ones(3).sum()
    for start in range(0, 60_000, 5000):  # each number takes two of the graph's 100,000 nodes
        assert sm.np.array([x, *range(start, start + 5000)]).shape == (5001,)


def draw_arrays(dice, pairs):
    """Adds pairs of a lazy array and its values, each made of some before it."""
    for _ in range(dice.randint(1, 12)):
        (a, u), (b, v) = (dice.choice(pairs[-dice.choice([1, 3, 99]) :]) for _ in range(2))
        function = dice.choice(
            [
                operator.sub,
                lambda a, b: np.cos(a) - b.mean(axis=0, keepdims=True),
                lambda a, b: np.arctan2(np.maximum(a, -1.23456789), np.minimum(b, 9.87654321)),
                lambda a, b: operator.truediv(*np.average(a, 0, np.cos(b) + 2, True)) + b,
                None,
            ]
        )
        if function:
            pairs.append((function(a, b), function(u, v)))
        else:
            pairs.append((a := copy.copy(a), u := u.copy()))
            a[b > 0], u[v > 0] = 3, 3


def test_written_lines_keep_every_name_until_its_last_use():
    dice = random.Random(0)
    files = {f"{n}.npy": np.random.default_rng(n).normal(size=(3, 4)) for n in range(3)}
    for name, values in files.items():
        np.save(name, values)
    inputs = [(sm.open(name), values) for name, values in files.items()]
    for _ in range(80):
        pairs = dice.sample(inputs, dice.randint(1, 3))
        draw_arrays(dice, pairs)
        names = dice.sample(["x", "x_2", "x_in", "x_cos", "x_average", "y"], dice.randint(1, 4))
        stored = {name: dice.choice(pairs[-dice.choice([3, 99]) :]) for name in names}
        job = sm.job("out.zarr", {name: lazy for name, (lazy, _) in stored.items()})
        keys = yaml.safe_load(job.text)
        scope = {name: files[given["files"]].copy() for name, given in keys["inputs"].items()}
        exec(keys["compute"], {"np": np}, scope)
        assert max(map(len, job.text.splitlines())) <= 120, job
        for name, (_, values) in stored.items():
            assert_array_equal(scope[name], values, err_msg=job.text)


class RecordedCase(Case):
    """Runs the job that the package writes when Python executes the lines."""

    def job(self):
        given = super().job()
        names = {"np": np, "da": np, "xr": sm.xr}
        names |= {name: sm.open(**keys) for name, keys in given["inputs"].items()}
        for line in self.lines:
            if line.name in names:  # the lines' assignments change no other name
                names[line.name] = copy.copy(names[line.name])
            try:
                exec(line.text, names)
            except sm.Error as error:  # Python takes x[mask] before it adds to it, here nothing
                if "] += " not in line.text or "the selection is empty" not in str(error):
                    raise
            x, expected = names[line.name], line.expected
            dims = None if expected.labels is None else expected.labels.dims
            assert (x.shape, x.dims, x.dtype) == (expected.values.shape, dims, expected.dtype), line
        arrays = {name: (names[name], keys) for name, keys in self.stored.items()}
        keys = {k: v for k, v in given["output"].items() if k != "arrays"}
        return yaml.safe_load(sm.job(arrays=arrays, **keys, **given.get("resources", {})).text)


@pytest.mark.parametrize("seed", seeds(3))
def test_programs_through_the_package(mill, seed):
    case = draw_case(f"package {seed}", [12, 60, 300][seed % 3], 20)
    check(mill, RecordedCase(**vars(case) | {"ranks": 1}))


def test_the_manual_begins_with_a_script_and_shows_its_job():
    os.mkdir("runs")
    os.chdir("runs")
    _, x = recording()
    os.chdir("..")
    page, names = text_of("docs/python.md"), {}
    exec(blocks(page, "python")[0], names)
    assert names["job"].text == blocks(page, "yaml")[0]
    for found in names["std"], read("result.zarr", "std"):
        assert_allclose(found, (x - x[2]).std(axis=1))


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("script", [pytest.param(0, marks=pytest.mark.long), 1])
def test_the_scripts_for_those_who_come_from_dask(script):
    if script == 0:
        pytest.importorskip("dask.array")
    days = xr.date_range("2001-01-01", periods=730)
    values = np.random.default_rng(0).normal(280, 5, (730, 3, 2))
    tas = xr.DataArray(values, {"time": days, "lat": [0.0, 30, 60], "lon": [0, 1]}, name="tas")
    for year in "2001", "2002":
        tas.sel(time=year).to_netcdf(f"tas_{year}.nc")
    names = {}
    exec(blocks(text_of("docs/from-dask.md"), "python")[script], names)
    anomaly = tas.groupby("time.month") - tas.groupby("time.month").mean()
    series = anomaly.weighted(np.cos(np.deg2rad(tas.lat))).mean(["lat", "lon"])
    xr.testing.assert_allclose(names["series"], series)
    assert_allclose(read("anomaly.zarr", "anomaly"), anomaly, atol=1e-12)
