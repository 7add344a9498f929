"""pylance does not say which branch a dataset has checked out, but its manifest does."""

import io
from typing import Any

# The numbers of two fields of the protobuf message lance.table.Manifest.
TIMESTAMP, BRANCH = 7, 20
# Protobuf's wire types.
VARINT, FIXED_SIZES = 0, {1: 8, 5: 4}


def branch_and_time(dataset: Any) -> tuple[str | None, bytes]:
    """Returns None for the main branch. The time of the commit is good only for comparing."""
    message, fields = io.BytesIO(dataset._ds.serialized_manifest()), {}
    while key := _varint(message):
        number, wire_type = divmod(key, 8)
        if wire_type == VARINT:
            _varint(message)
        else:
            fields[number] = message.read(FIXED_SIZES.get(wire_type) or _varint(message))
    return fields.get(BRANCH, b"").decode() or None, fields.get(TIMESTAMP, b"")


def _varint(message: io.BytesIO) -> int:
    value = shift = 0
    while byte := message.read(1):
        value, shift = value | (byte[0] & 127) << shift, shift + 7
        if byte[0] < 128:
            break
    return value
