"""Serves moto's S3 and DynamoDB on a loopback port, with one empty bucket, until stdin closes.

Usage: s3server.py BUCKET. The first line of output is the endpoint.
"""

import functools
import logging
import sys
import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import make_server

backend = functools.cache(create_backend_app)
lock = threading.Lock()


def one_at_a_time(environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
    """moto checks If-None-Match and writes in two steps, where S3 takes one."""
    with lock:
        app = backend("dynamodb" if "HTTP_X_AMZ_TARGET" in environ else "s3")
        reply: Iterable[bytes] = app(environ, respond)
    return reply


logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", 0, one_at_a_time, threaded=True)
endpoint = f"http://127.0.0.1:{server.port}"
backend("s3").test_client().put(f"/{sys.argv[1]}", base_url=endpoint)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(endpoint, flush=True)
sys.stdin.read()
