"""Formats, chunks, shards, compressors and types of outputs, as other programs read them."""

import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import tensorstore
import zarr
from numpy.testing import assert_array_equal
from support import read

COMPRESSORS = [
    "none",
    "gzip",
    {"name": "zstd", "level": 3},
    {"name": "blosc", "cname": "zstd", "level": 3, "shuffle": "bit"},
    {"name": "blosc", "cname": "lz4", "level": 5, "shuffle": "byte"},
]


def field(shape, dtype="f4"):
    return np.round(np.random.default_rng(0).normal(0, 30, shape)).astype(dtype)


def copy_job(x, path, **output):
    np.save("x.npy", x)
    return {"input": {"files": "x.npy"}, "output": {"path": path, **output}}


def read_with_tensorstore(folder):
    driver = "zarr3" if Path(folder, "zarr.json").exists() else "zarr"
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": os.path.abspath(folder)}}
    return tensorstore.open(spec).result().read().result()


def refusal(mill, job, status=2, **options):
    before = set(os.listdir()) | {"job.yaml"}
    message = mill.run(job, "--quiet", status=status, **options).stderr
    assert message.count("slabmill: error:") == 1
    assert set(os.listdir()) == before
    return message


@pytest.mark.sanitize
@pytest.mark.parametrize("layout", ["zarr2", "zarr3", "sharded", "hdf5"])
def test_every_compressor_is_read_by_others(mill, layout):
    x = field((37, 50, 9))
    output = (
        {"format": "zarr3", "shards": [20, 32, -1]} if layout == "sharded" else {"format": layout}
    )
    for i, compressor in enumerate(COMPRESSORS):
        job = copy_job(x, f"r{i}", chunks=[10, 16, 4], compressor=compressor, **output)
        mill.run(job, f"resources.threads={1 + i % 3}", ranks=3 if i % 2 else 1)
        assert_array_equal(read(f"r{i}", "data"), x)
        if layout != "hdf5":
            assert_array_equal(read_with_tensorstore(f"r{i}/data"), x)
            continue
        with h5py.File(f"r{i}") as file:
            assert file["data"].chunks == (10, 16, 4)
            assert bool(file["data"].id.get_create_plist().get_nfilters()) == (i > 0)


@pytest.mark.parametrize(
    ("output", "chunks", "shards"),
    [
        ({"chunks": [-1, 7]}, (30, 7), None),
        ({"chunks": [64, 7]}, (64, 7), None),
        ({"chunks": {1: 7}}, (30, 7), None),
        ({"chunks": [4, 7], "shards": [-1, 14]}, (4, 7), (32, 14)),
        ({"chunks": [4, 7], "shards": "auto"}, (4, 7), (32, 42)),
        ({"shards": [15, 20]}, (15, 20), (15, 20)),
    ],
)
def test_ways_to_give_a_grid(mill, output, chunks, shards):
    x = field((30, 40))
    mill.run(copy_job(x, "r.zarr", dataset="/", **output))
    array = zarr.open_array("r.zarr", mode="r")
    assert (array.chunks, array.shards) == (chunks, shards)
    assert_array_equal(array[...], x)


@pytest.mark.parametrize("ranks", [1, 3])
def test_contiguous_hdf5(mill, ranks):
    x = field((1500, 1100), "f8")
    job = copy_job(x, "r.h5", chunks="none") | {"resources": {"memory": "4MiB"}}
    job["input"]["transpose"] = True
    mill.run(job, ranks=ranks)
    with h5py.File("r.h5") as file:
        assert file["data"].chunks is None
        assert_array_equal(file["data"][...], x.T)


@pytest.mark.parametrize("path", ["r.zarr", "r.h5"])
def test_a_single_value(mill, path):
    job = copy_job(field((3, 4)), path)
    job["input"]["select"] = "1, 2"
    mill.run(job, ranks=2)
    assert read(path, "data").shape == () and read(path, "data") == field((3, 4))[1, 2]


