"""An S3 server (MinIO) on loopback, and a proxy in front of it that adds delay and faults."""

import http.client
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

KEY, SECRET = "madeupkeyid", "made-up/secret+for-tests"
INSTALLED = Path(__file__).resolve().parents[2] / ".cache" / "env-minio" / "bin"
MINIO = shutil.which("minio") or shutil.which("minio", path=INSTALLED)


def keep_to_loopback(environment):
    """Drops what could lead a client to the user's own keys, endpoint or proxy."""
    for name in list(environment):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            del environment[name]
    environment.update(
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ENDPOINT_URL="http://127.0.0.1:1",
        STORAGE_EMULATOR_HOST="http://127.0.0.1:1",
    )


def client(port, service="s3"):
    import boto3  # which takes a while, and most tests do without
    from botocore.config import Config

    return boto3.client(
        service,
        endpoint_url=f"http://127.0.0.1:{port}",
        aws_access_key_id=KEY,
        aws_secret_access_key=SECRET,
        region_name="us-east-1",
        config=Config(s3={"addressing_style": "path"}, proxies={}),
    )


def is_healthy(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def minio(folder):
    """Gives the server's port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(folder)}
    settings |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    command = [MINIO, "server", "--quiet", "--address", f"127.0.0.1:{port}", f"{folder}/data"]
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 90
            while not is_healthy(port):
                assert server.poll() is None and time.monotonic() < deadline, "MinIO did not start"
                time.sleep(0.05)
            yield port
        finally:
            server.kill()


@dataclass
class Request:
    method: str
    path: str  # with its query
    headers: dict  # by lower-case names
    attempt: int  # how many like it came before


def refusal(status, code, **headers):
    """As S3 does, it quotes the key's id."""
    body = f"<Error><Code>{code}</Code><Message>for {KEY}</Message></Error>"
    return status, {name.replace("_", "-"): value for name, value in headers.items()}, body.encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    upstream = None

    def log_message(self, *args):
        pass

    def handle(self):
        with suppress(OSError, http.client.HTTPException):
            super().handle()
        if self.upstream:
            self.upstream.close()

    def forward(self, request, body):
        if not self.upstream:
            self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.behind, timeout=60)
        self.upstream.request(request.method, request.path, body or None, request.headers)
        reply = self.upstream.getresponse()
        content = reply.read()
        headers = {name.lower(): value for name, value in reply.getheaders()}
        headers.pop("transfer-encoding", None)
        return reply.status, headers, content

    def answer(self):
        proxy = self.server
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError
        with proxy.lock:
            key = self.command, self.path, headers.get("range")
            request = Request(self.command, self.path, headers, proxy.attempts.get(key, 0))
            proxy.attempts[key] = request.attempt + 1
            proxy.requests.append(request)
            proxy.waiting += 1
            proxy.most_waiting = max(proxy.most_waiting, proxy.waiting)
        time.sleep(proxy.delay)
        with proxy.lock:
            proxy.waiting -= 1
        fault = proxy.rule(request)
        status, headers, content = fault if type(fault) is tuple else self.forward(request, body)
        if fault == "drop":
            raise ConnectionError
        self.send_response_only(status)
        headers.setdefault("content-length", len(content))
        if fault == "unmeasured":
            del headers["content-length"]
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault in ("cut", "stall") else content)
        if fault == "stall":
            self.rfile.read(1)  # until the client gives up
        self.close_connection |= type(fault) is str

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer


class Proxy(ThreadingHTTPServer):
    """`rule` sees each request, and may change it. It gives None to pass it on, a reply of its own
    (status, headers, body), or what befalls the server's: "cut", "stall", "drop", "unmeasured"."""

    request_queue_size = 1024
    block_on_close = False

    def __init__(self, behind, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.behind, self.lock, self.waiting = behind, threading.Lock(), 0
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def reset(self, rule=lambda request: None, delay=0):
        self.rule, self.delay = rule, delay
        self.requests, self.attempts, self.most_waiting = [], {}, 0

    def __exit__(self, *args):
        self.shutdown()
        super().__exit__(*args)
