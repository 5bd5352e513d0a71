"""Finding a job's files and arrays, refusing bad ones, and reading no more than is needed."""

import json
import os
import resource
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr
from support import LIBRARIES, read

MATRIX = np.array([[1, 2, 3], [4, 5, 6]], "i4")


def write(path, chunks=None, **arrays):
    """Writes arrays in the format that the path's ending names."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if path.endswith(".npy"):
        np.save(path, *arrays.values())
    elif path.endswith(".zarr"):
        group = zarr.open_group(path, zarr_format=2 if path.endswith("v2.zarr") else 3)
        for name, values in arrays.items():
            options = {"chunks": chunks or "auto", "compressors": None}
            group.create_array(name, data=np.asarray(values), **options)
    else:
        with h5py.File(path, "w") as file:
            for name, values in arrays.items():
                file.create_dataset(name, data=values, chunks=chunks)
    return path


def job(output=None, steps=None, **source):
    sections = {"input": source, "output": {"path": "out.h5"} | (output or {})}
    return sections | ({"steps": steps} if steps else {})


def result(name="x"):
    return read("out.h5", name).tolist()


def refusal(mill, ranks=1, **source):
    message = mill.run(job(**source), status=2, ranks=ranks).stderr
    assert not Path("out.h5").exists()
    return message


def bytes_read(mill, work, ranks=1):
    mill.run(work, "--report", "report.json", ranks=ranks)
    return sum(rank["read_bytes"] for rank in json.loads(Path("report.json").read_text())["ranks"])


@pytest.mark.parametrize("ranks", [1, 3])
def test_natural_order(mill, ranks):
    for number in np.random.default_rng(0).permutation(12) + 1:
        write(f"t{number}.h5", x=[number])
    mill.run(job(files="t*.h5", combine="concat", axis=0), ranks=ranks)
    assert result() == list(range(1, 13))


def test_lists_keep_their_order(mill):
    for number in 1, 2, 10:
        write(f"run{number}/a.h5", x=number)
    mill.run(job(files=["run10/a.h5", "run*/a.h5", "run2/a.h5"], combine="stack"))
    assert result() == [10, 1, 2, 10, 2]


def test_files_from(mill):
    for number, name in enumerate(["a b.h5", "[c].h5", "é.h5"]):
        write(name, x=number)
    Path("list.txt").write_bytes("\ufeffé.h5\r\n\r\n  a b.h5 \r\n[c].h5".encode())
    mill.run(job(files_from="list.txt", combine="stack"), ranks=3)
    assert result() == [2, 0, 1]


@pytest.mark.parametrize(
    "source, words",
    [
        ({"files": ["a.h5", "z*.h5"], "combine": "stack"}, "no file matches 'z*.h5'"),
        ({"files": "z.h5"}, "z.h5"),
        ({"files": "?.h5"}, "combine"),
        ({"files_from": "z.txt"}, "z.txt"),
        ({"files_from": "a.h5"}, "not text"),
        ({"files": "a.h5"}, "u1, u2"),
        ({"files": "a.h5", "dataset": "u*"}, "matches 2: u1, u2"),
        ({"files": "a.h5", "dataset": "v*"}, "matches 0"),
        ({"files": "?.h5", "dataset": "u1", "combine": "stack"}, "b.h5: u1: its shape is [3, 2]"),
        ({"files": "a.h5", "dataset": ["u1", "u2"], "stack_datasets": True}, "u2"),
    ],
)
def test_inputs_that_are_not_clear(mill, source, words):
    write("a.h5", u1=MATRIX, u2=MATRIX.T)
    write("b.h5", u1=MATRIX.T)
    assert words in refusal(mill, **source)


@pytest.mark.parametrize("ending", [".h5", ".zarr"])
def test_pattern_never_includes_the_output(mill, ending):
    write(f"a{ending}", x=[1])
    write(f"b{ending}", x=[2])
    output = {"path": f"./all{ending}", "overwrite": True}
    for _ in range(2):
        mill.run(job(output, files=f"*{ending}", combine="concat", axis=0))
        assert read(f"all{ending}", "x").tolist() == [1, 2]


@pytest.mark.parametrize("dataset", [{}, {"dataset": "x"}, {"dataset": "x*"}])
@pytest.mark.parametrize(
    "path, combine, written",
    [("{stem}_{name}.h5", {}, ["a_x.h5", "b_x.h5"]), ("{name}.h5", {"combine": "stack"}, ["x.h5"])],
)
def test_pattern_never_includes_outputs_with_fields(mill, dataset, path, combine, written):
    write("a.h5", x=[1])
    write("b.h5", x=[2])
    for _ in range(2):
        mill.run(job({"path": path, "overwrite": True}, files="*.h5", **dataset, **combine))
    assert sorted(map(str, Path().glob("*.h5"))) == sorted(["a.h5", "b.h5", *written])
    assert read(written[0], "x").size == (2 if combine else 1)


def test_pattern_inside_the_output_store(mill):
    write("s.zarr", x1=[1], x2=[2])
    output = {"path": "s.zarr", "dataset": "x_all", "overwrite": True}
    for _ in range(2):
        mill.run(job(output, files="s.zarr/x*", combine="concat", axis=0))
        assert read("s.zarr", "x_all").tolist() == [1, 2]


def test_star_in_a_dataset(mill):
    write("a.h5", **{"step_1/u": [1], "step_1/v": [0]})
    write("b.zarr", **{"step_20/u": [2], "other/u": [0]})
    mill.run(job(files=["a.h5", "b.zarr"], dataset="step_*/u", combine="concat", axis=0))
    assert result("u") == [1, 2]


@pytest.mark.parametrize("ranks", [1, 3])
def test_lists_of_datasets(mill, ranks):
    for i, path in enumerate(["a.h5", "b.zarr"]):
        write(path, **{"g/u": MATRIX + i, "v": MATRIX[0] * 0.5 + i})
    mill.run(job(files="[ab].*", dataset=["g/u", "v"], combine="concat", axis=-1), ranks=ranks)
    assert result("u") == np.hstack([MATRIX, MATRIX + 1]).tolist()
    assert result("v") == [0.5, 1, 1.5, 1.5, 2, 2.5]


@pytest.mark.sanitize
@pytest.mark.parametrize("combine", ["stack", "concat"])
@pytest.mark.parametrize("axis", [0, 2])
def test_stacked_datasets(mill, combine, axis):
    values = np.arange(2 * 3 * 8 * 5 * 4.0).reshape(2, 3, 8, 5, 4)
    for i, (u, v, w) in enumerate(values):
        write(f"{i}.h5", u=u, v=v.astype("i2"), w=w)
    source = {"dataset": list("wuv"), "select": "::4, 2, 1:", "transpose": True}
    mill.run(job(files="?.h5", stack_datasets=True, combine=combine, axis=axis, **source), ranks=3)
    parts = [np.stack([file[d][::4, 2, 1:].T for d in (2, 0, 1)]) for file in values]
    join = np.stack if combine == "stack" else np.concatenate
    assert result("data") == join(parts, axis).tolist()


@pytest.mark.parametrize(
    "types", ["i1 u1 ? i1", ">i2 f2 u1 i1", "u8 i8 u1 u1", "f4 >i4 f2 ?", "c8 >f8 i2 u1"]
)
def test_mixed_formats_and_types(mill, types):
    parts = [(MATRIX[: 1 + i % 2] + i).astype(code) for i, code in enumerate(types.split())]
    files = [write(path, x=x) for path, x in zip(["a.npy", "b.h5", "v2.zarr", "d.zarr"], parts)]
    mill.run(job(files=files, dataset="x", combine="concat", axis=0))
    np.testing.assert_array_equal(read("out.h5", "x"), np.concatenate(parts), strict=True)


def test_file_with_nothing_along_the_concat_axis(mill):
    files = [write(f"{i}.h5", x=MATRIX[:rows]) for i, rows in enumerate([0, 2, 0, 1, 0])]
    mill.run(job(files=files, combine="concat", axis=0))
    assert result() == [[1, 2, 3], [4, 5, 6], [1, 2, 3]]


def test_layouts_of_other_writers(mill):
    zarr.open_group("f.zarr", zarr_format=2).create_array("x", data=MATRIX, order="F")
    files = [
        "f.zarr",
        write("f.npy", x=np.asfortranarray(MATRIX)),
        write("big.npy", x=MATRIX.astype(">i4")),
        write("big.h5", x=MATRIX.astype(">i4")),
        write("big_v2.zarr", x=MATRIX.astype(">i4")),
    ]
    mill.run(job(files=files, dataset="x", combine="stack"))
    assert result() == [MATRIX.tolist()] * len(files)


def test_format_is_found_from_the_content(mill):
    os.rename(write("a.h5", x=MATRIX), "a.npy")
    os.rename(write("b.zarr", x=MATRIX), "b.nc")
    mill.run(job(files=["a.npy", "b.nc"], combine="stack"))
    assert result() == [MATRIX.tolist()] * 2


@pytest.mark.parametrize(
    "path, part, status",
    [
        ("in.h5", "", 2),
        ("in.npy", "", 2),
        ("v2.zarr", "x/.zarray", 2),
        ("v2.zarr", "x/0.0", 1),
        ("in.zarr", "x/zarr.json", 2),
        ("in.zarr", "x/c/0/0", 1),
    ],
)
def test_file_cut_in_half(mill, path, part, status):
    cut = Path(write(path, x=np.ones((50, 50))), part)
    os.truncate(cut, cut.stat().st_size // 2)
    before = set(os.listdir())
    assert path in mill.run(job(files=path, dataset="x"), status=status, ranks=2).stderr
    assert set(os.listdir()) == before | {"job.yaml"}


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("first", ["good", "bad"])
def test_all_bad_files_at_once(mill, ranks, first):
    files = [write(f"good{i}.h5", x=MATRIX) for i in range(6)]
    files[1:4] = write("other.h5", y=MATRIX), "absent.h5", write("cut.h5", x=np.ones(9999))
    os.truncate("cut.h5", 5000)
    files = files[first == "bad" :]
    message = refusal(mill, ranks, files=files, dataset="x", combine="stack")
    for words in "other.h5 has no array 'x'", "absent.h5", "cut short", f"3 of {len(files)}":
        assert message.count(words) == 1
    assert "good" not in message


def test_many_bad_files_are_counted(mill):
    write("0.h5", x=MATRIX)
    for i in range(1, 31):
        Path(f"{i}.h5").touch()
    message = refusal(mill, 3, files="*.h5", combine="stack")
    assert message.count("is empty") == 1 and "the same for 29 more files, up to 30.h5" in message


def test_store_without_chunks_draws_a_warning(mill):
    write("in.zarr", x=MATRIX)
    shutil.rmtree("in.zarr/x/c")
    messages = mill.run(job(files="in.zarr")).stderr
    assert "warning" in messages and "in.zarr" in messages


@pytest.mark.parametrize("errno", [37, 38, 524])
def test_file_system_without_locks(mill, errno):
    Path("flock.c").write_text(
        f"#include <errno.h>\nint flock(int fd, int how) {{ errno = {errno}; return -1; }}\n"
    )
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "flock.so", "flock.c"], check=True)
    write("other.h5", (1, 2), x=MATRIX)
    layout = h5py.VirtualLayout(MATRIX.shape, MATRIX.dtype)
    layout[:] = h5py.VirtualSource("other.h5", "x", MATRIX.shape)
    with h5py.File(write("in.h5", (1, 2), own=MATRIX), "a") as file:
        file["linked"] = h5py.ExternalLink("other.h5", "x")
        file.create_virtual_dataset("virtual", layout)
    work = job(files="in.h5", dataset=["own", "linked", "virtual"], stack_datasets=True)
    mill.run(work, env={"LD_PRELOAD": os.path.abspath("flock.so")}, ranks=2)
    assert result("data") == [MATRIX.tolist()] * 3


@pytest.mark.parametrize("path", ["in.h5", "v2.zarr", "in.zarr"])
@pytest.mark.parametrize("ranks", [1, 3])
def test_chunks_that_a_selection_misses_are_not_read(mill, path, ranks):
    values = np.arange(400 * 400.0).reshape(400, 400)
    write(path, (50, 50), x=values)
    count = bytes_read(mill, job(files=path, select="::100, [399, 3, 7]"), ranks)
    assert result() == values[::100, [399, 3, 7]].tolist()
    assert 0 < count <= 4 * 2 * 50 * 50 * 8


def test_files_that_a_selection_misses_are_not_read(mill):
    for i in range(6):
        write(f"{i}.zarr", x=np.full(1000, i + 1.0))
        if i % 4:
            os.truncate(f"{i}.zarr/x/c/0", 1)
    count = bytes_read(mill, job(steps=[{"select": "::4"}], files="?.zarr", combine="stack"))
    assert result() == [[1] * 1000, [5] * 1000] and count == 2 * 8000


@pytest.mark.parametrize("path", ["in.h5", "in.npy"])
@pytest.mark.parametrize("select, index", [(":, 17", np.s_[:, 17]), ("::4, 3", np.s_[::4, 3])])
def test_plane_of_long_rows_reads_little_more_than_itself(mill, path, select, index):
    values = np.arange(64 * 32 * 1024.0).reshape(64, 32, 1024)
    count = bytes_read(mill, job({"dataset": "x"}, files=write(path, x=values), select=select))
    np.testing.assert_array_equal(read("out.h5", "x"), values[index])
    assert values[index].nbytes <= count <= 3 * values[index].nbytes


@pytest.mark.parametrize("count", [300, pytest.param(100_000, marks=pytest.mark.long)])
def test_more_files_than_descriptors(mill, count):
    # Links to a few files spare the disk, on which removing so many can take minutes.
    numbers = np.arange(count) % 101
    seeds = [write(f"{number}.h5", x=np.full(4, number)) for number in range(101)]
    os.mkdir("in")
    for i, number in enumerate(numbers):
        os.link(seeds[number], f"in/{i}.h5")
    work = job(files="in/*.h5", dataset="x", combine="stack") | {"resources": {"memory": "64MiB"}}
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
    try:
        mill.run(work, "--report", "report.json", ranks=2)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        shutil.rmtree("in")
    np.testing.assert_array_equal(read("out.h5", "x"), numbers.repeat(4).reshape(-1, 4))
    for rank in json.loads(Path("report.json").read_text())["ranks"]:
        assert rank["peak_memory_bytes"] < (64 << 20) + LIBRARIES
