"""A release of slabmill, built from the repository's history."""

import fcntl
import hashlib
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


def build(commit, folder):
    """Without optimisation, which changes no value and would take several times as long."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    call("tar", "-x", "-C", folder, input=call("git", "-C", ROOT, "archive", commit))
    call("meson", "setup", "build", "--buildtype=plain", cwd=folder)
    call(
        "meson",
        "compile",
        "-C",
        "build",
        "slabmill:executable",
        "slabmill:shared_library",
        cwd=folder,
    )
    example = ["configs/api_example.c", "-Iinclude", "-Lbuild/src", "-lslabmill"]
    call("mpicc", *example, "-o", "api_example", cwd=folder)


def built(commit):
    """The commit's tree, with its program in build/src and its C example as api_example."""
    known = ["git", "-C", ROOT, "cat-file", "-e", f"{commit}^{{commit}}"]
    if not shutil.which("git") or subprocess.run(known, capture_output=True).returncode != 0:
        pytest.skip(f"the release cannot be built: no git history with commit {commit}")
    stack = hashlib.sha1(str(shutil.which("mpicc")).encode()).hexdigest()[:8]
    folder = ROOT / "build-releases" / f"{commit[:7]}-{stack}"
    folder.parent.mkdir(exist_ok=True)
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "api_example").exists():
            build(commit, folder)
    return folder
