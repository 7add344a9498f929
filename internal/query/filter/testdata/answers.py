"""Writes a table of awkward values, and prints filters with stock Lance's answer to each."""

import json
import random
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

path, seed = sys.argv[1], int(sys.argv[2])
rng = random.Random(seed)
ROWS = 100
NAN, INF = float("nan"), float("inf")
TEXTS = [
    "",
    "a",
    "a%",
    "A_b",
    "a\\",
    "ab",
    "b'c",
    " 5",
    "5",
    "-1.5",
    "7\t",
    "\v7",
    ".",
    " -nan ",
    "ß\nİ",
    "ΟΔΟΣ",
    "K",
    "日本",
    "٣",
]
FLOATS = [-0.0, 0.0, 0.1, 1.0, -1.5, 7.0, 16777216.0, NAN, -NAN, INF, -INF]
PAYLOAD = float(np.uint64(0x7FFC << 48).view(np.float64))
FLOATS += [PAYLOAD, -PAYLOAD]
TICKS = [0, 1, -1, 1000, 1500, 3600, 86400, 18_000_000, -86_400_000]


def column(values, kind=None):
    return pa.array([rng.choice([*values, None]) for _ in range(ROWS)], kind)


DECIMALS = [Decimal(x) for x in ["1.50", "1.55", "-1.55", "7", "0"]]
MOMENTS = ["2024-03-10T06:59:59.999999", "2024-03-10T07:00", "2023-11-05T05:30", "2023-11-05T06:30"]
MOMENTS += ["2021-01-01T03:04:05.678901", "2024-12-30T23:59", "1969-12-31T23:59:58.4995", "2024-02-29"]
TIMES = [datetime.fromisoformat(text) for text in MOMENTS]
PHRASES = [
    "The quick fox",
    "quick, é foxes",
    "aaa",
    "a b  c",
    "e\u0301x",
    "",
    "FOX_fox",
    "Ⓐ‿Ⅷ\u200d",
    "²\x85",
    "\x1c\xa0",
]
TAGS = [["a", "b"], [], ["b", None, "a"], [None], ["日本"], ["", "ab"]]
JSON_VALUES = """0 1 -0.0 2.5 -2.5 1e30 1e-7 1e16 9223372036854775807 9223372036854775808 true false null
9.223372036854775808e18 -9.223372036854775808e18 "5" "5.5" "+5" "1e2" "YES" "false" "x" "" "inf" "-nan"
"a\\n\\u0001é" [] [1,"x",null] ["1",[2]] {"b":7} {"b":[1.0],"0":1} [{"b":1}]""".split()
DOCUMENTS = ['{"a": ' + value + "}" for value in JSON_VALUES]
DOCUMENTS += ["{}", '{"0": 4, "+1": 5}', '[3, "y", 2.0]', '[{"a": 1}]', "5", "null"]
documents = pa.array(rng.sample(([*DOCUMENTS, None] * ROWS)[:ROWS], ROWS), pa.json_())
table = pa.table(
    {
        "id": range(ROWS),
        "i": column([-128, -7, 0, 1, 7, 127], pa.int8()),
        "w": column([0, 1, 7, 2**32 - 1], pa.uint32()),
        "l": column([-(2**63), -7, 0, 1, 2**53, 2**53 + 1, 2**63 - 1]),
        "u": column([0, 1, 7, 2**63, 2**64 - 1], pa.uint64()),
        "f": column(FLOATS, pa.float32()),
        "g": column(FLOATS),
        "h": column([*FLOATS, 2048.0, 6e-8]).cast(pa.float16()),
        "s": column(TEXTS),
        "Big text": column(TEXTS, pa.large_string()),
        "k": column(TEXTS).dictionary_encode(),
        "b": column([b"", b"a", b"\xff", b"ab"]),
        "fb": column([b"ab", b"\x00\xff"], pa.binary(2)),
        "o": column([True, False]),
        "d": column(DECIMALS, pa.decimal128(9, 2)),
        "e": column(DECIMALS, pa.decimal256(40, 2)),
        "ts": column(TICKS, pa.timestamp("s")),
        "tn": column(TICKS, pa.timestamp("ns")),
        "tz": column(TICKS, pa.timestamp("ms", "America/New_York")),
        "dt": column([-1, 0, 1, 2], pa.date32()),
        "st": column(
            [{"A": 1, "x.y": 0.1}, {"A": None, "x.y": 1.0}], pa.struct({"A": pa.int32(), "x.y": pa.float32()})
        ),
        "li": column([[1], []]),
        "dn": column([Decimal(x) for x in ["1e3", "2e3", "-1e3", "-2e3"]], pa.decimal128(9, -3)),
        "x": column([0.25, -0.35, 2.5, -2.5, 1.005, 149.99, -0.04, 1250.0]),
        "p": column(PHRASES),
        "iso": column(
            ["2024-03-10", "2024-03-10 07:00:00", "1969-12-31T23:59:59.9995", "2024-01-01T00:30:00+01:00"]
        ),
        "at": column(TIMES, pa.timestamp("us")),
        "ny": column(TIMES, pa.timestamp("us", "America/New_York")),
        "soon": column(
            [datetime.now(UTC) + timedelta(hours=hours) for hours in [-8, -2, 2]],
            pa.timestamp("s", "Asia/Kolkata"),
        ),
        "noté": column([0, 1]),
        "नाम": column(["a", "b"]),
        "t32": column([0, 1000, 2000], pa.time32("s")),
        "tags": column(TAGS),
        "nums": column([[1, 2], [], [-7, None, 1], [0]], pa.large_list(pa.int32())),
        "reals": column([[0.1, 7.0], [-0.0, NAN], [None]], pa.list_(pa.float32())),
        "vec": column([[1, 2], [0.5, None]], pa.list_(pa.float32(), 2)),
        "grid": column([[[1, 2], [3]], [[]], [None, [2]], []]),
        "items": column([[{"name": "a", "n": 1}, {"name": None, "n": 2}], [None], []]),
        "j": documents,
        "box": pa.StructArray.from_arrays([column(TAGS), documents], ["tags", "doc"]),
    }
)
dataset = lance.write_dataset(table, path)

