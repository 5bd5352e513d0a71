"""The `bucket` fixture: a new bucket in MinIO, which the program reaches through a proxy."""

import itertools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from rigs import stores

numbers = itertools.count()


class Bucket:
    def __init__(self, s3, proxy):
        self.s3, self.proxy, self.name = s3, proxy, f"bucket-{next(numbers)}"
        self.address = f"s3://{self.name}"
        self.url = f"{proxy.url}/{self.name}"
        s3.create_bucket(Bucket=self.name)

    def make_public(self, listed=True):
        resources = [f"arn:aws:s3:::{self.name}", f"arn:aws:s3:::{self.name}/*"]
        actions = ["s3:GetObject", "s3:ListBucket"][: 1 + listed]
        rule = {"Effect": "Allow", "Principal": "*", "Action": actions, "Resource": resources}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        self.s3.put_bucket_policy(Bucket=self.name, Policy=policy)

    def put(self, key, content):
        self.s3.put_object(Bucket=self.name, Key=key, Body=content)

    def upload(self, *paths):
        """Files or folders, under their own names."""
        files = [f for path in map(Path, paths) for f in [path, *path.rglob("*")] if f.is_file()]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda file: self.put(str(file), file.read_bytes()), files))

    def keys(self, prefix=""):
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix)
        return [item["Key"] for page in pages for item in page.get("Contents", [])]

    def download(self, store):
        """Gives a folder that holds a copy of the store."""
        shutil.rmtree("downloaded", ignore_errors=True)
        for key in self.keys(store + "/"):
            path = Path("downloaded", key)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.s3.get_object(Bucket=self.name, Key=key)["Body"].read())
        return f"downloaded/{store}"

    def seen(self, method, part):
        return [r for r in self.proxy.requests if r.method == method and part in r.path]


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    if not stores.MINIO:
        pytest.skip("MinIO is not installed; tests/run installs it")
    with stores.minio(tmp_path_factory.mktemp("minio")) as port:
        yield port, stores.client(port)


@pytest.fixture
def bucket(s3_server, mill, monkeypatch):
    port, s3 = s3_server
    with stores.Proxy(port) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", proxy.url)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", stores.KEY)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", stores.SECRET)
        yield Bucket(s3, proxy)
