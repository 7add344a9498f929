"""Serves pylance's REST adapter on loopback, with managed versions, until stdin closes.

Usage: namespace.py ROOT. It declares the table sales.orders, and prints the URL.
"""

import sys

from lance.namespace import RestAdapter, RestNamespace
from lance_namespace import CreateNamespaceRequest, DeclareTableRequest

with RestAdapter("dir", {"root": sys.argv[1], "table_version_tracking_enabled": "true"}, port=0) as adapter:
    url = f"http://127.0.0.1:{adapter.port}"
    client = RestNamespace(uri=url)
    client.create_namespace(CreateNamespaceRequest(id=["sales"]))
    client.declare_table(DeclareTableRequest(id=["sales", "orders"]))
    print(url, flush=True)
    sys.stdin.read()
