"""Windows and filters give what SciPy and xarray give for the whole array, whatever the tiles."""

import re
import shutil
import warnings

import numpy as np
import pytest
import xarray as xr
import zarr
from compute_lines import lines
from numpy.testing import assert_allclose, assert_array_equal
from programs import check
from scipy import signal
from support import LIBRARIES, read
from test_properties import seeds
from test_resources import MIB, measured
from window_lines import ARRAYS, CASES, FAIL_IN_THE_RUN, REFUSED
from window_programs import MODULES, draw_case


def python_gives(text, arrays):
    names = MODULES | arrays
    with warnings.catch_warnings(action="ignore"):
        exec(text, names)
    return names


def job_for(text, stored):
    inputs = {}
    for name in set(re.findall(r"\w+", text)) & set(ARRAYS):
        if isinstance(ARRAYS[name], np.ndarray):
            np.save(name, ARRAYS[name])
            inputs[name] = {"files": f"{name}.npy"}
        else:
            ARRAYS[name].to_dataset(name=name).to_netcdf(f"{name}.nc")
            inputs[name] = {"files": f"{name}.nc", "dataset": name}
    output = {"path": "out.zarr", "dataset": "{array}/result", "arrays": stored}
    return {"inputs": inputs, "compute": text, "output": output}


def compare(group, expected):
    found = np.asarray(group["result"][...])
    if isinstance(expected, xr.DataArray):
        assert group["result"].metadata.dimension_names == expected.dims
        assert set(group) == {"result", *expected.coords}
        for key, coordinate in expected.coords.items():
            assert_array_equal(group[key][...], coordinate)
    expected = np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind != "f":
        return assert_array_equal(found, expected)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    assert_allclose(found, expected, 0, scale * (1e-10 if expected.dtype == "f8" else 1e-5))


@pytest.mark.sanitize
@pytest.mark.parametrize("family", CASES)
def test_lines_mean_what_python_computes(mill, family):
    text, wanted = "w0 = w[0]\n", {}
    for number, case in enumerate(CASES[family]):
        statements = [side if "; " in side else f"r = {side}" for side in case.split(" => ")]
        result = python_gives(statements[-1], ARRAYS)["r"]
        parts = result if isinstance(result, tuple) else [result]
        names = [f"r{number}_{i}" for i in range(len(parts))]
        text += re.sub(r"\br =", ", ".join(names) + " =", statements[0]).replace("; ", "\n") + "\n"
        wanted |= {name: (case, part) for name, part in zip(names, parts)}
    mill.run(job_for(text, list(wanted)))
    faults = []
    for name, (case, expected) in wanted.items():
        try:
            compare(zarr.open_group(f"out.zarr/{name}", mode="r"), expected)
        except AssertionError as fault:
            faults.append(f"{case}\n{fault}")
    assert not faults, "\n\n".join(faults)


@pytest.mark.parametrize(
    "cases, verb, status", [(REFUSED, "plan", 2), (FAIL_IN_THE_RUN, "run", 1)], ids=["plan", "run"]
)
def test_what_cannot_be_done_is_explained(mill, cases, verb, status):
    for case in lines(cases):
        line, words = case.split(" => ")
        job = job_for(f"r = {line}\nunused = w", ["r"])
        assert words in mill(verb, mill.save(job), status=status).stderr, case


def stored(x, grid, text, names, memory, **output):
    """A job on `x`, which lies in compressed chunks."""
    zarr.create_array("x.zarr", data=x, chunks=grid)
    output |= {"path": "out.zarr", "arrays": list(names), "compressor": "none"}
    job = {"inputs": {"x": {"files": "x.zarr"}}, "compute": text, "output": output}
    return job | {"resources": {"memory": memory}}


def assert_close(name, expected, x):
    assert_allclose(read("out.zarr", name), expected[name], 0, 1e-9 * float(np.ptp(x)))


def test_tiles_ranks_and_vectors_change_no_bit(mill):
    x = np.random.default_rng(0).normal(5, 1, (9000, 11)).astype("f4")
    text = """
        t = xr.DataArray(x.astype(float), dims=["t", "c"])
        mean = t.rolling(t=31).mean().values
        std = t.where(t > 4).rolling(t=70, min_periods=3).std().values
        median = t.rolling(t=8, center=True).median().values
        total = t.values.cumsum(0)
        smooth = ndimage.gaussian_filter(t.values, 3)
        fast = signal.sosfiltfilt(signal.butter(4, [0.04, 0.3], "band", output="sos"), x, 0)
        slow = signal.sosfiltfilt(signal.butter(2, 0.001, output="sos"), x, 0)
    """
    text = "\n".join(lines(text))
    names = re.findall(r"^(\w\w+) =", text, re.M)
    job = stored(x, (1500, 7), text, names, "256MiB")
    mill.run(job)
    first = {name: read("out.zarr", name) for name in names}
    expected = python_gives(text, {"x": x.astype("f8")})
    for name in names:
        assert_close(name, expected, x)
    for chunks, ranks, cpu in ([2001, 2], 3, "avx2"), ([1333, 9], 1, "plain"):
        shutil.rmtree("out.zarr")
        job["output"]["chunks"], job["resources"]["memory"] = chunks, "3MiB"
        mill.run(job, ranks=ranks, env={"SLABMILL_CPU": cpu})
        for name in names:
            assert read("out.zarr", name).tobytes() == first[name].tobytes(), name


