"""The command line: options, help, info, messages, progress and reports."""

import base64
import contextlib
import fcntl
import json
import os
import pty
import re
import signal
import struct
import subprocess
import termios
import time
import zlib
from html.parser import HTMLParser
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr
from support import ROOT, read

COMMANDS = ["run", "plan", "verify", "info"]
SETTINGS = [
    "input.generate={distribution: normal, shape: [6, 4000]}",
    "output.path=out.zarr",
    "output.dataset=x",
]
STATISTICS = "statistics={std: {axis: 1}, corrcoef: {axis: 1}, mean: {}}"
JOB_TEXT = json.dumps(
    {
        "input": {"generate": {"distribution": "normal", "shape": [6, 4000]}},
        "output": {"path": "out.zarr", "dataset": "x"},
    }
)
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def the_error(result):
    errors = [line for line in result.stderr.splitlines() if line.startswith("slabmill: error: ")]
    assert len(errors) == 1, result.stderr
    return errors[0]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_examples(mill, command):
    text = mill(command, "--help").stdout
    assert f"slabmill {command}" in text.split("Examples:")[1]
    assert mill("help", command).stdout == text
    assert command in mill("--help").stdout


@pytest.mark.parametrize(
    "page", ["src/cli/slabmill.1", "src/cli/slabmill.bash", "docs/command-line.md"]
)
def test_every_option_is_documented(mill, page):
    text = (ROOT / page).read_text().replace("\\-", "-")
    for command in COMMANDS:
        for option in re.findall(r"--[a-z]+", mill(command, "--help").stdout):
            assert option in text


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("ve", "verify"),
        ("run --re", "--restart --report"),
        ("plan resources.m", "resources.memory="),
    ],
)
def test_completion(words, expected):
    script = f"""source "$0"; COMP_WORDS=(slabmill {words}); COMP_CWORD={len(words.split())}
        _slabmill slabmill "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}" """
    reply = subprocess.check_output(["bash", "-c", script, ROOT / "src/cli/slabmill.bash"])
    assert reply.decode().strip() == expected


def test_version_names_the_libraries_once_under_a_launcher(mill):
    text = mill("--version", ranks=3).stdout
    assert len(re.findall(r"slabmill \d+\.\d+\.\d+", text)) == 1
    for library in ["MPI", "HDF5", "Blosc", "zstd", "libyaml"]:
        assert re.search(rf"{library} .*\d+\.\d+", text)


def test_answers_do_not_start_mpi(mill):
    np.save("a.npy", np.arange(3))
    broken = {**os.environ, "OMPI_MCA_pml": "none_such"}
    for words in [["--help"], ["--version"], ["info", "a.npy"], ["plan", *SETTINGS]]:
        assert mill(*words, env=broken).stdout


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "no command"),
        (["job.yaml"], "unknown command job.yaml"),
        (["run"], "needs a job file"),
        (["run", "a.yaml", "b.yaml"], "both a.yaml and b.yaml"),
        (["run", "a.yaml", "--report"], "--report needs a value"),
        (["verify", "a.yaml", "--restart"], "no option --restart"),
        (["run", "a.yaml", "-n", "4"], "mpirun -n 4"),
        (["run", "a.yaml", "--memory=2G"], "resources.memory="),
        (["run", "."], "a job is a small YAML file"),
        (["plan", "a.yaml", "--json=yes"], "takes no value"),
        (["plan", "a.yaml", "--ranks", "0"], "--ranks needs a number"),
        (["plan", "a.yaml", "--ranks=2x"], "--ranks needs a number"),
        (["plan", "=1"], "no key"),
        (["plan", "--", "--json"], "--json"),
        (["info"], "needs the path"),
        (["info", "absent.h5"], "absent.h5"),
    ],
)
def test_wrong_usage(mill, words, cause):
    result = mill(*words, status=2)
    assert cause in the_error(result)
    assert result.stdout == ""


@pytest.mark.parametrize("words", [["frob"], ["run", "--frob"], ["run", "frob.yaml"]])
def test_an_error_is_shown_once_by_many_ranks(mill, words):
    assert "frob" in the_error(mill(*words, ranks=3, status=2))


