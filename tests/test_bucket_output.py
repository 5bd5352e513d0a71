"""Zarr output to S3. boto3 downloads it, and zarr-python and xarray read the copy."""

import os
import signal
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
import xarray as xr
import zarr
from rigs.stores import KEY, SECRET, refusal
from support import read

X = np.random.default_rng(0).normal(size=(8, 12000))


def job_to(bucket, lines="y = x + 1", **output):
    np.save("x.npy", X)
    return {
        "inputs": {"x": {"files": str(Path("x.npy").resolve())}},
        "compute": lines,
        "output": {"path": f"{bucket.address}/out.zarr", "chunks": [2, 6000]} | output,
    }


def assert_tidy(bucket):
    assert not [key for key in bucket.keys() if "slabmill" in key]
    assert not bucket.s3.list_multipart_uploads(Bucket=bucket.name).get("Uploads")
    assert not [*Path().glob(".*slabmill*"), *Path().glob("s3:*")]


def stored(bucket):
    """Every array that a reader would find, through the consolidated metadata or without."""
    store = bucket.download("out.zarr")
    arrays = {}
    if Path(store, "zarr.json").exists():
        arrays = {name: array[...] for name, array in zarr.open_group(store, mode="r").arrays()}
    for metadata in Path(store).glob("*/zarr.json"):
        values = read(store, metadata.parent.name)
        assert np.array_equal(arrays.setdefault(metadata.parent.name, values), values, True)
    return arrays


@contextmanager
def held_at(mill, bucket, job, when, *args, ranks=1):
    """Runs a job until a request meets `when`, and holds that and all later ones back. A job that
    is still there at the end is killed, and they are lost."""
    reached, over = threading.Event(), threading.Event()

    def hold(request):
        if reached.is_set() or when(request):
            reached.set()
            over.wait(120)
            return refusal(500, "InternalError")

    bucket.proxy.reset(hold)
    with subprocess.Popen(mill.command("run", mill.save(job), *args, ranks=ranks)) as process:
        try:
            while not reached.wait(0.05):
                assert process.poll() is None
            bucket.proxy.reset()
            yield process
        finally:
            if process.poll() is None:
                for own in [*psutil.Process(process.pid).children(True), process]:
                    own.kill()
            over.set()


@pytest.mark.sanitize
@pytest.mark.parametrize("form", ["zarr2", "zarr3"])
def test_a_store_is_made_added_to_and_replaced(mill, bucket, form):
    coords = {"name": list("abcdefgh"), "t": np.arange(12000.0)}
    x = xr.DataArray(X, coords, name="x", attrs={"units": "m"})
    x.to_netcdf("x.nc")
    path = "a b+c=d/out.zarr"
    output = {"path": f"{bucket.address}/{path}", "format": form, "chunks": {"name": 4, "t": 6000}}
    job = {"inputs": {"x": {"files": "x.nc"}}, "compute": "y = x + 1", "output": output}
    mill.plan(job)
    assert not bucket.keys()
    mill.run(job, ranks=3)
    written = [r.path for r in bucket.seen("PUT", "/out.zarr/y/")]
    assert written[-1].endswith("zarr.json" if form == "zarr3" else ".zarray")
    assert "exists already" in mill.run(job, status=2).stderr
    mill.run(job | {"compute": "z = x.mean('t')", "output": {"path": output["path"]}})

    output["chunks"] = {"name": 8, "t": 6000}
    job["compute"] = "y = 2 * x"
    assert "differ" in mill("verify", mill.save(job), status=1).stderr
    mill.run(job, "--overwrite")
    mill("verify", "job.yaml")
    found = xr.open_zarr(bucket.download(path), consolidated=True, chunks=None)
    xr.testing.assert_allclose(found, xr.Dataset({"y": 2 * x, "z": x.mean("t")}))
    assert len(bucket.keys(f"{path}/y/")) == (3 if form == "zarr3" else 4)
    assert_tidy(bucket)


def test_each_file_becomes_an_array_at_the_root_of_its_own_store(mill, bucket):
    for i in range(3):
        np.save(f"x{i}.npy", X[i])
        bucket.upload(f"x{i}.npy")
    output = {"path": bucket.address + "/{stem}.zarr", "dataset": "/"}
    job = {"input": {"files": f"{bucket.address}/x*"}, "output": output}
    mill.run(job, ranks=2)
    mill.run(job, "output.chunks=[6000]", "input.files=" + bucket.address + "/x*y", "--overwrite")
    for i in range(3):
        assert np.array_equal(read(bucket.download(f"x{i}.zarr")), X[i])
    assert len(bucket.keys()) == 3 * 4
    assert_tidy(bucket)


