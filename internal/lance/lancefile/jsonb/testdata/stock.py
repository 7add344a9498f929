"""Prints random JSON texts, each with the bytes that Lance stores and the text that it gives back."""

import json
import random
import struct
import sys
from pathlib import Path

import lance
import pyarrow as pa
from lance.file import LanceFileReader

folder, rng = Path(sys.argv[1]), random.Random(int(sys.argv[2]))
PIECES = ["a", "B", " ", "é", "天", "😀", "\x7f", "\u2028", ",", ":", "]", "}", "'"]
PIECES += [rf"\{letter}" for letter in '"\\/bfnrt']
PIECES += [rf"\u{unit}" for unit in ("0000", "001f", "00E9", "d83d", "DE00", "fffd")] + [r"\ud83d\ude00"]
NUMBERS = ["-0", "-0.0", "0e0", "1.0", "1E+2", "1e400", "-1e400", "1e-400", "5e-324", "9" * 90, "0.10"]


def space():
    return rng.choice(["", "", "", " ", "\r\n\t"])


def text(suffix=""):
    return '"' + "".join(rng.choices(PIECES, k=rng.randrange(5))) + suffix + '"'


def number():
    return rng.choice(
        [
            rng.choice(NUMBERS),
            str(
                rng.choice([1, -1]) * 2 ** rng.choice([0, 7, 8, 15, 16, 31, 32, 63, 64]) + rng.randint(-1, 1)
            ),
            f"{rng.choice([1, -1, 9.99, rng.random()]):f}e{rng.randint(-12, 24)}",
            repr(struct.unpack("d", struct.pack("Q", rng.randrange(0x7FF << 52)))[0]),
        ]
    )


def value(depth):
    count = rng.randrange(5)
    match rng.randrange(6 if depth else 4):
        case 0:
            body = rng.choice(["null", "true", "false"])
        case 1:
            body = text()
        case 2 | 3:
            body = number()
        case 4:
            body = "[" + ",".join(value(depth - 1) for _ in range(count)) + space() + "]"
        case _:
            pairs = (f"{space()}{text(str(i))}{space()}:{value(depth - 1)}" for i in range(count))
            body = "{" + ",".join(pairs) + space() + "}"
    return space() + body + space()


texts = [value(4) for _ in range(int(sys.argv[3]))] + ['{"":{"":[]}}', '{"a":' * 500 + "1" + "}" * 500]
table = lance.write_dataset(pa.table({"j": pa.array(texts, pa.json_())}), folder)
(file,) = folder.glob("data/*")
stored = LanceFileReader(str(file)).read_all().to_table()["j"].to_pylist()
given = table.to_table()["j"].to_pylist()
json.dump([[a, b.hex(), c] for a, b, c in zip(texts, stored, given, strict=True)], sys.stdout)
