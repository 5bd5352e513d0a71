"""Starts the program on a job, follows it, and stops it at Ctrl-C."""

import contextlib
import json
import operator
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO, Any

from ._program import Error, environment, failure, program, warn
from ._progress import Bar

STANDARD_INPUT = "-"  # which reaches rank 0 on whichever host it is


def in_allocation() -> bool:
    return "SLURM_JOB_ID" in os.environ


def rank_count(ranks: int | None) -> int:
    """By default the allocation's tasks, or one."""
    if ranks is None:
        return int(os.environ.get("SLURM_NTASKS", 1)) if in_allocation() else 1
    if operator.index(ranks) < 1:
        raise Error(f"a run needs at least one rank, not {ranks}")
    return int(ranks)


def launcher(ranks: int) -> list[str]:
    """Under Slurm even one rank needs it, as the shell of `salloc` is on a login node."""
    if ranks == 1 and not in_allocation():
        return []
    name = os.environ.get("SLABMILL_LAUNCHER", "srun" if in_allocation() else "mpirun")
    if not shutil.which(name):
        raise Error(f"{name} was not found; put it on the PATH, or set SLABMILL_LAUNCHER")
    if os.path.basename(name) != "srun":
        as_root = ["--allow-run-as-root"] * (os.geteuid() == 0)
        return [name, "-n", str(ranks), "--oversubscribe", "--bind-to", "none", *as_root]
    # Python may itself be a step, which holds the cores. Killing the other ranks as soon as one
    # exits would hide its status.
    return [
        name,
        f"--ntasks={ranks}",
        f"--cpus-per-task={os.environ.get('SLURM_CPUS_PER_TASK', 1)}",
        *("--mpi=pmix", "--overlap", "--input=0", "--kill-on-bad-exit=0", "--wait=60"),
    ]


@contextlib.contextmanager
def started(
    command: Sequence[str], text: str, folder: str | None
) -> Iterator[tuple[subprocess.Popen[bytes], IO[bytes]]]:
    """Gives the process and its standard error. A terminal's Ctrl-C does not reach it, as `mpirun`
    would kill the ranks before they have saved."""
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
        stdin.write(text.encode())
        stdin.seek(0)
        with subprocess.Popen(
            command,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd=folder,
            env=environment(),
            start_new_session=True,
        ) as process:
            try:
                yield process, stderr
            finally:
                process.terminate()


def said(stderr: IO[bytes]) -> str:
    stderr.seek(0)
    return stderr.read().decode(errors="replace")


def answer(arguments: Sequence[str], text: str, folder: str | None) -> str:
    """The standard output of a command that needs no ranks."""
    with started([program(), *arguments], text, folder) as (process, stderr):
        output, _ = process.communicate()
        if process.returncode:
            raise failure(process.returncode, said(stderr))
        return output.decode(errors="replace")


def stop(process: subprocess.Popen[bytes]) -> None:
    """Asks again and again, as a launcher passes the signal only to ranks that have started."""
    while process.poll() is None:
        process.send_signal(signal.SIGUSR1)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=2)


def follow(process: subprocess.Popen[bytes], bar: Bar) -> Any:
    """Gives the report, or None."""
    assert process.stdout
    report = None
    for line in process.stdout:
        event = json.loads(line) if line.startswith(b'{"') and line.endswith(b"}\n") else {}
        if "progress" in event:
            bar.update(event["progress"])
        elif "note" in event:
            bar.say(event["note"])
        elif "warning" in event:
            bar.clear()
            warn(event["warning"])
        report = event.get("report", report)
    process.wait()
    return report


def launch(
    arguments: Sequence[str],
    text: str,
    folder: str | None,
    ranks: int | None,
    progress: bool | None,
) -> dict[str, Any]:
    """Runs `run` or `verify` with `text` on its standard input, and gives the report."""
    command = [*launcher(rank_count(ranks)), program(), arguments[0], "--json", *arguments[1:]]
    bar = Bar(progress)
    with started(command, text, folder) as (process, stderr):
        try:
            report = follow(process, bar)
        except KeyboardInterrupt:
            bar.say("stopping; interrupt again to end the ranks at once")
            stop(process)
            if process.returncode == 75:
                raise KeyboardInterrupt(str(failure(75, said(stderr)))) from None
            raise
        except Exception:  # such as a warning that is made an error
            stop(process)
            raise
        finally:
            bar.clear()
        if process.returncode or report is None:
            raise failure(process.returncode, said(stderr))
        return dict(report)
