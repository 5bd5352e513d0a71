"""Reading from S3, Google's buckets and HTTP. boto3 uploads what the usual writers made."""

import itertools
import json
import ssl
import subprocess
import threading
import time
from pathlib import Path
from urllib.parse import quote

import h5py
import numpy as np
import pytest
import tifffile
import xarray as xr
import zarr
from rigs.stores import KEY, SECRET, Proxy, client, refusal
from support import LIBRARIES, read

X = np.random.default_rng(0).normal(size=(24, 5000))
ODD = "a b+c=d&é%41"
ANONYMOUS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}


def copy_job(files, dataset=None, **keys):
    source = {"files": files} | ({"dataset": dataset} if dataset else {}) | keys
    return {"input": source, "output": {"path": "out.h5", "dataset": "y"}}


def copied(mill, job, **options):
    mill.run(job, "--overwrite", **options)
    return read("out.h5", "y")


def failure(mill, job, status, **options):
    """The one error of a run that has left nothing."""
    Path("out.h5").unlink(missing_ok=True)
    told = mill.run(job, status=status, **options).stderr
    errors = [line for line in told.splitlines() if "error:" in line]
    assert len(errors) == 1 and KEY not in told and SECRET not in told, told
    assert not Path("out.h5").exists()
    return errors[0]


def make_zarr(bucket, name="x.zarr", values=X, chunks=(4, 2500), **options):
    zarr.create_array(name, data=values, chunks=chunks, **options)
    bucket.upload(name)
    return copy_job(f"{bucket.address}/{name}")


def every_format(folder):
    """The inputs, each with the values of X."""
    Path(folder).mkdir()
    group = zarr.open_group(f"{folder}/v3.zarr", mode="w")
    group.create_array("plain", data=X, chunks=(12, 2500))
    group.create_array("shards", data=X, chunks=(3, 1000), shards=(12, 3000))
    first = zarr.codecs.ShardingCodec(chunk_shape=(3, 1000), index_location="start")
    group.create_array("first", data=X, chunks=(24, 3000), serializer=first, compressors=None)
    zarr.create_array(f"{folder}/two", data=X, chunks=(12, 5000), zarr_format=2)
    with h5py.File(f"{folder}/x.h5", "w") as file:
        file["flat"] = X
        file.create_dataset("packed", data=X, chunks=(2, 700), compression="gzip")
    labelled = xr.Dataset({"x": (("a", "b"), X)})
    labelled.to_netcdf(f"{folder}/x.nc", encoding={"x": {"zlib": True}})
    labelled.to_netcdf(f"{folder}/classic.nc", format="NETCDF3_64BIT", unlimited_dims="a")
    np.save(f"{folder}/x.npy", X)
    X.tofile(f"{folder}/x.raw")
    tifffile.imwrite(f"{folder}/x.tif", X, compression="zlib", rowsperstrip=5)
    return {
        **{name: {"files": "v3.zarr", "dataset": name} for name in ("plain", "shards", "first")},
        **{name: {"files": "x.h5", "dataset": name} for name in ("flat", "packed")},
        "two": {"files": "two"},
        "netcdf": {"files": "x.nc", "dataset": "x"},
        "classic": {"files": "classic.nc", "dataset": "x"},
        "npy": {"files": "x.npy"},
        "raw": {"files": "x.raw", "raw": {"dtype": "float64", "shape": [24, -1]}},
        "tiff": {"files": "x.tif"},
    }


@pytest.mark.sanitize
def test_every_format_by_every_scheme(mill, bucket):
    inputs = every_format(ODD)
    bucket.upload(ODD)
    bucket.make_public()

    def check(folder, ranks=1):
        job = {
            "inputs": {n: i | {"files": f"{folder}/{i['files']}"} for n, i in inputs.items()},
            "compute": "\n".join(f"{name}_ = {name}[1:, 3:]" for name in inputs),
            "output": {"path": "out.h5", "arrays": [f"{name}_" for name in inputs]},
        }
        mill.run(job, "--overwrite", ranks=ranks)
        for name in inputs:
            assert np.array_equal(read("out.h5", f"{name}_"), X[1:, 3:]), name

    check(f"{bucket.address}/{ODD}", ranks=3)
    mill("verify", "job.yaml")
    assert all("authorization" in r.headers for r in bucket.proxy.requests)
    bucket.proxy.reset()
    check(f"gs://{bucket.name}/{ODD}")
    check(f"{bucket.url}/{quote(ODD, safe=' +=')}")
    bucket.proxy.rule = lambda request: request.headers.pop("range", None) and None
    check(f"{bucket.url}/{quote(ODD)}")
    assert not any("authorization" in r.headers for r in bucket.proxy.requests)


