"""What is at an output's place already: other programs, permissions, old metadata, a full disk."""

import os
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
import zarr
from rigs.trouble import errors, held, leftovers, noise, rig
from support import PROGRAM, read

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")

WRITING = {"calls": "write", "path": "/staged", "at": 2}
ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"


def constant(value, path, dataset="x", shape=(4,), **output):
    generate = {"distribution": "integers", "low": value, "high": value + 1, "shape": list(shape)}
    return {"input": {"generate": generate}, "output": {"path": path, "dataset": dataset, **output}}


@pytest.mark.parametrize("kind", ["old", "new", "swmr"])
def test_a_file_that_is_open_for_writing_is_refused(mill, kind):
    if kind == "old":
        h5py.File("o.h5", "w").close()
    with h5py.File("o.h5", "a", libver=("v110", "v110") if kind == "swmr" else None) as file:
        file["early"] = [1]
        if kind == "swmr":
            file.swmr_mode = True  # which gives up the lock, and marks the file instead
        (message,) = errors(mill.run(constant(1, "o.h5"), status=2, ranks=2))
        assert "writing" in message
        file["early"][0] = 2
    assert list(read("o.h5", "early")) == [2] and not leftovers()


def test_a_file_that_is_opened_for_writing_during_the_run_is_left_alone(mill):
    h5py.File("o.h5", "w").close()
    with held(mill, constant(1, "o.h5"), 1, **WRITING) as run:
        file = h5py.File("o.h5", "a")
    with file:
        file["late"] = [7]
    assert "open for writing" in run.messages and list(read("o.h5", "late")) == [7]


def test_a_reader_holds_nobody_up(mill):
    mill.run(constant(1, "o.h5"))
    with h5py.File("o.h5") as file:
        mill.run(constant(2, "o.h5", "y"))
        assert file["x"][0] == 1
    assert read("o.h5", "y")[0] == 2


def set_acl(path, name=ACL, user=1234):
    """The user may write, and the file's own group may only read."""
    rights = 7 if Path(path).is_dir() else 6
    entries = [
        (1, rights, -1),
        (2, rights, user),
        (4, rights - 2, -1),
        (16, rights, -1),
        (32, 0, -1),
    ]
    try:
        os.setxattr(path, name, b"\2\0\0\0" + b"".join(struct.pack("<HHi", *e) for e in entries))
        os.setxattr(path, "user.origin", b"lab\0" + os.fsencode(Path(path).name))
    except OSError as error:
        pytest.skip(f"no ACLs or extended attributes here: {error}")
    if os.geteuid() == 0:
        os.chown(path, 4321, 5678)


def access(path):
    about = os.stat(path)
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return attributes | {"owner": (about.st_uid, about.st_gid), "mode": about.st_mode}


@pytest.mark.parametrize("has_acl", [True, False])
def test_a_file_keeps_its_permissions_and_extended_attributes(mill, has_acl):
    os.mkdir("out")
    mill.run(constant(1, "out/o.h5"))
    set_acl("out", DEFAULT_ACL, user=99)  # which the copy must not take on
    if has_acl:
        set_acl("out/o.h5")
    before = access("out/o.h5")
    mill.run(constant(2, "out/o.h5", "y"), ranks=2)
    assert access("out/o.h5") == before and read("out/o.h5", "y")[0] == 2


@pytest.mark.parametrize(
    "format, array, chunk, group",
    [("zarr3", "zarr.json", "c/1", "zarr.json"), ("zarr2", ".zarray", "1", ".zmetadata")],
)
def test_what_is_replaced_in_a_store_keeps_them_too(mill, format, array, chunk, group):
    mill.run(constant(1, "o.zarr", format=format, chunks=[2]))
    paths = ["o.zarr/x", f"o.zarr/x/{array}", f"o.zarr/{group}"]
    for path in paths:
        set_acl(path)
    set_acl("o.zarr/x", DEFAULT_ACL)
    before = [access(path) for path in paths]
    mill.run(constant(2, "o.zarr", chunks=[2], overwrite=True), ranks=2)
    assert [access(path) for path in paths] == before and read("o.zarr", "x")[3] == 2
    del before[1]["user.origin"]
    assert access(f"o.zarr/x/{chunk}") == before[1]


def test_a_new_array_gets_what_its_store_hands_down(mill):
    mill.run(constant(1, "o.zarr"))
    set_acl("o.zarr", DEFAULT_ACL)
    os.chmod("o.zarr", 0o2775)
    mill.run(constant(2, "o.zarr", "y"))
    os.mkdir("o.zarr/by_hand")
    Path("o.zarr/by_hand/file").touch()
    assert access("o.zarr/y") == access("o.zarr/by_hand")
    assert access("o.zarr/y/c/0") == access("o.zarr/by_hand/file")


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="needs root, setpriv")
def test_a_group_that_cannot_be_kept_passes_no_rights_to_another(mill):
    mill.run(constant(1, "o.h5"))
    os.chown("o.h5", 4321, 5678)
    os.chmod("o.h5", 0o664)
    command = ["setpriv", "--bounding-set=-chown", PROGRAM, "run", "job.yaml", "output.dataset=y"]
    said = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stderr
    assert "is now yours" in said and "leaves group 5678" in said
    assert os.stat("o.h5").st_mode & 0o777 == 0o644


