"""Jobs as people save them give the same result as clean ones, and bad ones are explained."""

import codecs
import os
from pathlib import Path

import numpy as np
import pytest
from support import read

X = np.arange(60.0).reshape(6, 10) ** 1.5
SOURCE = "données du jour 🌊.npy"
JOB = f"""\
input:
  files: {SOURCE}
  select: ::2, 1:1000
steps:
  - center: {{axis: 1, skipna: false}}
statistics:
  std: {{axis: 1}}
output:
  path: out.h5
  dataset: Result
  format: hdf5
resources:
  memory: 512MiB
"""
LOOSE = f"""\
---
Input:
  FILES: {SOURCE}
  Select: "::2 , 1 : 1_000"
\t
\t# the mean of each row is removed
Steps:
  - Center: &rows {{Axis: 1e0, SkipNA: Off}}
STATISTICS:
  Std: {{<<: *rows}}
output: {{path: out.h5, dataset: /Result, format: HDF5}}
resources:
  memory: 0.5 gb
...
"""
SAVED = {
    "clean": JOB.encode(),
    "loose": LOOSE.encode(),
    "utf-8 with mark": JOB.encode("utf-8-sig"),
    "utf-16-le": JOB.encode("utf-16-le"),
    "utf-16-be": JOB.encode("utf-16-be"),
    "notepad": codecs.BOM_UTF16_LE + JOB.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be with mark": codecs.BOM_UTF16_BE + JOB.encode("utf-16-be"),
    "crlf and trailing blanks": JOB.replace("\n", " \t\r\n\r\n").encode(),
    "no last line end": JOB.rstrip().encode(),
}


@pytest.fixture(autouse=True)
def source(mill):
    np.save(SOURCE, X)


def assert_result(path="out.h5", dataset="Result"):
    x = X[::2, 1:]
    np.testing.assert_allclose(read(path, dataset), x - x.mean(1, keepdims=True), atol=1e-12)
    np.testing.assert_allclose(read(path, f"{dataset}_std"), x.std(1))


@pytest.mark.parametrize("kind", SAVED)
def test_saved_job(mill, kind):
    Path("job.yaml").write_bytes(SAVED[kind])
    mill("run", "job.yaml")
    assert_result()


def test_utf16_with_pairs_of_surrogates_and_with_a_lone_one(mill):
    Path("job.yaml").write_bytes(JOB.replace("out.h5", "\U0001f30d.h5").encode("utf-16"))
    mill("run", "job.yaml")
    assert_result("\U0001f30d.h5")
    Path("job.yaml").write_bytes(f"{JOB}# \ud83c\n".encode("utf-16", "surrogatepass"))
    assert "not UTF-8 or UTF-16" in mill("plan", "job.yaml", status=2).stderr


def test_job_made_of_arguments(mill):
    mill(
        "run",
        "input.files=*.npy",
        "input.select=[0,2,4], 1:",
        "steps.0.center.axis=1",
        "statistics.std.axis=1",
        "output.path={stem}.h5",
        "output.dataset={name}",
    )
    assert_result(Path(SOURCE).with_suffix(".h5"), "data")


def test_variables_expand_once(mill):
    Path("job.yaml").write_bytes(JOB.replace("out.h5", "~/${RUN}/$$.h5").encode())
    mill("run", "job.yaml", env=os.environ | {"HOME": os.getcwd(), "RUN": "a$$b"})
    assert_result("a$$b/$.h5")


@pytest.mark.parametrize(
    ("old", "new", "line", "advice"),
    [
        ("select:", "selct:", 3, 'did you mean "select"'),
        ("format: hdf5", "threads: 2", 11, "belongs in resources"),
        ("format: hdf5", "path: other.h5", 11, "repeated (first at job.yaml:9)"),
        ("  select", "\tselect", 3, "tab"),
        ("files: ", "files:\u00a0", 2, "no-break space"),
        ("dataset: ", "dataset:\u00a0", 10, "no-break space"),
        ("input:", "```yaml\ninput:", 1, "Markdown fence"),
        (SOURCE, "*.npy", 2, "quote the value"),
        ("1:1000", ":", 3, "quote the value"),
        ("out.h5", "{stem}.h5", 9, "quote the value"),
        ("out.h5", "gs://bucket/out.zarr", 9, "only s3://"),
        (SOURCE, "[a.npy, 'ftp://host/b.zarr']", 2, "is a URL"),
        ("memory: 512MiB", "scratch: file:///tmp", 13, "is a URL"),
        ("Result", "{name}", 10, "quote the value"),
        ("Result", "../Result", 10, '".."'),
        ("out.h5", "${NO_SUCH_VARIABLE}/out.h5", 9, "NO_SUCH_VARIABLE is not set"),
        ("axis: 1, ", "", 5, 'needs the key "axis"'),
        ("512MiB", "512", 13, "add a unit"),
        ("resources:", "---\nresources:", 12, "second YAML document"),
    ],
)
def test_bad_job(mill, old, new, line, advice):
    text = JOB.replace(old, new)
    Path("job.yaml").write_bytes(text.encode())
    message = mill("run", "job.yaml", status=2).stderr
    assert f"job.yaml:{line}:" in message
    assert text.splitlines()[line - 1].strip() in message
    assert advice in message
    assert sorted(os.listdir()) == sorted([SOURCE, "job.yaml"])


def test_index_out_of_range_is_reported_once(mill):
    Path("job.yaml").write_bytes(JOB.replace("1:1000", "10").encode())
    message = mill("run", "job.yaml", ranks=3, status=2).stderr
    assert message.count("job.yaml:3: index 10 is out of range for axis 1") == 1
    assert "length 10" in message


def test_bad_argument_is_the_place(mill):
    Path("job.yaml").write_bytes(JOB.encode())
    message = mill("run", "job.yaml", "resources.thread=2", status=2).stderr
    assert 'resources.thread=2: unknown key "thread"' in message


UNREADABLE = {
    "UTF-8": "input: {files: café.h5}".encode("latin-1"),
    "job.yaml": b"# padding\n" * 200_000,
    "nested": b"input: " + b"[" * 100_000,
    "aliases": b"- &a [1]\n" + b"- &a [*a, *a, *a, *a]\n" * 25,
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_unreadable_job(mill, cause):
    Path("job.yaml").write_bytes(UNREADABLE[cause])
    assert cause in mill("plan", "job.yaml", status=2).stderr


@pytest.mark.parametrize("path", ["missing.yaml", SOURCE])
def test_not_a_job_file(mill, path):
    assert path in mill("plan", path, status=2).stderr