def test_absent_chunks_and_huge_plain_ones(mill, bucket):
    holed = X.copy()
    holed[4:8] = 7
    assert np.array_equal(copied(mill, make_zarr(bucket, values=holed, fill_value=7)), holed)
    assert len(bucket.keys("x.zarr/c/")) == 10

    wide = np.arange(3 * 400_000.0).reshape(3, -1)
    job = make_zarr(bucket, "wide.zarr", wide, wide.shape, compressors=None)
    assert np.array_equal(copied(mill, job), wide)


def test_info_and_patterns_in_pages(mill, bucket):
    Path("run 1").mkdir()
    for i in range(12):
        np.save(f"run 1/t+{i}.npy", X[i, :50])
    group = zarr.open_group("g.zarr", mode="w")
    for name in "a", "deep/b":
        group.create_array(name, data=X[:2], chunks=(1, 5000))
    zarr.consolidate_metadata("g.zarr")
    bucket.upload("run 1", "g.zarr")
    bucket.put("run 1/notes.txt", b"")
    bucket.make_public()

    def short_pages(request):
        request.path += "&max-keys=5" if "list-type" in request.path else ""

    bucket.proxy.reset(short_pages)
    job = copy_job(f"{bucket.address}/run ?/t+*.npy", combine="stack")
    assert np.array_equal(copied(mill, job, env=ANONYMOUS), X[:12, :50])
    assert len(bucket.seen("GET", "continuation-token")) == 2
    assert "no object matches" in failure(mill, copy_job(f"gs://{bucket.name}/*.h5"), 2)
    assert "HTTP has no listings" in failure(mill, copy_job(f"{bucket.url}/*.npy"), 2)

    bucket.proxy.reset()
    local = json.loads(mill("info", "g.zarr", "--json").stdout)["arrays"]
    assert json.loads(mill("info", f"{bucket.address}/g.zarr/", "--json").stdout)["arrays"] == local
    unlisted = json.loads(mill("info", f"{bucket.url}/g.zarr", "--json").stdout)["arrays"]
    assert unlisted == [array | {"stored_bytes": None} for array in local] and len(local) == 2


class Gate:
    """After some `free` requests, none is answered until `count` are waiting together."""

    def __init__(self, free, count):
        self.free, self.last = free, free + count
        self.numbers, self.opened = itertools.count(1), threading.Event()
        self.in_time = True

    def __call__(self, request):
        number = next(self.numbers)
        if number == self.last:
            self.opened.set()
        if number > self.free and not self.opened.wait(15):
            self.in_time = False
            self.opened.set()


def test_requests_overlap_within_the_budget(mill, bucket):
    x = np.random.default_rng(1).integers(0, 99, (96, 2**18), "u1")
    make_zarr(bucket, values=x, chunks=(1, 2**18), compressors=None)
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(1, 2**18))
    bucket.upload("x.h5")
    for name, memory, gate in [
        ("x.zarr", 1024, Gate(34, 24)),
        ("x.h5", 1024, Gate(8, 6)),
        ("x.zarr", 16, None),
    ]:
        bucket.proxy.reset(gate or (lambda request: None), delay=0.02)
        job = {
            "inputs": {"x": {"files": f"{bucket.address}/{name}"}},
            "compute": "y = x.sum(axis=1)",
            "output": {"path": "out.h5"},
            "resources": {"memory": f"{memory}MiB"},
        }
        report = json.loads(mill.run(job, "--overwrite", "--json").stdout.splitlines()[-1])
        assert np.array_equal(read("out.h5", "y"), x.sum(axis=1))
        assert not gate or (gate.opened.is_set() and gate.in_time)
        assert bucket.proxy.most_waiting <= (65 if memory > 16 else 9)
        assert len(bucket.seen("GET", f"/{name}")) <= 96 + 8
        assert report["report"]["ranks"][0]["peak_memory_bytes"] <= memory * 2**20 + LIBRARIES
    remote = mill.plan(job)["memory_bytes"]
    job["inputs"]["x"]["files"] = "x.zarr"
    assert remote >= mill.plan(job)["memory_bytes"] + 2 * 2**20


