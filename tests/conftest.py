"""The `mill` fixture: runs the program in a folder of the test's own, under a time limit."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from buckets import bucket, s3_server  # noqa: F401  (fixtures)
from rigs.stores import keep_to_loopback
from support import PROGRAM, ROOT

SECONDS = 120

sys.path.insert(0, str(ROOT / "src/python"))
keep_to_loopback(os.environ)
os.environ.update(
    SLABMILL=str(PROGRAM),
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
    OMPI_MCA_hwloc_base_binding_policy="none",
    PRTE_MCA_hwloc_default_binding_policy="none",
    OMPI_MCA_mpi_yield_when_idle="1",
    OMPI_MCA_odls_base_sigkill_timeout="0",  # or mpirun lingers for seconds after a failure
)


def pytest_configure(config):
    config.addinivalue_line("markers", "sanitize: also runs under the sanitizers")
    config.addinivalue_line("markers", "long: runs only with tests/run --long")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not os.environ.get("SLABMILL_LONG"):
        pytest.skip("a long test; see tests/run --long")


class Mill:
    def command(self, *args, ranks=1):
        launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
        return [*launcher, str(PROGRAM), *map(str, args)]

    def __call__(self, *args, ranks=1, status=0, env=None):
        """Runs the program, and expects `status` unless that is None."""
        command = self.command(*args, ranks=ranks)
        with subprocess.Popen(
            command,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                out, err = process.communicate(timeout=SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                pytest.fail(f"no end after {SECONDS} s: {command}")
        assert status in (None, process.returncode), f"status {process.returncode}:\n{err}"
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def save(self, job):
        Path("job.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
        return "job.yaml"

    def run(self, job, *args, **options):
        return self("run", self.save(job), *args, **options)

    def plan(self, job, *args):
        return json.loads(self("plan", self.save(job), "--json", *args).stdout)


@pytest.fixture
def mill(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Mill()