def test_a_shard_has_one_writer(mill):
    x = np.arange(1, 101)
    for i, part in enumerate(np.split(x, [7, 20])):
        np.save(f"p{i}.npy", part)
    job = {
        "input": {"files": "p*.npy", "combine": "concat", "axis": 0},
        "output": {"path": "r.zarr", "chunks": [10], "shards": [50]},
    }
    mill.run(job, ranks=3)
    assert_array_equal(read("r.zarr", "data"), x)


def test_a_shard_larger_than_the_budget_is_streamed(mill):
    x = field((64, 100_000), "f8")
    job = copy_job(x, "r.zarr", chunks=[16, 5000], shards=[-1, 50_000])
    mill.run(job, "resources.memory=8MiB", ranks=2)
    assert_array_equal(read_with_tensorstore("r.zarr/data"), x)


@pytest.mark.parametrize(("chunks", "ranks"), [(2, 5), (7, 3)])
@pytest.mark.parametrize("compressor", ["gzip", "blosc"])
def test_idle_ranks_in_compressed_hdf5(mill, chunks, ranks, compressor):
    x = field((chunks * 10, 33))
    mill.run(copy_job(x, "r.h5", chunks=[10, -1], compressor=compressor), ranks=ranks)
    assert_array_equal(read("r.h5", "data"), x)


@pytest.mark.parametrize(
    "compressor",
    ["zstd", *(pytest.param(c, marks=pytest.mark.long) for c in ("none", "gzip", "blosc"))],
)
def test_35_ranks_write_one_file(mill, compressor):
    job = {
        "input": {"generate": {"distribution": "normal", "shape": [1000, 900]}},
        "output": {"path": "many.h5", "chunks": [100, 100], "compressor": compressor},
    }
    mill.run(job, ranks=35)
    mill.run(job, "output.path=one.zarr", "output.chunks=auto")
    assert_array_equal(read("many.h5", "data"), read("one.zarr", "data"))


def test_types_round_to_even(mill):
    x = np.array([0.5, 1.5, 2.5, -0.5, -127.5, 126.5])
    mill.run(copy_job(x, "r.zarr", dtype="int8"))
    assert_array_equal(read("r.zarr", "data"), np.rint(x).astype("i1"), strict=True)


@pytest.mark.parametrize(
    ("value", "source", "dtype"),
    [
        (127.5, "f8", "int8"),
        (np.nan, "f4", "int32"),
        (-1, "i2", "uint64"),
        (2**63, "u8", "int64"),
        (1e39, "f8", "float32"),
        (65520, "f4", "float16"),
        (2, "u1", "bool"),
    ],
)
def test_a_value_that_does_not_fit_is_an_error(mill, value, source, dtype):
    x = np.zeros(1000, source)
    x[700] = value
    job = copy_job(x, "r.h5", dtype=dtype, chunks=[100])
    assert dtype in refusal(mill, job, status=1, ranks=2 if dtype == "int8" else 1)


def test_a_chunk_past_a_limit_is_refused_with_one_that_fits(mill):
    source = {"generate": {"distribution": "uniform", "shape": [16385, 16384]}}
    for path, limit in [("r.zarr", "Blosc"), ("r.h5", "HDF5")]:
        job = {"input": source, "output": {"path": path, "chunks": [-1, -1]}}
        message = refusal(mill, job)
        assert limit in message
        job["output"]["chunks"] = json.loads(message.split("such as ")[1].splitlines()[0])
        assert mill.plan(job)["arrays"][0]["chunks"] == job["output"]["chunks"]


def test_a_million_files_draw_a_warning(mill):
    source = {"generate": {"distribution": "uniform", "shape": [1000, 1000]}}
    plan = mill.plan({"input": source, "output": {"path": "r.zarr", "chunks": [1, 1]}})
    assert any("1000000 files" in w and "shards" in w for w in plan["warnings"])