def test_appending_to_another_writers_store(mill, bucket):
    x = xr.Dataset({"x": (("t", "s"), X[:, :9])}, {"t": np.arange(8.0)})
    x.isel(t=slice(3)).to_zarr("out.zarr", zarr_format=2, encoding={"x": {"chunks": (2, 9)}})
    x.isel(t=slice(3, 8)).to_netcdf("new.nc")
    bucket.upload("out.zarr")
    job = {
        "input": {"files": "new.nc", "dataset": "x"},
        "output": {"path": f"{bucket.address}/out.zarr", "append": "t"},
    }
    with held_at(mill, bucket, job, lambda r: r.path.endswith("staged/x/3.0")):
        pass
    with held_at(mill, bucket, job, lambda r: r.path.endswith("out.zarr/x/3.0")):
        pass
    assert np.array_equal(read(bucket.download("out.zarr"), "x"), X[:3, :9])
    mill.run(job)
    xr.testing.assert_equal(xr.open_zarr(bucket.download("out.zarr"), chunks=None), x)
    assert not bucket.seen("PUT", "x/0.0")
    mill.run(job, status=2)
    assert_tidy(bucket)


def test_large_shards_go_in_parts_through_faults(mill, bucket):
    job = job_to(bucket, "y = np.concatenate([x] * 24)", shards=[-1, -1], compressor="none")
    late = (200, {}, b" <Error><Code>InternalError</Code></Error>")

    def rule(request):
        if request.attempt or request.method == "GET":
            return None
        if request.method == "POST":
            return late
        return refusal(503, "SlowDown") if "partNumber" in request.path else "drop"

    bucket.proxy.reset(rule)
    mill.run(job)
    assert np.array_equal(stored(bucket)["y"], np.concatenate([X] * 24))
    assert len({r.path for r in bucket.seen("PUT", "partNumber")}) == 3
    assert_tidy(bucket)

    before = bucket.keys()
    bucket.proxy.reset(lambda r: refusal(403, "AccessDenied") if "partNumber=2" in r.path else None)
    assert "403 (AccessDenied)" in mill.run(job, "--overwrite", status=1).stderr
    assert bucket.keys() == before
    assert_tidy(bucket)


def test_a_failed_upload_on_one_rank_leaves_nothing(mill, bucket):
    bucket.proxy.reset(lambda r: refusal(403, "AccessDenied") if "y/c/3/1" in r.path else None)
    told = mill.run(job_to(bucket), ranks=2, status=1).stderr
    assert told.count("error:") == 1 and "y/c/3/1: the server answered 403" in told
    assert not bucket.keys()
    assert_tidy(bucket)


def test_the_main_job_from_bucket_to_bucket_is_killed_and_resumes(mill, bucket):
    for i, part in enumerate(np.split(X, 3, axis=1)):
        zarr.create_array(f"rec_{i}.zarr", data=part, chunks=(8, 2000))
        bucket.upload(f"rec_{i}.zarr")
    job = {
        "input": {"files": f"{bucket.address}/rec_*.zarr", "combine": "concat", "axis": 1},
        "steps": [{"subtract_reference": {"index": 2, "axis": 0}}, {"center": {"axis": 1}}],
        "statistics": {"std": {"axis": 1}, "cov": {"axis": 1}},
        "output": {"path": f"{bucket.address}/out.zarr", "dataset": "y", "chunks": [8, 500]},
    }
    with held_at(mill, bucket, job, lambda r: r.path.endswith("/y/c/0/17"), ranks=3):
        pass
    kept = len(bucket.keys("out.zarr/y/c/"))
    assert not stored(bucket)
    for path in (path for path in Path().glob(".*.slabmill/**/*") if path.is_file()):
        assert KEY.encode() not in path.read_bytes() and SECRET.encode() not in path.read_bytes()

    assert "continuing" in mill.run(job, ranks=2).stderr
    assert 24 - kept <= len(bucket.seen("PUT", "/y/c/"))
    y = X - X[2]
    y -= y.mean(axis=1, keepdims=True)
    found = stored(bucket)
    for name, values in {"y": y, "y_std": y.std(axis=1), "y_cov": np.cov(y)}.items():
        np.testing.assert_allclose(found[name], values, atol=1e-12)
    assert_tidy(bucket)


def test_a_resumed_run_uploads_only_what_is_missing(mill, bucket):
    job = job_to(bucket)
    with held_at(mill, bucket, job, lambda r: r.method == "PUT" and "y/zarr.json" in r.path):
        pass
    next(Path().glob(".*.slabmill/work-*/commit")).unlink()  # as if it had died a moment sooner
    bucket.s3.delete_object(Bucket=bucket.name, Key="out.zarr/y/c/2/1")
    mill.run(job)
    assert np.array_equal(stored(bucket)["y"], X + 1)
    assert bucket.seen("PUT", "/y/c/2/1")

    with held_at(mill, bucket, job, lambda r: r.path.endswith("staged/y/c/3/1"), "--overwrite"):
        pass
    np.save("x.npy", -X)
    assert "starts afresh" in mill.run(job, "--overwrite").stderr
    assert np.array_equal(stored(bucket)["y"], 1 - X)
    assert_tidy(bucket)


