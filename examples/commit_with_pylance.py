"""Commits segments that `buildindex --uncommitted` printed, with pylance.

Usage: commit_with_pylance.py TABLE NAME < segments.json
"""

import base64
import json
import sys

import lance

table, name = sys.argv[1:]
described = [json.loads(line) for line in sys.stdin]
segments = [
    lance.Index(
        uuid=s["uuid"],
        name=name,
        fields=[s["field_id"]],
        dataset_version=s["dataset_version"],
        fragment_ids=set(s["fragments"]),
        index_version=s["index_version"],
        index_details=(s["details_url"], base64.b64decode(s["details"])),
    )
    for s in described
]
lance.dataset(table).commit_existing_index_segments(name, described[0]["column"], segments)
