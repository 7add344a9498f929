"""Prints stock Lance's tokens of a file's text: in words, in lower case, and folded."""

import sys
from pathlib import Path

import lance

text = Path(sys.argv[1]).read_bytes().decode()
plain = dict(
    lower_case=False, ascii_folding=False, stem=False, remove_stop_words=False, max_token_length=None
)
for options in [
    dict(base_tokenizer="simple"),
    dict(base_tokenizer="raw", lower_case=True),
    dict(base_tokenizer="raw", ascii_folding=True),
]:
    tokens = lance.tokenize(text, **plain | options)
    sys.stdout.buffer.write("".join(token.text for token in tokens).encode() + b"\xff")
