"""The budget holds on every path, and the plan tells the truth about it and about the traffic."""

import json
import os
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr
from numcodecs import BZ2
from numpy.testing import assert_allclose, assert_array_equal
from support import LIBRARIES, read

MIB = 2**20
CENTER = {"steps": [{"center": {"axis": 1}}], "statistics": {"std": {"axis": 1}}}


def generated(*shape, dtype="float64"):
    return {"generate": {"distribution": "uniform", "shape": list(shape), "dtype": dtype}}


def measured(mill, job, ranks=1):
    """Runs a job, and gives its plan, the largest resident set and the bytes read."""
    mill.run(job, "--report", "run.json", ranks=ranks)
    report = json.loads(Path("run.json").read_text())
    peak = max(rank["peak_memory_bytes"] for rank in report["ranks"])
    return report["plan"], peak, sum(rank["read_bytes"] for rank in report["ranks"])


@pytest.mark.parametrize(
    ("mib", "job"),
    [
        (16, {"input": generated(64, 400_000), **CENTER, "output": {"path": "r.zarr"}}),
        (16, {"input": generated(400_000, 64), **CENTER, "output": {"path": "r.h5"}}),
        (
            48,
            {
                "input": generated(6, 20_000_000, dtype="float32"),
                "steps": [{"center": {"axis": 0}}],
                "statistics": {"mean": {"axis": 0}},
                "output": {"path": "r.h5", "array": False},
            },
        ),
        (
            64,
            {
                "input": generated(8000, 16),
                "statistics": {"corrcoef": {"axis": 1}},
                "output": {"path": "r.h5", "array": False},
            },
        ),
        (
            160,
            {
                "input": generated(6000, 4000),
                "output": {"path": "r.h5", "chunks": [1500, 3000], "compressor": "blosc"},
            },
        ),
        (
            200,
            {"input": generated(6000, 4000), "output": {"path": "r.zarr", "chunks": [3000, -1]}},
        ),
        (
            32,
            {
                "input": generated(700, 700, dtype="float32"),
                "output": {"path": "r.h5", "chunks": [2, 4]},
            },
        ),
    ],
    ids=["rows", "columns", "long mean", "matrix", "hdf5 chunks", "zarr chunks", "tiny chunks"],
)
def test_the_budget_holds(mill, mib, job):
    plan, peak, _ = measured(mill, job | {"resources": {"memory": f"{mib}MiB"}}, ranks=2)
    assert plan["memory_bytes"] <= mib * MIB
    assert plan["memory_bytes"] / 3 < peak < plan["memory_bytes"] + LIBRARIES


@pytest.mark.parametrize(("mib", "ranks"), [(4, 1), (16, 3), (512, 3)])
def test_crossing_grids_read_the_array_about_twice(mill, mib, ranks):
    x = np.random.default_rng(0).random((500, 128, 128), dtype="f4")
    zarr.create_array("maps.zarr", data=x, chunks=(1, 128, 128), compressors=None)
    os.mkdir("scratch")
    job = {
        "input": {"files": "maps.zarr"},
        "output": {"path": "r.zarr", "chunks": [-1, 8, 8]},
        "resources": {"memory": f"{mib}MiB", "scratch": "scratch"},
    }
    plan, peak, read_bytes = measured(mill, job, ranks)
    assert_array_equal(read("r.zarr", "data"), x)
    assert read_bytes < 2.5 * x.nbytes and peak < mib * MIB + LIBRARIES
    assert_allclose(plan["read_bytes"], read_bytes, rtol=0.25)
    assert mib > 16 or any("scratch" in advice for advice in plan["advice"])
    assert os.listdir("scratch") == []


def test_random_pairs_of_grids(mill):
    rng = np.random.default_rng(1)
    for case in range(12):
        shape = rng.integers(20, 130, 3)
        before, after = ([int(rng.choice([2, 5, 16, n])) for n in shape] for _ in "ab")
        before[case % 3], after[(case + 1) % 3] = int(shape[case % 3]), int(shape[(case + 1) % 3])
        x = rng.random(shape)
        with h5py.File("x.h5", "w") as file:
            file.create_dataset("x", data=x, chunks=tuple(before))
            stored = file["x"].id.get_storage_size()
        path = f"r{case}." + ("zarr", "h5")[case % 2]
        job = {"input": {"files": "x.h5"}, "output": {"path": path, "chunks": after}}
        mib = 2 + 4 * 8 * max(np.prod(before), np.prod(after)) // MIB + 4 * (case % 2 == 0)
        _, _, read_bytes = measured(mill, job | {"resources": {"memory": f"{mib}MiB"}})
        assert_array_equal(read(path, "x"), x)
        assert read_bytes < 2.5 * stored, (shape, before, after)


def test_too_small_a_budget_is_refused_with_the_least_that_does(mill):
    job = {"input": generated(2000, 2000), "output": {"path": "r.zarr", "chunks": [1000, -1]}}
    message = mill.run(job, "resources.memory=16MiB", status=2).stderr
    assert os.listdir() == ["job.yaml"] and "smaller chunks" in message
    least = int(re.search(r"at least (\d+)MiB", message)[1])
    mill.run(job, f"resources.memory={least - 1}MiB", status=2)
    mill.run(job, f"resources.memory={least}MiB")


def test_the_default_budget(mill):
    job = {"input": generated(40000, 20000), "output": {"path": "r.zarr", "chunks": [100, -1]}}
    assert mill.plan(job)["budget_bytes"] == 1024 * MIB

    large = ["plan", mill.save(job), "--json", "output.chunks=[4000, -1]"]
    plan = json.loads(mill(*large).stdout)
    assert 1024 * MIB < plan["memory_bytes"] <= plan["budget_bytes"]
    for slurm in (
        {"SLURM_MEM_PER_NODE": "1000"},
        {"SLURM_MEM_PER_CPU": "500", "SLURM_CPUS_PER_TASK": "2"},
    ):
        assert "only 936 MiB" in mill(*large, env=slurm, status=2).stderr


