"""A read that fails is an error. It is never taken for something that is absent."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from rigs.trouble import errors, logged, rig

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")
MEANS = {"compute": "m = t.mean(axis=0)", "output": {"path": "out/o.zarr"}}


def days(start, count):
    values = np.arange(count * 4.0).reshape(count, 4)
    values[1, 1] = np.nan
    coordinates = {"time": np.arange(start, start + count), "y": np.arange(4.0)}
    return xr.Dataset({"t": (("time", "y"), values)}, coordinates)


def fail_reads(mill, job, path, chosen=slice(None)):
    """Each of the chosen reads of `path` fails in a run of its own, which must write nothing."""
    Path("out").mkdir(exist_ok=True)
    before = {file: file.read_bytes() for file in Path("out").iterdir()}
    count = len(logged(mill, job, calls="read", path=path)[1])
    shutil.rmtree("out")
    Path("out").mkdir()
    for file, content in before.items():
        file.write_bytes(content)
    assert count > 5
    for at in range(1, count + 1)[chosen]:
        env = rig(action="fail", calls="read", path=path, at=at)
        result = mill.run(job, env=env, status=None)
        assert result.returncode in (1, 2), f"read {at} of {count}"
        assert "Input/output error" in errors(result)[0]
        assert {file: file.read_bytes() for file in Path("out").iterdir()} == before


@pytest.mark.parametrize("path", ["in.nc", "in.zarr"])
def test_the_labels_of_an_input(mill, path):
    days(0, 6).to_netcdf(path) if path == "in.nc" else days(0, 6).to_zarr(path, zarr_format=2)
    fail_reads(mill, MEANS | {"inputs": {"t": {"files": path, "dataset": "t"}}}, path)


def test_the_source_of_a_virtual_dataset(mill):
    layout = h5py.VirtualLayout((2, 50), "f8")
    for i in range(2):
        with h5py.File(f"source{i}.h5", "w") as file:
            file["g/x"] = np.arange(50.0) + i
        layout[i] = h5py.VirtualSource(f"source{i}.h5", "g/x", (50,))
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=-1)
    job = {"input": {"files": "in.h5"}, "output": {"path": "out/o.zarr"}}
    fail_reads(mill, job, "source1.h5", np.s_[-10:])


def test_a_file_that_is_appended_to(mill):
    Path("out").mkdir()
    days(0, 10).to_netcdf("out/o.nc", unlimited_dims=["time"])
    days(10, 6).to_netcdf("in.nc")
    output = {"path": "out/o.nc", "append": "time"}
    job = {"input": {"files": "in.nc", "dataset": "t"}, "output": output}
    fail_reads(mill, job, "out/o.nc", np.s_[::-9])


def test_a_damaged_list_of_dimensions(mill):
    days(0, 6).to_netcdf("in.nc")
    Path("in.nc").write_bytes(Path("in.nc").read_bytes().replace(b"GCOL", b"XCOL"))
    result = mill.run(MEANS | {"inputs": {"t": {"files": "in.nc", "dataset": "t"}}}, status=2)
    assert "the list of its dimensions" in result.stderr