def test_control_characters_in_messages_are_spelt_out(mill):
    result = mill("info", "a\x1b[2J\x9b\r\nslabmill: error: b", status=2)
    assert "\\x1b[2J" in the_error(result)
    assert not CONTROL.search(result.stderr)


def test_settings_override_a_job_file_with_an_equals_sign_in_its_name(mill):
    Path("gain=2.yaml").write_text(JOB_TEXT)
    mill("run", "output.dataset=a=b", "gain=2.yaml", "output.chunks=[2, -1]")
    assert zarr.open_array("out.zarr/a=b").chunks == (2, 4000)


def test_a_key_that_the_shell_has_repeated_draws_a_warning(mill):
    np.save("b.npy", np.arange(3))
    result = mill("run", "input.files=a.npy", "input.files=b.npy", "output.path=out.h5", ranks=2)
    assert result.stderr.count("warning: input.files is set more than once") == 1
    assert read("out.h5", "data").tolist() == [0, 1, 2]


def test_overwrite_and_quiet(mill):
    first = mill("run", *SETTINGS, "--quiet", "--restart")
    assert (first.stdout, first.stderr) == ("", "")
    before = read("out.zarr", "x")
    assert "overwrite" in the_error(mill("run", *SETTINGS, "-q", status=2))
    mill("run", *SETTINGS, "input.generate.seed=1", "--overwrite")
    assert not np.array_equal(read("out.zarr", "x"), before)


def test_quiet_keeps_warnings(mill):
    np.save("flat.npy", np.ones((2, 9)))
    words = ["input.files=flat.npy", "output.path=out.zarr", "statistics={corrcoef: {axis: 1}}"]
    assert mill("run", *words, "--quiet", ranks=2).stderr.count("slabmill: warning: ") == 1


@pytest.mark.sanitize
def test_plan_for_people_and_as_json(mill):
    text = mill("plan", *SETTINGS, STATISTICS, "--ranks", "5").stdout
    for part in ["4 arrays", "out.zarr: x_std", "float64 [6, 4000]", "5 planned"]:
        assert part in text
    assert json.loads(mill("plan", *SETTINGS, "--json", "--ranks=5", ranks=2).stdout)["ranks"] == 5
    assert not os.listdir()


@pytest.mark.sanitize
def test_info_lists_hdf5_arrays_and_why_one_cannot_be_read(mill):
    with h5py.File("a=1.h5", "w") as file:
        x = file.create_dataset("g/x", data=np.ones((4, 50), "i2"), chunks=(2, 10), compression=4)
        stored = x.id.get_storage_size()
        file["plain\x1b"] = np.zeros(3)
        file["table"] = np.zeros(2, [("a", "i4"), ("b", "f8")])
    listing = json.loads(mill("info", "a=1.h5", "--json").stdout)
    assert (listing["path"], listing["format"]) == ("a=1.h5", "hdf5")
    x, plain, table = listing["arrays"]
    assert "gzip" in x.pop("compression")
    assert x == {
        "dataset": "g/x",
        "shape": [4, 50],
        "dtype": "int16",
        "dims": [None, None],
        "chunks": [2, 10],
        "shards": None,
        "stored_bytes": stored,
    }
    assert plain["chunks"] is None

    text = mill("info", "a=1.h5").stdout
    for part in ["3 arrays", "g/x", "[4, 50]", "int16", "[2, 10]", "gzip", table["unreadable"]]:
        assert part in text
    assert not CONTROL.search(text)


def test_info_shows_shards_and_dimension_names(mill):
    layout = {"chunks": (2, 2), "shards": (4, 4), "dimension_names": ["y", "x"]}
    zarr.create_array("a.zarr", shape=(8, 8), dtype="f4", **layout)[:] = 1
    (array,) = json.loads(mill("info", "a.zarr", "--json").stdout)["arrays"]
    assert (array["chunks"], array["shards"], array["dims"]) == ([2, 2], [4, 4], ["y", "x"])
    assert "(y: 8, x: 8)" in mill("info", "a.zarr").stdout


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_log_of_a_short_run_is_a_plain_summary(mill, ranks):
    command = mill.command("run", *SETTINGS, STATISTICS, ranks=ranks)
    result = subprocess.run(command, capture_output=True, env={**os.environ, "TERM": "xterm"})
    log = result.stderr.decode()
    assert (result.returncode, result.stdout) == (0, b"")
    assert not CONTROL.search(log)
    assert "slabmill: pass" not in log or float(re.search(r" in ([\d.]+) s", log)[1]) >= 1.9
    assert log.count("slabmill: wrote 4 arrays") == 1
    assert "out.zarr: x_corrcoef" in log and "time: " in log
    assert "matches" in mill("verify", *SETTINGS, STATISTICS, ranks=ranks).stderr


