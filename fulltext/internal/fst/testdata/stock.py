"""Prints the token dictionary that stock Lance makes of a file's lines."""

import sys
from pathlib import Path

import lance
import pyarrow as pa
from lance.file import LanceFileReader

source = Path(sys.argv[1])
table = source.parent / "table"
dataset = lance.write_dataset(pa.table({"text": source.read_bytes().decode().split("\n")}), table)
off = dict(lower_case=False, ascii_folding=False, stem=False, remove_stop_words=False, max_token_length=None)
dataset.create_scalar_index("text", "INVERTED", base_tokenizer="raw", num_workers=1, **off)
(file,) = table.glob("_indices/*/part_*_tokens.lance")
sys.stdout.buffer.write(LanceFileReader(str(file)).read_all().to_table()["_token_fst_bytes"][0].as_py())
