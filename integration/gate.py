"""Holds a real process at a known point, so that no test has to race it.

A Gate serves a local folder as the S3 bucket s3://gate on loopback, and leaves chosen writes unanswered. The
job cannot get past them however fast it is, and the test still sees its files as ordinary files.
"""

import contextlib
import datetime
import email.utils
import os
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape


def is_checkpoint(key, _body):
    return "/done/" in key


class Gate(ThreadingHTTPServer):
    """Of the writes for which holds(key, body) is true, the first `after` land and the rest wait."""

    host = "127.0.0.1"
    daemon_threads = False  # so that nothing lands once the gate is closed
    request_queue_size = 128

    def __init__(self, root, holds=lambda key, body: False, after=0, on_change=lambda: None):
        super().__init__((self.host, 0), Request)
        self.root, self.holds, self.after, self.on_change = Path(root), holds, after, on_change
        self.lock, self.reached, self.decided = threading.Lock(), threading.Event(), threading.Event()
        self.opened, self.uploads, self.read = False, {}, set()
        threading.Thread(target=self.serve_forever, args=[0.005]).start()

    def __exit__(self, *_):
        self.decided.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # as when a client is killed
            super().handle_error(request, client_address)

    def flags(self, credentials=True, **flags):
        """Returns a command's flags, with each path under the root leading through the gate."""
        options = [f"aws_endpoint=http://{self.host}:{self.server_port}", "aws_region=us-east-1"]
        options += ["allow_http=true", "timeout=1h"]
        options += ["aws_access_key_id=dummy-id", "aws_secret_access_key=dummy-secret"] * credentials
        for name, value in flags.items():
            if isinstance(value, Path) and value.is_relative_to(self.root):
                flags[name] = f"s3://gate/{value.relative_to(self.root)}"
        return flags | {"storage_option": options}

    @contextlib.contextmanager
    def holding(self, argv, may_end=False):
        """Yields the command's process once it waits at the gate, and then kills it if it still runs."""
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                while not self.reached.wait(0.01) and process.poll() is None:
                    pass
                assert may_end or self.reached.is_set(), f"it ended before the gate: {process.communicate()}"
                yield process
            finally:
                process.kill()

    def open(self):
        """Lets the waiting writes land, and all later ones."""
        self.opened = True
        self.decided.set()

    def admits(self, key, body):
        """Is called with the lock, which it gives up while it waits."""
        if not self.holds(key, body):
            return True
        self.after -= 1
        if self.after >= 0:
            return True
        self.reached.set()
        self.lock.release()
        self.decided.wait()
        self.lock.acquire()
        return self.opened


class Request(BaseHTTPRequestHandler):
    """As much of S3 as the commands use. Each request has its own connection."""

    def log_message(self, *_):
        pass

    def serve(self):
        url, size = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
        self.key = unquote(url.path).removeprefix("/gate").lstrip("/")
        self.file, self.query = self.server.root / self.key, dict(parse_qsl(url.query, True))
        if self.headers.get("Expect"):
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        self.body = self.rfile.read(size)
        if len(self.body) < size:
            return
        with self.server.lock:
            status, body, headers = self.answer()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "ETag": '"0"', **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def answer(self):
        if "uploads" in self.query or "uploadId" in self.query:
            return self.upload()
        if "list-type" in self.query:
            return self.list(self.query["prefix"])
        if self.command == "PUT":
            return self.put(self.body)
        if not self.file.is_file():
            return 404, b"<Error><Code>NoSuchKey</Code></Error>", {}
        return self.delete() if self.command == "DELETE" else self.get()

    def get(self):
        if self.command == "GET":
            self.server.read.add(self.key)
        stat = self.file.stat()
        headers = {"Last-Modified": email.utils.formatdate(stat.st_mtime, usegmt=True)}
        if "Range" not in self.headers:
            return 200, self.file.read_bytes(), headers
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        with self.file.open("rb") as file:
            body = os.pread(file.fileno(), last + 1 - first, first)
        headers["Content-Range"] = f"bytes {first}-{first + len(body) - 1}/{stat.st_size}"
        return 206 if body else 416, body, headers

    def put(self, body):
        if not self.server.admits(self.key, body):
            return 503, b"", {}
        if "If-None-Match" in self.headers and self.file.exists():
            return 412, b"<Error><Code>PreconditionFailed</Code></Error>", {}
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.unlink(missing_ok=True)  # it may be a hard link
        self.file.write_bytes(body)
        self.server.on_change()
        return 200, b"<Result></Result>" * (self.command == "POST"), {}

    def delete(self):
        self.file.unlink()
        with contextlib.suppress(OSError):
            os.removedirs(self.file.parent)
        self.server.on_change()
        return 204, b"", {}

    def list(self, prefix):
        items, folders = "", set()
        for file in sorted(filter(Path.is_file, (self.server.root / prefix).rglob("*"))):
            key, stat = str(file.relative_to(self.server.root)), file.stat()
            if self.query.get("delimiter") and (end := key.find("/", len(prefix))) >= 0:
                folders.add(key[: end + 1])
                continue
            time = datetime.datetime.fromtimestamp(stat.st_mtime, datetime.UTC).isoformat()
            items += f"<Contents><Key>{escape(key)}</Key><Size>{stat.st_size}</Size>"
            items += f"<LastModified>{time}</LastModified></Contents>"
        for folder in sorted(folders):
            items += f"<CommonPrefixes><Prefix>{escape(folder)}</Prefix></CommonPrefixes>"
        return 200, f"<Result>{items}</Result>".encode(), {}

    def upload(self):
        if "uploads" in self.query:
            return 200, f"<Result><UploadId>{uuid.uuid4()}</UploadId></Result>".encode(), {}
        if "x-amz-copy-source" in self.headers:
            return 501, b"<Error><Code>NotImplemented</Code></Error>", {}
        parts = self.server.uploads.setdefault(self.query["uploadId"], {})
        if self.command == "POST":
            return self.put(b"".join(parts[number] for number in sorted(parts)))
        if self.command == "PUT":
            parts[int(self.query["partNumber"])] = self.body
        return 200, b"", {}
