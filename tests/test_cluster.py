"""The Slurm scripts against a real Slurm, and a run across two hosts."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from rigs.trouble import require_namespaces, rig
from support import PROGRAM, ROOT, read

LAUNCHERS = ["srun", "mpirun"]
SUBMIT = "sbatch --parsable --ntasks=2 --mem-per-cpu=500M"


def logs():
    return "".join(path.read_text() for path in sorted(Path().glob("*.log")))


def in_rig(script, *command, env=None):
    result = subprocess.run(
        [ROOT / "tests/rigs" / script, *command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=env,
    )
    assert result.returncode == 0, result.stdout + result.stderr + logs()
    return result


@pytest.fixture
def slurm(mill):
    """Runs bash lines beside a Slurm of their own, and gives the words that they print."""
    require_namespaces("ip", "slurmctld", "slurmd", "munged", "sbatch")

    def run(script, launcher="srun"):
        env = {
            **os.environ,
            "SLABMILL": str(PROGRAM),
            "SLABMILL_LAUNCHER": launcher,
            "JOBS": str(ROOT / "jobs"),
        }
        return in_rig("slurm.sh", "bash", "-ec", script, env=env).stdout.split()

    return run


def write_main_job(path="out.zarr", dataset="x"):
    """Writes inputs and job.yaml, and gives the array that the job should make."""
    parts = np.random.default_rng(0).integers(-999, 999, (3, 8, 20_000), dtype="i2")
    for number, part in enumerate(parts):
        with h5py.File(f"rec_{number}.h5", "w") as file:
            file["x"] = part
    job = {
        "input": {"files": "rec_*.h5", "dataset": "x", "combine": "concat", "axis": 1},
        "steps": [{"subtract_reference": {"index": 2, "axis": 0}}, {"center": {"axis": 1}}],
        "statistics": {"std": {"axis": 1}},
        "output": {"path": path, "dataset": dataset, "chunks": [8, 5000]},
    }
    Path("job.yaml").write_text(json.dumps(job))
    x = np.concatenate(parts, axis=1).astype("f8")
    x -= x[2].copy()
    return x - x.mean(axis=1, keepdims=True)


def hosts_of_ranks():
    return [rank["host"] for rank in json.loads(Path("run.json").read_text())["ranks"]]


def launchers(usual):
    """Each script is tried with one launcher, and in the long tests with both."""
    both = [
        pytest.param(name, marks=[] if name == usual else pytest.mark.long) for name in LAUNCHERS
    ]
    return pytest.mark.parametrize("launcher", both)


def submit_and_signal(script):
    """Lines that send USR1 as the time limit would, to a job that is waiting for it."""
    waiting = rig(action="await", gate="waiting", calls="write", path="/journal", at=1)
    settings = shlex.join(
        f"{k}={v}" for k, v in waiting.items() if k.startswith(("LD", "ASAN", "RIG"))
    )
    return f"""
        id=$(env {settings} {SUBMIT} "$JOBS/{script}" job.yaml --restart)
        await test -e waiting
        scancel --batch --signal=USR1 "$id"
    """


@launchers("srun")
def test_one_job_stops_at_its_time_limit_and_finishes_when_submitted_again(slurm, launcher):
    expected = write_main_job()
    script = f"""{submit_and_signal("single.sbatch")}
        finish "$id"
        finish "$({SUBMIT} "$JOBS/single.sbatch" job.yaml --report run.json)"
    """
    assert slurm(script, launcher) == ["75:0", "0:0"], logs()
    assert len(hosts_of_ranks()) == 2
    assert "\x1b" not in logs()
    np.testing.assert_allclose(read("out.zarr", "x"), expected, atol=1e-10)


@launchers("mpirun")
def test_tasks_of_an_array_add_to_one_store(slurm, launcher):
    expected = write_main_job(dataset="task_${SLURM_ARRAY_TASK_ID}/x")
    script = f'finish "$({SUBMIT} --array=0-1 "$JOBS/array.sbatch" job.yaml)"'
    assert slurm(script, launcher) == ["0:0", "0:0"], logs()
    for task in range(2):
        np.testing.assert_allclose(read("out.zarr", f"task_{task}/x"), expected, atol=1e-10)


@launchers("mpirun")
def test_a_job_requeues_itself_until_done(slurm, launcher):
    expected = write_main_job()
    script = f'{submit_and_signal("requeue.sbatch")}\nfinish "$id"'
    assert slurm(script, launcher) == ["0:0"], logs()
    assert logs().count("requeueing") == 1
    np.testing.assert_allclose(read("out.zarr", "x"), expected, atol=1e-10)


def test_unconnected_ranks_are_refused(slurm):
    write_main_job()
    assert slurm('srun --mpi=none -n 3 "$SLABMILL" run job.yaml 2>srun.log || echo $?') == ["2"]
    assert logs().count("slabmill: error: 3 processes were started") == 1
    assert not Path("out.zarr").exists()


def test_one_rank_may_run_in_a_step_or_in_the_shell_of_a_larger_one(slurm):
    write_main_job()
    slurm("""
        srun --mpi=none -n 1 "$SLABMILL" run job.yaml
        echo '[ "$SLURM_PROCID" = 1 ] || { "$SLABMILL" verify job.yaml && touch verified; }' >typed
        mkfifo keyboard  # silent, but never at its end
        script -qec "srun --mpi=none -n 2 --pty bash typed" shell.log <>keyboard
    """)
    assert Path("verified").exists(), logs()


@pytest.mark.parametrize("path", ["out.zarr", "out.h5"])
def test_the_main_job_across_two_hosts(mill, path):
    require_namespaces("ip")
    expected = write_main_job(path)
    in_rig("two_hosts.sh", PROGRAM, "run", "job.yaml", "--report", "run.json")
    assert hosts_of_ranks() == ["hosta", "hostb"]
    np.testing.assert_allclose(read(path, "x"), expected, atol=1e-10)
    np.testing.assert_allclose(read(path, "x_std"), expected.std(axis=1), atol=1e-10)