@pytest.mark.sanitize
def test_faults_that_pass(mill, bucket):
    job = make_zarr(bucket)
    faults = [refusal(500, "InternalError"), refusal(503, "SlowDown", retry_after=1), "cut", "drop"]
    turns = iter(faults * 99)

    def rule(request):
        if request.path.endswith("c/3/1") and not request.attempt:
            return "stall"
        return None if request.attempt else next(turns)

    bucket.proxy.reset(rule)
    assert np.array_equal(copied(mill, job, env={"SLABMILL_STALL_SECONDS": "2"}), X)


@pytest.mark.parametrize(
    ("part", "fault", "told"),
    [
        ("c/5/1", refusal(500, "InternalError"), "500 (InternalError), and trying again did not"),
        ("c/5/1", refusal(403, "AccessDenied"), "403 (AccessDenied)"),
        ("c/5/1", refusal(400, "ExpiredToken"), "renew the keys"),
        ("c/5/1", refusal(404, "NoSuchBucket"), "404 (NoSuchBucket)"),
        ("c/5/1", "cut", "cut short"),
        ("c/5/1", "stall", "sent nothing for 2 s"),
        ("c/5/1", (206, {"content-range": "bytes 1-2/9"}, b"ab"), "another range"),
        ("c/5/1", (302, {"location": "file:///x.npy"}, b""), "not http"),
        ("list-type", (200, {}, b"<html/>"), "is no listing"),
        (".zattrs", refusal(503, "SlowDown"), "503 (SlowDown)"),
    ],
)
def test_faults_that_last_are_one_error(mill, bucket, part, fault, told):
    job = make_zarr(bucket, zarr_format=2 if part == ".zattrs" else 3)
    bucket.proxy.reset(lambda request: fault if part in request.path else None)
    limits = {"AWS_MAX_ATTEMPTS": "2", "SLABMILL_STALL_SECONDS": "2" if fault == "stall" else ""}
    ranks = 2 if "500" in told else 1
    error = failure(mill, job, 2 if part == ".zattrs" else 1, env=limits, ranks=ranks)
    assert told in error and bucket.address in error


def test_objects_that_change(mill, bucket):
    with h5py.File("x.h5", "w") as file:
        file["x"] = X
    before = Path("x.h5").read_bytes()
    bucket.put("x.h5", before)

    def replace_file(request):
        if not request.headers["range"].startswith("bytes=0-"):
            bucket.put("x.h5", before[:-8] + bytes(8))

    bucket.proxy.reset(replace_file)
    assert "x.h5 changed while" in failure(mill, copy_job(f"{bucket.address}/x.h5"), 1)

    job = make_zarr(bucket)
    bucket.make_public()

    def replace_chunk(request):
        if request.path.endswith("c/5/1") and not request.attempt:
            time.sleep(1.1)  # HTTP's times have whole seconds
            bucket.put("x.zarr/c/0/0", Path("x.zarr/c/0/1").read_bytes())

    for source in job, copy_job(f"{bucket.url}/x.zarr"):
        bucket.proxy.reset(replace_chunk)
        assert "x.zarr/c/0/0 changed while" in failure(mill, source, 1)


def test_redirects_regions_and_replies_without_a_length(mill, bucket, s3_server):
    job = make_zarr(bucket)
    bucket.make_public()
    with Proxy(s3_server[0]) as other:
        bucket.proxy.reset(lambda request: (307, {"location": other.url + request.path}, b""))
        assert np.array_equal(copied(mill, job), X)
        assert other.requests and not any("authorization" in r.headers for r in other.requests)

    moved = refusal(301, "PermanentRedirect", x_amz_bucket_region="us-east-1")
    bucket.proxy.reset(lambda r: None if "/us-east-1/" in r.headers["authorization"] else moved)
    assert np.array_equal(copied(mill, job, env={"AWS_REGION": "eu-west-3"}), X)

    bucket.proxy.reset(lambda request: request.headers.pop("range") and "unmeasured")
    assert np.array_equal(copied(mill, copy_job(f"{bucket.url}/x.zarr")), X)
    bucket.proxy.reset(lambda request: (302, {"location": request.path}, b""))
    assert "without end" in failure(mill, copy_job(f"{bucket.url}/x.zarr"), 2)


