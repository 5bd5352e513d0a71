"""`verify` passes what `run` wrote, and names what has changed since."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
import zarr
from rigs.trouble import JOBS, Trial, contents, errors, leftovers, noise, rig

CENTER = [{"center": {"axis": 1}}]


def made(mill, path, steps=(), x=None, **output):
    np.save("x.npy", noise(8, 40) if x is None else x)
    job = {
        "input": {"files": "x.npy"},
        "statistics": {"std": {"axis": 1}},
        "output": {"path": path, "dataset": "x", "chunks": [2, 10], **output},
    } | ({"steps": steps} if steps else {})
    mill.run(job, env=rig())


def complaint(mill, *args, ranks=1):
    result = mill("verify", "job.yaml", *args, ranks=ranks, status=1)
    assert len(errors(result)) == 1
    return result.stderr


def change(path, name, where, how):
    if path.endswith(".zarr"):
        array = zarr.open_array(path, path=name, mode="r+")
        array[where] = how(array[where])
    else:
        with h5py.File(path, "r+") as file:
            file[name][where] = how(file[name][where])


@pytest.mark.sanitize
@pytest.mark.parametrize("name", ["shards", "compressed", "file_per_file", "rechunk", "matrix"])
def test_a_right_output_passes_and_is_left_as_it_is(mill, name):
    trial = Trial(mill, name)
    trial.run()
    mill("verify", "job.yaml", ranks=2)
    trial.assert_done()


@pytest.mark.long
@pytest.mark.parametrize("name", JOBS)
def test_a_right_output_passes_with_another_budget(mill, name):
    trial = Trial(mill, name)
    trial.run()
    mill("verify", "job.yaml", "resources.memory=1GiB")
    trial.assert_done()


@pytest.mark.parametrize("path", ["o.zarr", "o.h5"])
def test_moved_data_must_be_equal_to_the_bit(mill, path):
    made(mill, path)
    change(path, "x", (5, 33), lambda value: np.nextafter(value, 9))
    text = complaint(mill, ranks=2)
    assert "in 1 place:" in text and "chunk [2, 3] differs at [5, 33]" in text


@pytest.mark.parametrize("name, where", [("x", (5, 33)), ("x_std", (5,))])
def test_computed_data_has_a_tolerance(mill, name, where):
    made(mill, "o.h5", CENTER)
    change("o.h5", name, where, lambda value: value + 1e-12)
    mill("verify", "job.yaml")
    change("o.h5", name, where, lambda value: value + 1e-8)
    assert f"differs at {list(where)}" in complaint(mill)
    change("o.h5", name, where, lambda value: np.nan)
    assert "with nan in place of" in complaint(mill)


def test_nan_and_infinity_match_only_themselves(mill):
    x = noise(8, 40)
    x[0, :2] = np.nan, np.inf
    made(mill, "o.h5", [{"scale": {"factor": 2}}], x)
    mill("verify", "job.yaml")
    change("o.h5", "x", (0, 1), lambda value: -value)
    assert "differs at [0, 1]" in complaint(mill)


@pytest.mark.parametrize("format, key", [("zarr3", "c/1/2"), ("zarr2", "1.2")])
def test_a_missing_chunk_is_named_even_if_it_held_zeros(mill, format, key):
    made(mill, "o.zarr", x=np.zeros((8, 40)), format=format)
    os.remove(f"o.zarr/x/{key}")
    assert "chunk [1, 2] is missing" in complaint(mill)


def test_a_missing_shard(mill):
    made(mill, "o.zarr", shards=[4, 10])
    os.remove("o.zarr/x/c/1/3")
    text = complaint(mill)
    assert "chunk [2, 3] is missing" in text and "chunk [3, 3] is missing" in text


@pytest.mark.sanitize
def test_damaged_chunks_are_named_and_the_rest_are_still_compared(mill):
    made(mill, "o.zarr")
    os.truncate("o.zarr/x/c/0/1", 20)
    Path("o.zarr/x/c/1/1").write_bytes(b"")
    change("o.zarr", "x", (7, 39), lambda value: 0)
    text = complaint(mill)
    assert "in 3 places" in text and "chunk [3, 3] differs" in text
    assert "chunk [0, 1] cannot be read" in text and "chunk [1, 1] cannot be read" in text


def test_a_damaged_hdf5_chunk(mill):
    made(mill, "o.h5", compressor="gzip")
    with h5py.File("o.h5", "r+") as file:
        file["x"].id.write_direct_chunk((2, 30), b"not deflate")
    assert "chunk [1, 3] cannot be read" in complaint(mill)


def test_only_the_first_of_many_differences_are_listed(mill):
    made(mill, "o.zarr", chunks=[1, 5])
    change("o.zarr", "x", ..., lambda values: values + 1)
    text = complaint(mill, ranks=2)
    assert "in 64 places" in text and "chunk [0, 0]" in text and "and 44 more" in text


def test_a_differing_block_of_a_matrix(mill):
    Trial(mill, "matrix").run()
    change("out/o.zarr", "g/x_cov", (3, 590), lambda value: value + 1)
    before = contents()
    assert "differs at [3, 590]" in complaint(mill)
    assert contents() == before and not leftovers()


def test_a_differing_coordinate(mill):
    xr.Dataset({"x": ("t", [1.0, 2.0])}, {"t": [0, 1]}).to_netcdf("x.nc", engine="h5netcdf")
    mill.run({"input": {"files": "x.nc"}, "output": {"path": "o.zarr"}})
    mill("verify", "job.yaml")
    change("o.zarr", "t", 1, lambda value: 5)
    assert "t has" in complaint(mill).replace("'", "")


def test_another_shape_or_type(mill):
    made(mill, "o.zarr")
    assert "the job gives float64 [8, 20]" in complaint(mill, "input.select=':, :20'")
    assert "the job gives float32 [8, 40]" in complaint(mill, "output.dtype=f4")


def test_a_missing_statistic_or_output(mill):
    made(mill, "o.zarr")
    shutil.rmtree("o.zarr/x_std")
    assert "is missing" in complaint(mill) and "x_std" in complaint(mill)
    shutil.rmtree("o.zarr")
    assert "o.zarr is missing" in complaint(mill)
    assert sorted(os.listdir()) == ["job.yaml", "x.npy"]


def test_a_file_that_is_cut_short(mill):
    made(mill, "o.h5")
    os.truncate("o.h5", os.path.getsize("o.h5") // 2)
    assert "o.h5" in complaint(mill)


@pytest.mark.parametrize("path", ["o.zarr", "{stem}.zarr"])
def test_a_stop_during_the_scan_is_worded_for_the_command(mill, path):
    for name in "abc":
        np.save(f"{name}.npy", np.ones(4))
    job = {"input": {"files": "?.npy"}, "output": {"path": path}}
    job["input"] |= {"combine": "stack"} if path == "o.zarr" else {}
    stop = rig(action="USR1", calls="read", path="a.npy", at=1)
    assert "progress saved" in mill.run(job, status=75, env=stop).stderr
    mill.run(job)
    assert "stopped before the end" in mill("verify", "job.yaml", status=75, env=stop).stderr


def test_a_stopped_verify_leaves_no_scratch(mill):
    trial = Trial(mill, "rechunk")
    trial.run()
    stop = rig(action="USR1", calls="read", path="/values-", at=1)
    assert "stopped before the end" in mill("verify", "job.yaml", status=75, env=stop).stderr
    trial.assert_done()
