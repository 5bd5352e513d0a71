"""The child process that says what a node is. It is only a cache: a node holds all that is needed
to ask another, so a session is dropped whenever it may no longer fit."""

import atexit
import json
import os
import re
import subprocess
import tempfile
import threading
import uuid
from typing import Any

from ._code import ATOM, Node, lineage
from ._document import to_yaml
from ._program import Error, environment, failure, program, warn

Facts = dict[str, Any]


def without_place(message: str) -> str:
    """The user has not seen the text that the program points into, and has a traceback."""
    if match := re.match(r"(?:job|compute)(?::\d+)*: ", message):
        message = re.sub(r"(\n    .*)+\Z", "", message[match.end() :])
    return re.sub(r"^inputs\.x: | \((?:job|compute)(?::\d+)+\)", "", message)


def outline(facts: Facts) -> list[Any]:
    return [facts.get(key) for key in ("kind", "shape", "dims", "dtype")]


class Session:
    def __init__(self) -> None:
        self.name = uuid.uuid4().hex
        self.crowded = False  # earlier lines may have caused the latest failure
        self.owner, self.folder, self.environment = os.getpid(), os.getcwd(), dict(os.environ)
        self.stderr = tempfile.TemporaryFile()
        # In a session of its own, so that Ctrl-C at the prompt does not end it.
        self.process = subprocess.Popen(
            [program(), "session"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.stderr,
            env=environment(),
            start_new_session=True,
        )

    def fits(self, opening: bool) -> bool:
        """Files are opened with the environment of the moment, which may hold new keys."""
        same = (self.owner, self.folder) == (os.getpid(), os.getcwd())
        alive = same and self.process.poll() is None
        return alive and not (opening and self.environment != dict(os.environ))

    def close(self) -> None:
        if self.owner == os.getpid() and not self.stderr.closed:
            with self.stderr:
                self.process.kill()
                self.process.communicate()

    def exchange(self, request: Facts) -> Facts:
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            self.process.stdin.flush()
            answer = self.process.stdout.readline()
        except BrokenPipeError:
            answer = b""
        except BaseException:  # such as Ctrl-C; the answer would be taken for the next one
            self.close()
            raise
        if not answer:
            status = self.process.wait()
            self.stderr.seek(0)
            raise failure(status, self.stderr.read().decode(errors="replace"))
        return dict(json.loads(answer))

    def ask(self, request: Facts) -> Facts:
        answer = self.exchange(request)
        for message in answer["warnings"]:
            warn(without_place(message))
        if "error" in answer:
            self.crowded = answer["crowded"]
            raise Error(without_place(answer["error"]), answer["status"])
        return dict(answer["value"])

    def request_for(self, node: Node) -> Facts:
        if node.source:
            inputs = {"x": node.source.seen_from(self.folder)}
            job = {"inputs": inputs, "compute": "y = x", "output": {"path": "unused.zarr"}}
            return {"open": to_yaml(job)}
        names = {operand: f"_{i}" for i, operand in enumerate(dict.fromkeys(node.operands))}
        text = node.code.render(lambda operand: (names[operand], ATOM))
        return {
            "line": f"_0{text}" if node.changes else f"_ = {text}",
            "operands": {name: operand.facts["handle"] for operand, name in names.items()},
            "result": "_0" if node.changes else "_",
        }

    def resolve(self, end: Node) -> Facts:
        for node in lineage([end], lambda node: node.session == self.name):
            facts = self.ask(self.request_for(node))
            if node.facts and outline(facts) != outline(node.facts):
                raise Error("the files have changed since they were opened; open them again")
            node.facts, node.session = facts, self.name
        return end.facts


lock = threading.RLock()
latest: Session | None = None


@atexit.register
def close() -> None:
    if latest:
        latest.close()


def current(opening: bool = False) -> Session:
    """The caller holds the lock."""
    global latest
    if not latest or not latest.fits(opening):
        close()
        latest = Session()
    return latest


def resolve(node: Node) -> Facts:
    """Has the program fill in the node's facts, or raises its error."""
    with lock:
        session = current(opening=bool(node.source and not node.facts))
        try:
            return session.resolve(node)
        except Error:
            if not session.crowded:
                raise
        session.close()
        return current().resolve(node)


def details(node: Node) -> Facts:
    """`members`, `coordinates` and `attrs`."""
    with lock:
        handle = resolve(node)["handle"]
        return current().ask({"details": handle})


def check(job: str) -> None:
    """Raises the error of a job whose keys are wrong."""
    with lock:
        current().ask({"check": job})
