"""Lines of `compute` keep to their memory, and read no more than they have to."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
import yaml
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from rigs.trouble import logged, noise
from support import LIBRARIES, ROOT, read
from test_resources import MIB, generated, measured

CHANNELS = yaml.safe_load((ROOT / "configs/channels.yaml").read_text())

GROUPED = (
    "xr.DataArray(data, dims=['t', 'x']).assign_coords(g=('t', np.arange(80) % 3)).groupby('g')"
)


def lines_on(source, lines, memory="1GiB", **output):
    return {
        "inputs": {"data": source},
        "compute": lines,
        "output": {"path": "o.zarr", **output},
        "resources": {"memory": memory},
    }


def channels(source, memory="1GiB"):
    return lines_on(source, CHANNELS["compute"], memory, arrays=CHANNELS["output"]["arrays"])


def test_400_megabytes_in_32_mebibytes(mill):
    block = noise(16, 1000) * np.arange(1, 17)[:, None]
    x = np.lib.format.open_memmap("x.npy", "w+", "f8", (16, 3_125_000))
    x.reshape(16, -1, 1000)[:] = block[:, None]
    x.flush()
    plan, peak, read_bytes = measured(mill, channels({"files": "x.npy"}, "32MiB"), ranks=2)
    assert plan["memory_bytes"] <= 32 * MIB and peak < 32 * MIB + LIBRARIES
    assert x.nbytes == 400e6 and read_bytes <= 2.1 * x.nbytes
    Path("x.npy").unlink()

    block -= block[2]
    block -= block.mean(axis=1, keepdims=True)
    assert_allclose(zarr.open_array("o.zarr/data")[:, -1000:], block, atol=1e-12)
    assert_allclose(read("o.zarr", "std"), block.std(axis=1), rtol=1e-12)
    with np.errstate(invalid="ignore"):
        assert_allclose(read("o.zarr", "r"), np.corrcoef(block), atol=1e-12)


def test_a_plan_of_a_petabyte(mill):
    plan = mill.plan(channels(generated(1000, 125 * 10**9)), "--ranks", 4096)
    assert max(array["bytes"] for array in plan["arrays"]) == 10**15
    assert plan["passes"] == 2 and plan["memory_bytes"] <= 1024 * MIB
    assert all(each["usable_ranks"] > 4096 for each in plan["pass_list"])


@pytest.mark.parametrize(
    "shape, memory", [((16, 4000), "1GiB"), ((16, 2_000_000), "8MiB"), ((384, 3_000_000), "1GiB")]
)
def test_the_main_job_takes_the_passes_of_its_steps(mill, shape, memory):
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", shape, "i2", chunks=(16, 4000))
    source = {"files": "x.h5"}
    lines = channels(source, memory)
    lines["output"]["dtype"] = "float64"
    steps = yaml.safe_load((ROOT / "configs/preprocess.yaml").read_text())
    steps |= {"input": source, "output": {"path": "o.zarr"}, "resources": lines["resources"]}

    def passes(job):
        keys = "tile", "read_bytes", "write_bytes"
        return [[each[key] for key in keys] for each in mill.plan(job)["pass_list"]]

    assert passes(lines) == passes(steps)


def test_any_reductions_of_any_expressions_take_one_pass(mill):
    x = noise(40, 50_000)
    np.save("x.npy", x)
    lines = (
        "a, b, c, d, e = (np.exp(data).mean(axis=1), (data > 1).sum(), abs(data).max(axis=0),"
        " (data * data[3]).std(axis=1), data[5:9, ::2].argmin(axis=1))"
    )
    plan, _, read_bytes = measured(mill, lines_on({"files": "x.npy"}, lines, "12MiB"))
    assert plan["passes"] == 1 and read_bytes <= 1.05 * x.nbytes
    names = {"np": np, "data": x}
    exec(lines, names)
    for name in "abcde":
        assert_allclose(read("o.zarr", name), names[name], rtol=1e-12, strict=True)


@pytest.mark.parametrize(
    "line, chunks",
    [
        ("y = (np.exp(data) * 2 + data).T[:100, 10:20]", 1),
        ("y = (data - data.mean(axis=1, keepdims=True))[3]", 10),
        ("y = data.std(axis=0)[-150:]", 2 * 8),
        ("y = data.max(axis=1)[[71, 3, 4]]", 2 * 10),
        ("m = data.sum(axis=0); y = m[120:180] - m[150] + m[199:139:-1]", 8),
        ("y = (data - data.mean(axis=0)).max(axis=0)[None][0, 5]", 8),
        ("y = abs(data - data.mean(axis=0))[7, 300:400:2]", 8 + 1),
        ("y = np.median(data, axis=0)[-150:]", 2 * 8),
        ("y = np.quantile(data, [0.1, 0.7], axis=1)[:, 11:19]", 10),
        (f"y = {GROUPED}.mean().values[:, 120:180]", 8),
        (f"y = {GROUPED}.median().values[1:, 120:180]", 8),
        ("y = np.concatenate([data, -data])[95:100]", 10),
        ("y = data.reshape(8, 10, 1000)[2, :, 200:300]", 1),
    ],
)
def test_a_late_selection_shrinks_what_is_read(mill, line, chunks):
    x = noise(80, 1000)
    zarr.create_array("x.zarr", data=x, chunks=(10, 100), compressors=None)
    _, _, read_bytes = measured(mill, lines_on({"files": "x.zarr"}, line))
    assert 0 < read_bytes // x[:10, :100].nbytes <= chunks  # the rest are results in scratch
    names = {"np": np, "xr": xr, "data": x}
    exec(line, names)
    assert_allclose(read("o.zarr", "y"), names["y"], atol=1e-12)


def test_many_inputs_stay_open_from_tile_to_tile(mill):
    """Opening a file reads it, so a run that did that for each tile would read more often
    than there are chunks."""
    inputs = {}
    for n in range(12):
        inputs[f"x{n}"] = {"files": f"in{n}.h5", "dataset": f"x{n}"}
        with h5py.File(f"in{n}.h5", "a") as file:
            file.create_dataset(f"x{n}", data=np.full((40, 30_000), n), chunks=(1, 30_000))
    job = {
        "inputs": inputs,
        "compute": "y = " + " + ".join(inputs),
        "output": {"path": "o.zarr", "chunks": [1, -1]},
        "resources": {"memory": "64MiB"},
    }
    calls = logged(mill, job, "--report", "run.json", calls="read", path="in")[1]
    assert json.loads(Path("run.json").read_text())["plan"]["pass_list"][0]["tiles"] >= 20
    assert 12 * 40 <= len(calls) < 2 * 12 * 40
    assert_array_equal(read("o.zarr", "y"), np.full((40, 30_000), 66))
