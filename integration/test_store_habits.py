"""Whole jobs against servers on loopback that answer as the real stores are documented to."""

import contextlib
import email.utils
import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

import lance
import pyarrow as pa
import pytest
from gate import Gate, Request
from judge import assert_agrees

ROWS = 1000


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "t.lance"
    lance.write_dataset(pa.table({"id": range(ROWS)}), path, max_rows_per_file=250)
    return path


@contextlib.contextmanager
def serving(answer):
    """answer(request, path, query) gives a status, a body and headers."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def serve(self):
            url = urlsplit(self.path)
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with lock:
                status, body, headers = answer(self, unquote(url.path), dict(parse_qsl(url.query)))
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_PUT = do_DELETE = serve

    lock = threading.Lock()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def ranged(data, wanted, headers):
    if not wanted:
        return 200, data, headers
    first, last = map(int, wanted.removeprefix("bytes=").split("-"))
    body = data[first : last + 1]
    return 206, body, headers | {"Content-Range": f"bytes {first}-{first + len(body) - 1}/{len(data)}"}


@pytest.mark.parametrize("code", ["ExpiredToken", "ThrottlingException", "NeverHeardOf"])
def test_one_refusal_from_s3_loses_no_work(buildindex, table, code):
    refusals = [(400, f"<Error><Code>{code}</Code></Error>".encode(), {})]

    class Refusing(Request):
        def put(self, body):
            return refusals.pop() if refusals and self.key.endswith(".piece") else super().put(body)

    with Gate(table.parent) as gate:
        gate.RequestHandlerClass = Refusing
        flags = gate.flags(dataset=table, column="id", type="btree")
        if code == "NeverHeardOf":
            assert "the finished work was kept" in buildindex.fails(**flags)
        assert buildindex.json(**flags)["rows_resumed"] == (ROWS if code == "NeverHeardOf" else 0)
    assert not refusals
    assert_agrees(lance.dataset(table), "id", ["id = 7"])


def test_azure_with_a_hierarchical_namespace_is_left_clean(buildindex, cleanup, table):
    root = table.parent

    def refusal(status, code):
        return status, b"", {"x-ms-error-code": code}

    def modified(path):
        return email.utils.formatdate(path.stat().st_mtime, usegmt=True)

    def listed(path):
        size, kind = (0, "directory") if path.is_dir() else (path.stat().st_size, "file")
        return (
            f"<Blob><Name>{escape(str(path.relative_to(root)))}</Name><Properties>"
            f"<Last-Modified>{modified(path)}</Last-Modified><Content-Length>{size}</Content-Length>"
            f"<ResourceType>{kind}</ResourceType></Properties></Blob>"
        )

    def answer(request, name, query):
        path = root / name.removeprefix("/lake").lstrip("/")
        if query.get("comp") == "list":
            blobs = "".join(map(listed, sorted((root / query["prefix"]).rglob("*"))))
            return 200, f"<EnumerationResults><Blobs>{blobs}</Blobs></EnumerationResults>".encode(), {}
        if "x-ms-copy-source" in request.headers:
            return refusal(403, "CannotVerifyCopySource")
        if query.get("comp") == "block":  # never committed, once the copy is refused
            return 201, b"", {}
        if request.command == "PUT":
            if "If-None-Match" in request.headers and path.exists():
                return refusal(409, "BlobAlreadyExists")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(request.body)
            return 201, b"", {}
        if not path.exists():
            return refusal(404, "BlobNotFound")
        if request.command == "DELETE":
            if path.is_dir() and any(path.iterdir()):
                return refusal(409, "DirectoryIsNotEmpty")
            (path.rmdir if path.is_dir() else path.unlink)()
            return 202, b"", {}
        headers = {"Last-Modified": modified(path), "x-ms-creation-time": modified(path)}
        if path.is_dir():
            return 200, b"", headers | {"x-ms-meta-hdi_isfolder": "true"}
        return ranged(path.read_bytes(), request.headers["x-ms-range"], headers)

    with serving(answer) as url:
        options = [f"azure_endpoint={url}", "allow_http=true", "account_name=dummy", "account_key=ZHVtbXk="]
        where = {"dataset": "az://lake/t.lance", "storage_option": options}
        for _ in range(2):
            buildindex(column="id", type="btree", **where)
            assert not (table / "_lancebeam").exists()
        cleanup(older_than="0s", **where)
    assert len(list((table / "_indices").iterdir())) == 1
    assert [path for path in table.rglob("*") if path.is_dir() and not any(path.iterdir())] == []
    assert_agrees(lance.dataset(table), "id", ["id = 7"])


def test_an_input_in_gcs_with_content_encoding_gzip(mergecolumns, table):
    text = ("id,score\n" + "".join(f"{i},{2 * i}\n" for i in range(ROWS))).encode()
    stored = gzip.compress(text)

    def answer(request, name, query):
        if not name.endswith("/scores.csv"):
            return 200, b"{}", {}
        if query.get("alt") != "media":
            described = {
                "size": str(len(stored)),
                "contentEncoding": "gzip",
                "updated": "2020-01-01T00:00:00Z",
            }
            return 200, json.dumps(described).encode(), {}
        headers = {"X-Goog-Stored-Content-Encoding": "gzip"}
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            return ranged(stored, request.headers["Range"], headers | {"Content-Encoding": "gzip"})
        return 200, text, headers  # unpacked, and whole whatever the range

    with serving(answer) as url:
        options = [f"google_base_url={url}", "allow_http=true", "google_storage_token=dummy", "use_ssl=false"]
        done = mergecolumns.run(dataset=table, input="gs://lake/scores.csv", on="id", storage_option=options)
    assert done.returncode == 0 and "no effect here: use_ssl" in done.stderr, done.stderr
    assert lance.dataset(table).to_table()["score"].to_pylist() == list(range(0, 2 * ROWS, 2))
