"""How the Python package starts, follows and stops the program."""

import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
import slabmill as sm
import xarray as xr
from rigs.trouble import rig
from support import ROOT, read
from test_cluster import slurm, write_main_job  # noqa: F401

pytestmark = pytest.mark.usefixtures("mill")


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "src/python"))


def test_any_job_runs_from_a_file_or_a_dict(monkeypatch):
    expected = write_main_job()
    Path("job.yaml").rename("-a=b.yaml")
    assert sm.run("-a=b.yaml", report="run.html")["plan"]["array_count"] == 2
    np.testing.assert_allclose(read("out.zarr", "x"), expected, atol=1e-10)
    assert "<html" in Path("run.html").read_text()
    with pytest.raises(sm.Error, match="^out.zarr: .* exists already") as caught:
        sm.run(Path("-a=b.yaml"), ranks=2)
    assert caught.value.status == 2

    monkeypatch.setenv("FACTOR", "0")
    keys = {"input": {"files": Path("rec_0.h5")}, "compute": "y = np.corrcoef(x * ${FACTOR})"}
    with pytest.warns(sm.JobWarning, match="constant row") as warnings:
        sm.run(keys | {"output": {"path": "out.zarr", "dataset": "x_std"}}, overwrite=True)
    assert warnings[0].filename == __file__ and np.isnan(read("out.zarr", "x_std")).all()


def test_failures_have_the_message_and_status_of_the_program(monkeypatch):
    np.save("x.npy", [1.0, 300.0])
    x = sm.open("x.npy")
    with pytest.raises(sm.Error, match="int8") as caught:
        x.astype("int8").compute()
    assert caught.value.status == 1

    job = sm.job("out.h5", x)
    job.run()
    assert job.verify()["command"] == "verify"
    np.save("x.npy", [1.0, 2.0])
    with pytest.raises(sm.Error, match="differ"):
        job.verify()

    monkeypatch.setenv("SLABMILL_LAUNCHER", "false")
    with pytest.raises(sm.Error, match="ended with status 1"):
        job.run(ranks=2)
    monkeypatch.setenv("SLABMILL", "absent")
    with pytest.raises(sm.Error, match="set SLABMILL"):
        sm.open("x.npy")


@pytest.mark.parametrize("ranks", [1, 2])
def test_ctrl_c_stops_the_ranks_with_their_progress_saved(ranks, capsys):
    expected = write_main_job()
    # A shell starts its background jobs with the signal ignored.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += f"import slabmill as sm; sm.run('job.yaml', ranks={ranks})"
    waiting = rig(action="await", gate="waiting", calls="write", path="/journal", at=1)
    with subprocess.Popen(
        [sys.executable, "-c", script],
        env=os.environ | waiting,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as python:
        try:
            deadline = time.monotonic() + 60
            while not Path("waiting").exists():
                assert python.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            os.killpg(python.pid, signal.SIGINT)  # as a terminal does
            said = python.communicate(timeout=60)[1]
        finally:
            python.kill()
    assert "KeyboardInterrupt: stopped with the progress saved" in said
    assert not Path("out.zarr").exists()
    sm.run("job.yaml", progress=True)
    assert "continuing the interrupted run" in capsys.readouterr().err
    np.testing.assert_allclose(read("out.zarr", "x"), expected, atol=1e-10)


def test_progress_is_a_bar_at_a_terminal_and_nothing_in_a_log(capfd):
    write_main_job()
    sm.run("job.yaml")
    assert capfd.readouterr() == ("", "")
    ours, theirs = pty.openpty()
    script = "import slabmill as sm; sm.run('job.yaml', overwrite=True)"
    subprocess.run([sys.executable, "-c", script], stderr=theirs, timeout=60, check=True)
    shown = os.read(ours, 65536)
    os.close(ours), os.close(theirs)
    assert shown.startswith(b"\r[") and b"%, " in shown and shown.endswith(b"\r\x1b[K")


def test_an_allocation_gets_srun_also_from_within_a_step(slurm):  # noqa: F811
    write_main_job()
    Path("script.py").write_text(
        "import slabmill as sm\n"
        "job = sm.job('y.zarr', sm.open('rec_0.h5') * 2, overwrite=True)\n"
        "print(job.plan(2)['ranks'], len(job.run(2)['ranks']), len(job.verify()['ranks']))\n"
    )
    Path("mpirun").write_text("#!/bin/sh\nexit 1\n")
    Path("mpirun").chmod(0o755)
    python = f"env -u SLABMILL_LAUNCHER PATH=$PWD:$PATH {sys.executable} script.py"
    allocate = "salloc --quiet --ntasks=3"
    printed = slurm(f"{allocate} {python}\n{allocate} srun --mpi=pmix --ntasks=1 {python}")
    assert printed == ["2", "2", "3", "2", "2", "1"]
    np.testing.assert_array_equal(read("y.zarr", "data"), read("rec_0.h5", "x") * 2)


def test_the_example_notebook_plots_the_anomaly_and_writes_its_job(mill, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", os.path.abspath("ipython"))
    notebook = nbformat.read(ROOT / "configs/anomaly.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("july.to_netcdf('july.nc')"))
    shown = []

    class Client(nbclient.NotebookClient):
        def process_message(self, msg, cell, cell_index):
            shown.append(msg["content"].get("data", {}))
            return super().process_message(msg, cell, cell_index)

    Client(notebook, timeout=120).execute()
    pages = "".join(data.get("text/html", "") for data in shown)
    assert "lazy DataArray" in pages and "<progress" in pages
    assert any("image/png" in data for data in shown)

    tas = xr.concat(map(xr.load_dataarray, sorted(Path("samples").iterdir())), "time").astype("f8")
    anomaly = tas.groupby("time.month") - tas.groupby("time.month").mean()
    np.testing.assert_allclose(read("out/anomaly.zarr", "anomaly"), anomaly, atol=1e-5)
    july = anomaly.sel(time="2005-07").mean("time")
    np.testing.assert_allclose(xr.load_dataarray("july.nc"), july, atol=1e-5)
    assert july.sel(lat=47.5, lon=100) > 4
    mill("verify", "out/anomaly.yaml")