@pytest.mark.parametrize(
    ("path", "output", "words"),
    [
        ("r.zarr", {"chunks": [4, 4], "shards": [6, 8]}, "no multiple of 4"),
        ("r.h5", {"shards": [4, 4]}, "shards"),
        ("r.zarr", {"chunks": "none"}, "chunks"),
        ("r.zarr", {"chunks": [4]}, "2 axes"),
        ("r.h5", {"dataset": "/"}, "root"),
        ("r.out", {}, "output.format"),
    ],
)
def test_layouts_that_cannot_be(mill, path, output, words):
    assert words in refusal(mill, copy_job(field((8, 8)), path, **output))


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("path", "dataset"),
    [("out/{stem}.zarr", "a"), ("out/{parent}.zarr", "{stem}"), ("out/all.h5", "{stem}/{name}")],
)
@pytest.mark.parametrize("count", [2, 7])
def test_a_result_for_each_file(mill, path, dataset, count):
    os.mkdir("in")
    for i in range(count):
        np.save(f"in/f{i}.npy", field((10 + 300 * i, 20)) + i)
    job = {
        "input": {"files": "in/*.npy"},
        "statistics": {"max": {}},
        "output": {"path": path, "dataset": dataset, "chunks": [100, -1]},
    }
    mill.run(job, ranks=3)
    for i in range(count):
        x, names = np.load(f"in/f{i}.npy"), {"stem": f"f{i}", "parent": "in", "name": "data"}
        assert_array_equal(read(path.format(**names), dataset.format(**names)), x)
        assert read(path.format(**names), dataset.format(**names) + "_max") == x.max()
    assert not [name for name in os.listdir("out") if name.startswith(".")]


def test_colliding_destinations_are_refused(mill):
    for folder in "ab":
        os.mkdir(folder)
        np.save(f"{folder}/x.npy", field(5))
    job = {"input": {"files": "*/x.npy"}, "output": {"path": "out/{stem}.zarr"}}
    message = refusal(mill, job, ranks=2)
    assert "a/x.npy" in message and "b/x.npy" in message


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_adding_to_the_store_that_holds_the_input(mill, version):
    x = field((6, 500))
    group = zarr.open_group("s.zarr", mode="w", zarr_format=version, attributes={"lab": "B"})
    group.create_array("sample_data/sample1", data=x, chunks=(6, 64))
    zarr.consolidate_metadata("s.zarr")
    job = {
        "input": {"files": "s.zarr", "dataset": "sample_data/sample1"},
        "steps": [{"scale": {"factor": 2}}],
        "statistics": {"max": {"axis": 1}},
        "output": {"path": "s.zarr", "dataset": "analysed_data/analysed1"},
    }
    mill.run(job, ranks=2)
    assert "--overwrite" in refusal(mill, job)
    job["steps"][0]["scale"]["factor"] = 3
    mill.run(job, "--overwrite")
    group = zarr.open_consolidated("s.zarr", mode="r")
    assert group.metadata.zarr_format == version and group.attrs["lab"] == "B"
    assert_array_equal(group["sample_data/sample1"][...], x)
    assert_array_equal(group["analysed_data/analysed1"][...], 3 * x)
    assert_array_equal(group["analysed_data/analysed1_max"][...], 3 * x.max(axis=1))


def test_threads_warn_of_a_bound_rank(mill):
    job = copy_job(field((8, 8)), "r.zarr") | {"resources": {"threads": 2}}
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert "bound to one core" in mill.run(job).stderr
    finally:
        os.sched_setaffinity(0, cores)


def test_noise_in_gzip_hdf5(mill):
    x = np.random.default_rng(3).integers(0, 256, 3_000_001, dtype="u1")
    mill.run(copy_job(x, "r.h5", chunks=[1_000_000], compressor="gzip"), ranks=2)
    assert_array_equal(read("r.h5", "data"), x)