def test_the_main_array_leads_a_list_that_is_cut_short(mill):
    many = json.dumps({f"m{n}": {"op": "mean"} for n in range(9)})
    assert mill("plan", *SETTINGS, f"statistics={many}").stdout.splitlines()[1] == "  out.zarr: x"
    summary = mill("run", *SETTINGS, f"statistics={many}").stderr
    assert "rank\n  out.zarr: x, float64 [6, 4000]\n" in summary and "and 4 more" in summary


def test_the_log_of_a_longer_run_gets_plain_progress(mill):
    np.save("in.npy", np.ones((4, 9)))
    os.mkfifo("list.txt")
    command = mill.command("run", "input.files_from=list.txt", "output.path=out.zarr", ranks=2)
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=env) as process:
        with open("list.txt", "w") as files:
            time.sleep(2.1)
            files.write("in.npy")
        log = process.stderr.read().decode()
    assert process.returncode == 0, log
    assert re.match(r"slabmill: pass 1/1, .*: \d+%", log)
    assert not CONTROL.search(log)


def shown_on_terminal(command, columns=60, **variables):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = {**os.environ, "TERM": "xterm", **variables}
    shown = b""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=terminal, env=env) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    assert process.returncode == 0, shown
    return shown.decode()


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_terminal_gets_a_bar_that_fits_and_is_erased(mill, ranks):
    shown = shown_on_terminal(mill.command("run", *SETTINGS, ranks=ranks), columns=40)
    bars = re.findall(r"pass \d+/\d+ \[[#.]+\][^\r]*", shown)
    assert bars and all(len(bar) < 40 for bar in bars)
    assert shown.count("\x1b[A") == len(bars)


@pytest.mark.parametrize(
    "variables", [{"TERM": "dumb"}, {"SLURM_JOB_ID": "1", "ENVIRONMENT": "BATCH"}]
)
def test_no_bar_where_nobody_could_see_it(mill, variables):
    assert "\x1b" not in shown_on_terminal(mill.command("run", *SETTINGS), **variables)


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT])
def test_a_signal_before_the_first_pass_stops_the_run(mill, number):
    os.mkfifo("job.yaml")
    with subprocess.Popen(mill.command("run", "job.yaml")) as process:
        with open("job.yaml", "w") as job:  # opens when the program has come as far as reading it
            process.send_signal(number)
            job.write(JOB_TEXT)
    assert process.returncode == 75
    assert not Path("out.zarr").exists()


@pytest.mark.sanitize
def test_json_report(mill):
    mill("run", *SETTINGS, STATISTICS, "--report", "new/folder/run.json", ranks=2)
    assert os.listdir("new/folder") == ["run.json"]
    report = json.loads(Path("new/folder/run.json").read_text())
    assert report["command"] == "run"
    assert report["job"]["output"]["path"] == "out.zarr"
    assert report["plan"]["array_count"] == 4
    assert [rank["rank"] for rank in report["ranks"]] == [0, 1]
    for rank in report["ranks"]:
        assert set(rank["seconds"]) == {"scan", "read", "compute", "write", "wait", "publish"}
        assert rank["peak_memory_bytes"] > 0
    assert sum(rank["written_bytes"] for rank in report["ranks"]) > 0


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ("run.txt", ".json or .html"),
        ("./job.json", "job file"),
        ("link.json", "job file"),
        ("folder.html", "not a file"),
        ("job.json/run.html", "cannot make the folder"),
        ("in.zarr/zarr.json", "metadata"),
    ],
)
def test_a_report_that_cannot_be_written_is_refused_before_the_run(mill, report, cause):
    Path("job.json").write_text(JOB_TEXT)
    Path("link.json").symlink_to("job.json")
    Path("folder.html").mkdir()
    assert cause in the_error(mill("run", "job.json", "--report", report, status=2))
    assert sorted(os.listdir()) == ["folder.html", "job.json", "link.json"]
    assert Path("job.json").read_text() == JOB_TEXT


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def pictures(self):
        return [decode_png(attrs["href"]) for tag, attrs in self.elements if tag == "image"]


