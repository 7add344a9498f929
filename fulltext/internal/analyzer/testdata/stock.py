"""Reads a JSON list of cases, and prints stock Lance's tokens and positions for each text of each."""

import json
import sys
from pathlib import Path

import lance


def tokens(text, options):
    return " ".join(f"{token.position}:{token.text}" for token in lance.tokenize(text, **options))


cases = json.loads(Path(sys.argv[1]).read_bytes())
print(json.dumps([[tokens(text, case["Options"]) for text in case["Texts"]] for case in cases]))