INTS = ["0", "1", "7", "-7", "127", "2", "1000", "16777217", "9223372036854775808"]
REALS = [*INTS, "0.1", "-0.0", "1.0", "1.5", "1e30", "CAST('NaN' AS double)", "CAST(0.1 AS float)"]
REALS += ["CAST('-NaN' AS double)", "CAST('-inf' AS float)", "1e300", "-1e-50", "2049", "1 / 2", "0.1 + 0.9"]
REALS += ["9007199254740992.0", "9007199254740993", "CAST(9007199254740992 AS double)", "-7.5"]
REALS += ["CAST(0.1 AS double)"]
STRINGS = ["'" + text.replace("'", "''") + "'" for text in TEXTS]
CLOCKS = [
    "1970-01-01 00:00:00",
    "1970-01-01 00:00:01.5",
    "1969-12-31 23:59:59.5",
    "1970-01-01T01:00:00+01:00",
    "1969-12-31 23:59:59.9995Z",
    "1970-01-01 00:00:00-05",
]
INSTANTS = ["date '1970-01-01'", "date '1970-01-02'", "timestamp '1970-01-01 00:00:00.000001'"]
INSTANTS += [f"timestamp{unit} '{clock}'" for clock in CLOCKS for unit in ["", "(0)", "(9)"]]
INSTANTS += [f"CAST({text} AS timestamp)" for text in [f"'{CLOCKS[3]}'", f"timestamp '{CLOCKS[3]}'"]]
FAMILIES = [
    (
        [
            "i",
            "w",
            "l",
            "u",
            "ST.A",
            "_rowid",
            "length(s)",
            "abs(w)",
            "-i",
            "coalesce(i, 1)",
            "strpos(s, 'b')",
        ],
        INTS,
    ),
    (
        ["f", "g", "st.`x.y`", "-g", "abs(f)", "CAST(i AS float)", "TRY_CAST(s AS double)", "coalesce(f, w)"],
        REALS,
    ),
    (["h", "h", "f", "g", "i", "-h", "abs(h)", "CAST(h AS double)"], REALS),
    (["i", "l", "f", "g", "u", "w", "TRY_CAST(g AS tinyint)", "TRY_CAST(s AS int)", "d::double"], REALS),
    (
        [
            "s",
            "`Big text`",
            "k",
            "lower(s)",
            "upper(k)",
            "btrim(s)",
            "s || 'b'",
            "concat(s, k)",
            "left(s, -1)",
        ],
        STRINGS,
    ),
    (["right(s, 1)", "rtrim(s, 'b%')", "CAST(l AS string)"], STRINGS),
    (["b", "fb"], ["X'6162'", "X'00ff'", "X''"]),
    (["o", "(i > 0)", "isnan(g)"], ["true", "FALSE"]),
    (
        ["d", "e", "TRY_CAST(s AS decimal(9,2))"],
        [
            "7",
            "0",
            "1.55",
            "-1.5",
            "1.549",
            "1999",
            "decimal(9,3) '1.549'",
            "decimal(9,1) '1.45'",
            "CAST(1.55 AS decimal(9,2))",
        ],
    ),
    (["ts", "tn", "tz", "dt", "CAST(tz AS date)"], INSTANTS),
    (["nums[1]", "array_length(tags)", "json_get_int(j, 'a')", "date_part('hour', ny)", "round(i)"], INTS),
    (["floor(g)", "ceil(f)", "round(g)", "trunc(f)", "signum(g)", "greatest(f, g)", "nullif(g, f)"], REALS),
    (["json_get_float(j, 'a')", "reals[1]", "floor(x)", "least(x, i)", "h", "nanvl(g, x)"], REALS),
    (["d", "e", "-d", "round(d, 1)", "floor(d)", "u", "i", "x", "coalesce(d, i)"], INTS),
    (
        ["d", "d * 2", "abs(e)", "d / 7", "x", "u + 1", "u % 7"],
        ["1.55", "3.1", "7", "0", "1.5::double", "1.55::float"],
    ),
    (["tags[1]", "json_get_string(j, 'a')", "substr(s, 2)", "replace(k, 'a', '')", "nullif(s, k)"], STRINGS),
    (
        [
            "ts",
            "tz",
            "dt",
            "at",
            "date_trunc('second', tz)",
            "date_trunc('day', ts)",
            "to_timestamp_millis(tn)",
        ]
        + ["to_date(tz)", "from_unixtime(i)", "CAST(dt AS timestamp)", "CAST(id AS timestamp(3))"],
        [*INSTANTS[:12], "'1970-01-01'", "'1970-01-01 00:00:01.0005'", "make_date(1970, 1, 2)"]
        + [f"to_timestamp('{clock}')" for clock in CLOCKS]
        + [
            f"arrow_cast('{clock}', 'Timestamp(us, \"{zone}\")')"
            for clock in CLOCKS[:3]
            for zone in ["UTC", "+01:00"]
        ],
    ),
]
PATTERNS = ["a%", "%b", "%", "", "_", "a\\%", "a\\\\", "a\\", "\\a%", "%\\_%", "___", "k", "%σ", "ß%i̇", "%5%"]