def test_one_series_has_the_bits_of_many(mill):
    x = np.random.default_rng(4).normal(5, 1, (90_000, 3))
    windows = [
        "xr.DataArray(@, dims=['t', 'c']).rolling(t=31, center=True).std().values",
        "ndimage.uniform_filter(@, 100, mode='mirror', axes=0)",
        "signal.decimate(@, 3, axis=0)",
        "signal.decimate(@, 3, ftype='fir', axis=0)",
        "signal.sosfiltfilt(signal.butter(2, 0.001, output='sos'), @, 0)",
        "signal.sosfiltfilt(signal.butter(2, 0.1, output='sos'), @, 0, padlen=3000)",
        "np.cumsum(@, 0)",
    ]
    text = "".join(
        f"one{i} = {window.replace('@', 'x[:, :1]')}\nall{i} = {window.replace('@', 'x')}\n"
        for i, window in enumerate(windows)
    )
    mill.run(stored(x, (45_000, 3), text, re.findall(r"^\w+", text, re.M), "256MiB"))
    for i, window in enumerate(windows):
        assert_array_equal(read("out.zarr", f"one{i}"), read("out.zarr", f"all{i}")[:, :1], window)


def test_one_hertz_at_thirty_kilohertz(mill):
    rng = np.random.default_rng(1)
    x = (rng.normal(0, 1, (400_000, 3)).cumsum(axis=0) + 300).astype("i2")
    text = """
        band = signal.sosfiltfilt(signal.butter(3, [1, 300], "band", fs=3e4, output="sos"), x, 0)
        drift = signal.sosfilt(signal.butter(2, 1, fs=3e4, output="sos"), x * 0.5, 0)
        total = x.cumsum(axis=0)
    """
    text = "\n".join(lines(text))
    job = stored(x, (20_000, 3), text, ["band", "drift", "total"], "4MiB")
    assert measured(mill, job, ranks=2)[0]["memory_bytes"] <= 4 * MIB
    expected = python_gives(text, {"x": x})
    assert_close("band", expected, x)
    assert_close("drift", expected, x)
    assert_array_equal(read("out.zarr", "total"), expected["total"])


def test_a_window_across_many_maps_goes_through_scratch(mill):
    x = np.random.default_rng(2).random((200, 100, 100), dtype="f4")
    text = "y = ndimage.uniform_filter(x.astype(float), 151, axes=0)"
    job = stored(x, (1, 100, 100), text, "y", "4MiB", chunks=[1, -1, -1])
    plan, peak, read_bytes = measured(mill, job)
    assert_close("y", python_gives(text, {"x": x}), x)
    assert plan["scratch_bytes"] and peak < 4 * MIB + LIBRARIES
    assert read_bytes < 5 * x.nbytes  # the input, its copy, and the result as float64


def planned(mill, text, arrays="y"):
    """For an hour of a probe."""
    source = {"generate": {"distribution": "normal", "shape": [108_000_000, 384]}}
    output = {"path": "out.zarr", "arrays": list(arrays)}
    job = {"input": source, "compute": text, "output": output, "resources": {"memory": "64MiB"}}
    return mill.plan(job)


def test_a_costly_window_that_several_passes_need_is_kept(mill):
    once = "y = signal.lfilter(np.ones(2000), 1, x, axis=0)"
    assert planned(mill, once)["scratch_bytes"] == 0
    assert planned(mill, f"{once}\ny = y / y.std(axis=0)")["scratch_bytes"] >= 108e6 * 384 * 8


def test_selections_shrink_what_a_window_reads(mill):
    x = np.random.default_rng(3).random((100_000, 8))
    text = "y = ndimage.gaussian_filter(x, 4, axes=0)\ny = np.vstack([y[500:900], y[::30_000]])"
    _, _, read_bytes = measured(mill, stored(x, (1000, 8), text, "y", "64MiB"))
    assert_close("y", python_gives(text, {"x": x}), x)
    assert read_bytes < x.nbytes / 5


def test_designs_have_scipy_s_responses(mill):
    designs = [
        f"signal.butter({order}, {band}, fs=30000, output='sos')"
        for order in (1, 2, 5, 12, 32)
        for band in ("1", "1, 'high'", "14000", "[1, 300], 'band'", "[49, 51], 'stop'")
    ]
    text = "unused = w\n" + "".join(f"r{i} = {design}\n" for i, design in enumerate(designs))
    mill.run(job_for(text, [f"r{i}" for i in range(len(designs))]))
    at = {"worN": np.geomspace(0.1, 14999, 200), "fs": 30000}
    for i, design in enumerate(designs):
        found = signal.freqz_sos(read("out.zarr", f"r{i}/result"), **at)[1]
        expected = signal.freqz_sos(eval(design), **at)[1]
        assert_allclose(found, expected, 0, 1e-6, err_msg=design)


@pytest.mark.parametrize("seed", seeds(4))
def test_chains_on_small_arrays(mill, seed):
    check(mill, draw_case(f"small {seed}", [300, 20_000][seed % 2], 15, [None, "16MiB"]))


@pytest.mark.parametrize("seed", seeds(6))
def test_chains_beyond_the_budget(mill, seed):
    check(mill, draw_case(f"large {seed}", 400_000, 1, ["2MiB", "3MiB", "5MiB"]))