def decode_png(uri):
    """The palette indices of a PNG without filters."""
    data = base64.b64decode(uri.removeprefix("data:image/png;base64,"), validate=True)
    chunks, at = {}, 8
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 4])
        assert zlib.crc32(data[at + 4 : end]) == int.from_bytes(data[end : end + 4])
        chunks[data[at + 4 : at + 8]] = data[at + 8 : end]
        at = end + 4
    columns, rows = struct.unpack_from(">II", chunks[b"IHDR"])
    return np.frombuffer(zlib.decompress(chunks[b"IDAT"]), "u1").reshape(rows, columns + 1)[:, 1:]


@pytest.mark.sanitize
def test_html_report_is_self_contained_and_shows_the_correlations(mill):
    mill("run", *SETTINGS, STATISTICS, "--report=run.html", ranks=2)
    page = Page("run.html")
    for part in ["x_std", "x_corrcoef", "Peak memory", "budget", "Plan", "generate"]:
        assert part in page.text
    for tag, attrs in page.elements:
        assert tag not in {"script", "link", "iframe"} and "src" not in attrs
        assert attrs.get("href", "data:").startswith("data:")
    assert f"out.zarr: x_mean{read('out.zarr', 'x_mean').item():.12g}" in page.text
    (heat_map,) = [picture for picture in page.pictures() if picture.shape == (6, 6)]
    np.testing.assert_allclose(heat_map / 127 - 1, read("out.zarr", "x_corrcoef"), atol=1 / 127)


@pytest.mark.sanitize
@pytest.mark.parametrize(
    "values",
    [
        np.full((3, 4), np.nan),
        np.zeros((3, 4)),
        np.array([[-1.7e308, np.inf], [np.nan, 1.7e308]]),
        np.array([5e-324, 0, 1e-323]),
        1e9 + np.arange(5.0)[:, None] / 1e4,
        np.array(3.0),
        np.ones((1, 1, 1), bool),
        np.ones((3, 4), complex),
    ],
)
def test_html_report_draws_awkward_values(mill, values):
    np.save("in.npy", values)
    mill("run", "input.files=in.npy", "output.path=out.zarr", "--report", "run.html")
    assert not re.search(r"[\"> ML]-?(nan|inf)\b", Path("run.html").read_text())


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("shape", "plane", "remark"),
    [
        ((6, 7, 8), np.s_[0], "At position 0 of axis 0."),
        ((6, 7, 8, 3), np.s_[0, :, :, 0], "At position 0 of axis 0, axis 3."),
        ((7, 1, 3, 1), np.s_[:, 0, :, 0], "Values shown run from 0 to 20."),
    ],
)
def test_html_report_shows_a_telling_plane_of_the_array(mill, shape, plane, remark):
    x = np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape)
    np.save("in.npy", x)
    mill("run", "input.files=in.npy", "output.path=out.zarr", "--report", "run.html")
    page = Page("run.html")
    low, high = x[plane].min(), x[plane].max()
    np.testing.assert_allclose(page.pictures()[0], 254 * (x[plane] - low) / (high - low), atol=0.51)
    assert remark in page.text
    assert ("figure", {"class": "wide"}) == next(e for e in page.elements if e[0] == "figure")


@pytest.mark.sanitize
def test_names_in_an_html_report_stay_text(mill):
    name = "<script>'\" onload=x &amp;<!--"
    np.save(f"{name}.npy", np.arange(12.0).reshape(3, 4))
    job = {
        "input": {"files": f"{name}.npy", "dims": [f"{name}0", f"{name}1"]},
        "statistics": {"std": {"axis": 1}, "cov": {"axis": 1}},
        "output": {"path": f"{name}.zarr", "dataset": name},
    }
    mill.run(job, "--report", "run.html")
    page = Page("run.html")
    assert not [tag for tag, attrs in page.elements if tag == "script" or "onload" in attrs]
    for part in [f"{name}.zarr", f"{name}_std", f"{name}1", "Job"]:
        assert part in page.text