@pytest.mark.parametrize("path", ["o.zarr", "o.nc"])
def test_the_refusal_to_replace_shows_both_shapes(mill, path):
    mill.run(constant(1, path, "tas", [10950, 2]))
    (message,) = errors(mill.run(constant(2, path, "tas", [365, 2]), status=2))
    assert "[10950, 2]" in message and "[365, 2]" in message and "--overwrite" in message


@pytest.mark.parametrize("fill", [np.float32("nan"), np.int16(-999)], ids=str)
@pytest.mark.parametrize(
    "output", [{"format": "zarr2"}, {"compressor": "none"}, {"shards": [8, 4]}], ids=str
)
def test_edge_chunks_are_padded_with_the_fill_value(mill, fill, output):
    values = np.arange(35).reshape(5, 7).astype(fill.dtype)
    with h5py.File("in.h5", "w") as file:
        file["x"] = values
        file["x"].attrs["_FillValue"] = fill
    output = {"path": "o.zarr", "chunks": [2, 4], **output}
    mill.run({"input": {"files": "in.h5"}, "output": output})
    array = zarr.open_array("o.zarr/x")
    array.resize((9, 9))
    np.testing.assert_array_equal(
        array[...], np.pad(values, [(0, 4), (0, 2)], constant_values=fill)
    )


def test_the_padding_of_an_hdf5_dataset_cannot_come_into_view(mill):
    mill.run(constant(1, "o.h5", shape=[5, 7], chunks=[2, 4]))
    with h5py.File("o.h5") as file:
        assert file["x"].maxshape == (5, 7)


@pytest.mark.parametrize(
    "path, output", [("o.h5", {}), ("o.nc", {"chunks": "none"}), ("o.zarr", {"compressor": "none"})]
)
def test_an_output_that_cannot_fit_is_refused_at_once(mill, path, output):
    job = constant(1, path, shape=[10**7, 10**8], **output)
    os.mkdir(f".{path}.slabmill")  # as an earlier try has left it
    (message,) = errors(mill.run(job, status=2, ranks=2))
    assert "uncompressed, and the disk has" in message
    assert "a run would be refused" in " ".join(mill.plan(job)["warnings"])


def test_outputs_that_fit_only_one_by_one_are_refused(mill):
    for n in range(4):
        zarr.create_array(f"in/{n}.zarr", shape=(shutil.disk_usage(".").free // 2,), dtype="u1")
    job = {"input": {"files": "in/*.zarr"}, "output": {"path": "out/{stem}.h5"}}
    assert "and the results before it" in mill.run(job, status=2, ranks=2).stderr


def test_a_signal_is_heeded_while_millions_of_chunks_are_placed(mill):
    job = mill.save(constant(1, "o.h5", shape=[10**6, 10**6], chunks=[1, 1000], compressor="zstd"))
    with subprocess.Popen(mill.command("run", job), env=os.environ | rig()) as run:
        try:
            while not any(path.stat().st_size > 2**20 for path in Path().glob(".*/*/staged")):
                assert run.poll() is None
                time.sleep(0.01)
            run.send_signal(signal.SIGTERM)
            assert run.wait(timeout=30) == 75
        finally:
            run.kill()


@pytest.mark.parametrize("at", [1, 2])
def test_a_run_that_was_stopped_while_it_placed_chunks_goes_on(mill, at):
    mill.run(constant(7, "o.h5", "old"))
    job = constant(1, "o.h5", shape=[3000, 100], chunks=[1, 100], compressor="zstd")
    mill.run(job, status=75, env=rig(action="TERM", calls="write", path="/staged", at=100 * at))
    mill.run(job)
    assert (read("o.h5", "x") == 1).all() and read("o.h5", "old")[0] == 7 and not leftovers()


@pytest.mark.parametrize("path", ["o.zarr", "o.nc"])
def test_a_statistic_that_outlives_its_array_is_named(mill, path):
    np.save("x.npy", noise(3, 50))
    job = {"input": {"files": "x.npy"}, "output": {"path": path, "dataset": "g/x"}}
    mill.run(job, "output.dataset=g/x_raw")
    mill.run(job | {"statistics": {"cov": {"axis": 1}, "mean": {"axis": 1}}})
    job |= {"steps": [{"scale": {"factor": 2}}], "statistics": {"mean": {"axis": 1}}}
    (warning,) = [w for w in mill.run(job, "--overwrite").stderr.splitlines() if "warning" in w]
    assert "g/x_cov is an earlier job's" in warning
    job["statistics"]["cov"] = {"axis": 1}
    assert "warning" not in mill.run(job, "--overwrite").stderr


def test_every_array_of_a_large_group_has_its_say_on_a_dimension(mill):
    arrays = {f"a{n}": ("lat", [1.0]) for n in range(300)} | {"z": ("time", [1.0, 2.0])}
    xr.Dataset(arrays).to_netcdf("o.nc", engine="netcdf4")
    job = constant(1, "o.nc", shape=[3])
    job["input"]["dims"] = ["time"]
    assert "'time' with a length of 2" in mill.run(job, status=2).stderr
