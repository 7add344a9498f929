"""pylance's REST adapter, behind a proxy that asks for a token and issues keys that expire."""

import contextlib
import http.client
import json
import re
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import lance
from lance.namespace import RestAdapter, RestNamespace
from lance_namespace import CreateNamespaceRequest, NamespaceAlreadyExistsError

TOKEN = "Bearer hush-token"


@contextlib.contextmanager
def proxy(target, answer):
    """answer(request, forward) gives a status and a body, which forward() gets from the target."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def forward(self):
            with contextlib.closing(http.client.HTTPConnection(urlsplit(target).netloc)) as connection:
                connection.request(self.command, self.path, self.body, dict(self.headers))
                reply = connection.getresponse()
                self.replied = {name.lower(): value for name, value in reply.getheaders()}
                return reply.status, reply.read()

        def serve(self):
            if self.headers.get("Expect"):
                self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            self.body, self.replied = self.rfile.read(int(self.headers.get("Content-Length", 0))), {}
            status, body = answer(self, self.forward)
            if self.command != "HEAD":
                self.replied["content-length"] = len(body)
            self.send_response_only(status)
            for name, value in (self.replied | {"connection": "close"}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Catalog(contextlib.ExitStack):
    """A namespace with managed versions, whose tables are under root.

    lancebeam comes in by `url`, and pylance by `client`. With S3, a key that the first issues is refused
    after `uses` requests, and the bucket takes no other key from lancebeam.
    """

    def __init__(self, root, s3=None, uses=40):
        super().__init__()
        properties = {
            "root": str(root),
            "table_version_tracking_enabled": "true",
            "vend_input_storage_options": "true",
            "vend_input_storage_options_refresh_interval_millis": "2000",
        } | {f"storage.{name}": value for name, value in (s3 or {}).items()}
        adapter = self.enter_context(RestAdapter("dir", properties, port=0))
        direct = f"http://127.0.0.1:{adapter.port}"
        self.client = RestNamespace(uri=direct)
        self.uses, self.keys, self.created, self.put_keys = uses, {}, [], []
        self.intercept = lambda request, forward: forward()
        self.url = self.enter_context(proxy(direct, self.answer))
        self.bucket = s3 and self.enter_context(proxy(s3["aws_endpoint"], self.check_key))

    def answer(self, request, forward):
        if request.headers["Authorization"] != TOKEN:
            return 401, json.dumps({"code": 16, "error": f"bad {request.headers['Authorization']}"}).encode()
        status, body = self.intercept(request, forward)
        if status // 100 == 2 and "/version/create" in request.path:
            self.created.append(json.loads(body)["version"]["version"])
        if status == 200 and self.bucket and "/describe" in request.path:
            table, key = json.loads(body), f"hush-{uuid.uuid4()}"
            self.keys[key] = self.uses, int(table["storage_options"]["expires_at_millis"]) / 1000
            table["storage_options"] |= {"aws_endpoint": self.bucket, "aws_access_key_id": key}
            body = json.dumps(table).encode()
        return status, body

    def check_key(self, request, forward):
        key = re.search("Credential=([^/]*)", request.headers["Authorization"])[1]
        uses, expires = self.keys[key]
        self.keys[key] = uses - 1, expires
        if uses <= 0 or time.time() > expires:
            return 400, b"<Error><Code>ExpiredToken</Code></Error>"
        if request.command == "PUT":
            self.put_keys.append(urlsplit(request.path).path)
        return forward()

    def flags(self, name=None, **flags):
        table = {"table": name} if name else {}
        return {"namespace": self.url, "namespace_option": f"headers.Authorization={TOKEN}", **table, **flags}

    def open(self, *table_id):
        return lance.dataset(namespace_client=self.client, table_id=list(table_id))

    def write(self, rows, *table_id, **options):
        return write(self.client, rows, *table_id, **options)


def write(client, rows, *table_id, **options):
    for depth in range(1, len(table_id)):
        with contextlib.suppress(NamespaceAlreadyExistsError):
            client.create_namespace(CreateNamespaceRequest(id=list(table_id[:depth])))
    return lance.write_dataset(rows, namespace_client=client, table_id=list(table_id), **options)