def predicate():
    values, literals = rng.choice(FAMILIES)
    value = rng.choice(values)
    if literals in (INTS, REALS) and rng.random() < 0.3:
        value += f" {rng.choice('+-*/%')} {rng.choice([*values, '2', '7', '0.5'])}"

    def other():
        return rng.choices([rng.choice(literals), rng.choice(values), "NULL"], [16, 3, 1])[0]

    negated, operator = rng.choice(["", "NOT "]), rng.choice(["=", "==", "!=", "<>", "<", "<=", ">", ">="])
    forms = [
        f"{value} {operator} {other()}",
        f"{value} {operator} {other()}",
        f"{other()} {operator} {value}",
        f"{value} {negated}IN ({', '.join(other() for _ in range(rng.randint(1, 5)))})",
        f"{value} {negated}BETWEEN {other()} AND {other()}",
        f"({value} IS {negated}DISTINCT FROM {other()})",
        f"{value} IS {negated}NULL",
    ]
    if literals is STRINGS:
        forms += [f"{value} {negated}{like} '{rng.choice(PATTERNS)}'" for like in ["LIKE", "LIKE", "ILIKE"]]
        forms += [f"{rng.choice(['starts_with', 'ends_with', 'contains'])}({value}, {other()})"]
    return rng.choice(forms)


def condition(depth):
    if depth == 0:
        return predicate()
    a, b = condition(depth - 1), condition(rng.randrange(depth))
    return rng.choice(
        [f"{a} AND {b}", f"({a} OR {b})", f"NOT ({a})", f"({a}) IS {rng.choice(['TRUE', 'NOT FALSE'])}"]
    )


def answer(text):
    try:
        return dataset.to_table(columns=["id"], filter=text)["id"].to_pylist()
    except (ValueError, OSError, pa.ArrowException):
        return None


def spelled(value):
    """Returns a literal for an Arrow scalar."""
    kind = value.type
    if pa.types.is_timestamp(kind):
        zone = ', "UTC"' if kind.tz else ""
        return f"arrow_cast({value.value}, 'Timestamp({kind.unit}{zone})')"
    text = str(value.as_py()).replace("'", "''")
    if pa.types.is_floating(kind):
        return f"CAST('{text}' AS double)"
    if pa.types.is_decimal(kind):
        return f"decimal(38,{kind.scale}) '{value.as_py():f}'"
    if pa.types.is_date(kind):
        return f"date '{text}'"
    return text if pa.types.is_integer(kind) or pa.types.is_boolean(kind) else f"'{text}'"


def filters_on(expression):
    """Returns filters that pin an expression to the values which stock Lance gives it."""
    # Outside a call, a projection would give a literal the type of the column beside it.
    projected = f"coalesce{expression}" if expression.startswith("(") else expression
    try:
        values = dataset.to_table(columns={"value": projected})["value"]
    except (ValueError, OSError, pa.ArrowException):
        return [f"({expression}) IS NULL"]  # which the test reports
    literals = sorted({spelled(value) for value in values if value.is_valid})
    rng.shuffle(literals)
    groups = [literals[start::3] for start in range(min(len(literals), 3))]
    tests = [" OR ".join(f"({expression}) = {literal}" for literal in group) for group in groups]
    return [f"({expression}) IS NULL", *tests]


def lines_of(name):
    return (Path(__file__).parent / name).read_text().splitlines()


listed = lines_of("filters.txt") + [text for value in lines_of("values.txt") for text in filters_on(value)]
drawn = [condition(rng.choice([0, 0, 1, 1, 2])) for _ in range(int(sys.argv[3]))]
json.dump(
    [{"filter": text, "listed": text in listed, "ids": answer(text)} for text in listed + drawn], sys.stdout
)