def test_automatic_chunks_ignore_the_ranks_and_follow_the_input(mill):
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", (3000, 70, 500), "f4", chunks=(30, 35, 100), compression="gzip")
    job = {"input": {"files": "x.h5"}, "output": {"path": "r.zarr"}}
    [chunks] = {tuple(mill.plan(job, "--ranks", n)["arrays"][0]["chunks"]) for n in (1, 7, 4096)}
    assert not np.any(np.mod(chunks, (30, 35, 100)))
    assert MIB <= 4 * np.prod(chunks) <= 4 * MIB


def test_few_chunks_go_through_scratch_so_that_all_ranks_read(mill):
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", (4000, 512, 512), "f4", chunks=(8, 64, 512), compression="gzip")
    job = {
        "input": {"files": "x.h5", "select": ":, :, 7"},
        "output": {"path": "r.zarr", "chunks": [-1, -1]},
    }
    assert mill.plan(job)["passes"] == 1
    plan = mill.plan(job, "--ranks", 32)
    assert plan["passes"] == 2 and plan["usable_ranks"] >= 32


def test_a_plan_of_ten_terabytes(mill):
    job = {"input": generated(1000, 1_250_000_000), **CENTER, "output": {"path": "out/r.zarr"}}
    plan = mill.plan(job, "--ranks", 4096)
    assert plan["passes"] == 2 and plan["usable_ranks"] > 4096
    assert plan["arrays"][-1]["bytes"] == 10**13
    assert os.listdir() == ["job.yaml"]


def test_an_idle_rank_takes_over_work(mill):
    """The second half of the input has no chunks, so its rank is done at once."""
    slow = np.random.default_rng(2).integers(0, 50, (1, 50_000), dtype="i4")
    store = zarr.create_array(
        "x.zarr",
        shape=(400, 50_000),
        chunks=slow.shape,
        dtype="i4",
        zarr_format=2,
        compressors=BZ2(),
    )
    store[:1] = slow
    for row in range(1, 200):
        os.link("x.zarr/0.0", f"x.zarr/{row}.0")
    job = {
        "input": {"files": "x.zarr"},
        "statistics": {"sum": {}},
        "output": {"path": "r.zarr", "chunks": [2, -1]},
    }
    mill.run(job, "--report", "run.json", ranks=2)
    assert all(rank["read_bytes"] for rank in json.loads(Path("run.json").read_text())["ranks"])
    assert_array_equal(read("r.zarr", "data"), np.repeat([slow[0], 0 * slow[0]], 200, axis=0))
    assert read("r.zarr", "data_sum") == 200 * slow.sum()


def test_a_statistic_leaves_the_output_to_all_ranks(mill):
    statistics = {"std": {"axis": 1}, "corrcoef": {"axis": 1}}
    job = {"input": generated(400, 300_000), "statistics": statistics, "output": {"path": "r.h5"}}
    assert mill.plan(job)["usable_ranks"] >= 16


@pytest.mark.parametrize("chunks", [(50, 101, 97), (7, 303, 194), (150, 31, 97)])
def test_the_least_budget_decodes_large_chunks_once(mill, chunks):
    x = np.random.default_rng(3).random((150, 303, 194), dtype="f4")
    zarr.create_array("x.zarr", data=x, chunks=chunks)
    job = {"input": {"files": "x.zarr"}, "output": {"path": "r.zarr", "chunks": [-1, 9, 9]}}
    message = mill.run(job, "resources.memory=1MiB", status=2).stderr
    job["resources"] = {"memory": re.search(r"at least (\d+MiB)", message)[1]}
    _, _, read_bytes = measured(mill, job)
    assert_array_equal(read("r.zarr", "data"), x)
    assert read_bytes < 2.5 * x.nbytes


def test_a_small_result_does_not_lift_the_allowance_of_a_large_one(mill):
    with h5py.File("in.h5", "w") as file:
        file["small"] = np.ones((4, 50))
        file.create_dataset("big", (400, 50_000), "f8", chunks=(1, 50_000), compression="gzip")
    job = {
        "input": {"files": "in.h5", "dataset": ["big", "small"]},
        "output": {"path": "o.zarr", "chunks": [-1, 500]},
    }
    mill.run(job, "--report", "run.json", env={"SLURM_MEM_PER_NODE": "128"})
    report = json.loads(Path("run.json").read_text())
    assert report["ranks"][0]["peak_memory_bytes"] < 64 * MIB + LIBRARIES


@pytest.mark.parametrize("memory", ["220MiB", "1GiB"])
@pytest.mark.parametrize("rows", [(), (3,)])
def test_large_chunks_of_odd_lengths_give_no_tiny_tiles(mill, memory, rows):
    for name, length in ("a", 12_000_001), ("b", 13_000_003):
        with h5py.File(f"{name}.h5", "w") as file:
            shape = (*rows, length // np.prod(rows, dtype=int))
            file.create_dataset("x", shape, "f8", chunks=shape, compression="gzip")
    source = {"files": ["a.h5", "b.h5"], "combine": "concat", "axis": -1}
    job = {"input": source, "output": {"path": "o.zarr"}, "resources": {"memory": memory}}
    plan = mill.plan(job)
    assert np.prod(plan["arrays"][0]["chunks"]) > 50_000
    assert all(np.prod(each["tile"]) > 50_000 for each in plan["pass_list"])