def test_certificates(mill, bucket, s3_server):
    job = make_zarr(bucket)
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
    make += "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(make.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    with Proxy(s3_server[0], tls) as secure:
        untrusted = {"AWS_ENDPOINT_URL": secure.url}
        trusted = untrusted | {"AWS_CA_BUNDLE": "cert.pem"}
        assert "certificate cannot be verified" in failure(mill, job, 2, env=untrusted)
        mill.run(job | {"output": {"path": f"{bucket.address}/y.zarr"}}, env=trusted)
        assert np.array_equal(read(bucket.download("y.zarr"), "data"), X)
        secure.reset(lambda request: (307, {"location": bucket.proxy.url + request.path}, b""))
        assert "not https" in failure(mill, job, 2, env=trusted)


def test_keys_come_from_variables_and_profiles(mill, bucket, s3_server):
    job = make_zarr(bucket)
    role = {"RoleArn": "arn:made:up:role:for:tests", "RoleSessionName": "test"}
    lent = client(s3_server[0], "sts").assume_role(**role)["Credentials"]
    keys = "[lab]\naws_access_key_id = {AccessKeyId}\naws_secret_access_key={SecretAccessKey}\r\n"
    keys += "# renewed daily\naws_session_token = {SessionToken}\n"
    Path("keys").write_text(keys.format(**lent | {"SessionToken": "old"}))
    Path("config").write_text("[profile lab]\nregion = us-east-1\n[profile role]\nrole_arn = a\n")
    files = ANONYMOUS | {"AWS_SHARED_CREDENTIALS_FILE": "keys", "AWS_CONFIG_FILE": "config"}

    def renew(request):
        if request.headers.get("x-amz-security-token") == "old":
            Path("renewed").write_text(keys.format(**lent))
            Path("renewed").replace("keys")
            return refusal(400, "ExpiredToken")

    bucket.proxy.reset(renew)
    profile = files | {"AWS_PROFILE": "lab"}
    mill.run(job, "--report", "report.html", env=profile)
    assert np.array_equal(read("out.h5", "y"), X)
    for path in "out.h5", "report.html":
        assert not any(str(v).encode() in Path(path).read_bytes() for v in lent.values())

    for env, told in [
        (ANONYMOUS, "no keys were found"),
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "(SignatureDoesNotMatch); check the keys"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, "only one of"),
        (files | {"AWS_PROFILE": "role"}, "by role_arn"),
        (files | {"AWS_PROFILE": "none"}, "has the profile 'none'"),
    ]:
        assert told in failure(mill, job, 2, env=env)
    for address in [
        f"http://me:{SECRET[:7]}@127.0.0.1:1/x",
        f"{bucket.url}/x?X-Amz-Signature={KEY}",
        f"{bucket.url}/x?sig={SECRET[:7]}&sv=1",
    ]:
        error = failure(mill, copy_job(address), 2)
        assert "a password or a signature" in error and SECRET[:7] not in error
    refused = failure(mill, copy_job(f"{bucket.url}/x.h5"), 2)
    assert "x.h5: the server answered 403" in refused
    assert "no such object" in failure(mill, copy_job(f"{bucket.address}/none.h5"), 2)


def test_an_object_cannot_lead_to_other_files(mill, bucket):
    with h5py.File("near.h5", "w") as file:
        file["x"] = X
    X.tofile("near.raw")
    with h5py.File("x.h5", "w") as file:
        file["link"] = h5py.ExternalLink(str(Path("near.h5").resolve()), "x")
        file.create_dataset("outside", X.shape, "f8", external=[("near.raw", 0, X.nbytes)])
        layout = h5py.VirtualLayout(X.shape, "f8")
        layout[:] = h5py.VirtualSource("near.h5", "x", X.shape)
        file.create_virtual_dataset("virtual", layout)
    bucket.upload("x.h5")
    for name in "link", "outside", "virtual":
        assert "follows no reference" in failure(mill, copy_job(f"{bucket.address}/x.h5", name), 2)