def kill_an_overwrite(mill, bucket, moments):
    old, new = job_to(bucket, "y = x", chunks=[4, 6000]), job_to(bucket, chunks=[8, 6000])
    for when in moments:
        mill.run(old, "--overwrite")
        with held_at(mill, bucket, new, when, "--overwrite"):
            pass
        y = stored(bucket).get("y") if not bucket.keys("out.zarr/y/.slabmill") else None
        assert y is None or np.array_equal(y, X) or np.array_equal(y, X + 1)
        mill.run(new, "--overwrite")
        assert np.array_equal(stored(bucket)["y"], X + 1) and len(bucket.keys("out.zarr/y/")) == 3
        assert_tidy(bucket)


def test_a_killed_overwrite_never_shows_a_mixture(mill, bucket):
    moments = [
        lambda r: r.path.endswith("staged/y/c/0/1"),
        lambda r: r.method == "DELETE" and r.path.endswith("out.zarr/y/c/1/0"),
        lambda r: r.method == "PUT" and r.path.endswith("out.zarr/y/c/0/1"),
        lambda r: r.method == "DELETE" and "staged/y/c" in r.path,
    ]
    kill_an_overwrite(mill, bucket, moments)


@pytest.mark.long
def test_an_overwrite_killed_at_each_change(mill, bucket):
    def after(count):
        return lambda _: sum(r.method != "GET" for r in bucket.proxy.requests) > count

    kill_an_overwrite(mill, bucket, map(after, range(20)))


def test_a_second_writer_is_kept_out(mill, bucket):
    job = job_to(bucket)
    with held_at(mill, bucket, job, lambda r: r.path.endswith("y/c/3/1")) as first:
        assert "another job is writing" in mill.run(job, status=2).stderr
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        assert "another job is writing" in mill.run(job, "--restart", status=2).stderr
        os.chdir("..")
        first.send_signal(signal.SIGTERM)
        assert first.wait(60) == 75
    assert not bucket.keys("out.zarr/.slabmill/lock")

    bucket.put("out.zarr/.slabmill/lock", b"0123456789abcdef 77 another-host")
    assert "from another host" in mill.run(job, status=2).stderr
    mill.run(job, "--restart")
    assert np.array_equal(stored(bucket)["y"], X + 1)
    assert_tidy(bucket)

    def take_over(request):
        if request.path.endswith("z/c/0/0"):
            bucket.put("out.zarr/.slabmill/lock", b"0123456789abcdef 77 another-host")

    bucket.proxy.reset(take_over)
    assert "has taken over" in mill.run(job | {"compute": "z = x"}, status=1).stderr
    assert list(stored(bucket)) == ["y"]


def test_what_cannot_be_written_is_refused(mill, bucket):
    mill.run(job_to(bucket))
    bucket.put("other.zarr/y/2020/notes.txt", b"mine")
    bucket.put("file.zarr", b"mine")
    before = bucket.keys()
    own = {"inputs": {"x": {"files": f"{bucket.address}/out.zarr/y"}}}
    for change, told in [
        (job_to(bucket, path=f"{bucket.address}/other.zarr"), "other objects are in the way"),
        (job_to(bucket, path=f"{bucket.address}/file.zarr"), "is no Zarr store"),
        (job_to(bucket, path=f"{bucket.address}/out.zarr/inner"), "lies in the store"),
        (job_to(bucket, path=f"{bucket.address}/out.h5"), "only Zarr"),
        (job_to(bucket, path=f"gs://{bucket.name}/out.zarr"), "only s3://"),
        (job_to(bucket, path="s3://no-such-bucket/out.zarr"), "NoSuchBucket"),
        (job_to(bucket) | own, "is an input of this job"),
    ]:
        assert told in mill.run(change, "--overwrite", status=2).stderr
    assert bucket.keys() == before
    assert_tidy(bucket)


@pytest.mark.parametrize("keys", [{"dataset": "/"}, {"format": "zarr2"}])
def test_an_image_is_described_anew_when_it_is_replaced(mill, bucket, keys):
    for levels in (2, 3):
        mill.run(job_to(bucket, multiscale={"levels": levels}, overwrite=True, **keys))
    group = zarr.open_group(bucket.download("out.zarr"), mode="r")
    group = group if "dataset" in keys else group["y"]
    (image,) = group.attrs.get("ome", group.attrs)["multiscales"]
    assert [level["path"] for level in image["datasets"]] == ["0", "1", "2"]
    np.testing.assert_allclose(group["2"][...], (X + 1).reshape(2, 4, -1, 4).mean(axis=(1, 3)))
    assert_tidy(bucket)
