"""Prints the words that stock Lance drops in each language, and how many were tried, as JSON.

    dropped.py LISTS DICTIONARIES STRIDE

It tries every language's stop words, and of the language's dictionary the short words
and every STRIDE'th of the others.
"""

import json
import sys
from pathlib import Path

import lance

lists, dictionaries, stride = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
listed = {word for path in lists.glob("*.txt") for word in path.read_text("utf-8").split()}
result = {}
for path in dictionaries.glob("*.words"):
    dictionary = path.read_text("utf-8").split()
    chosen = dictionary[::stride] + [word for word in dictionary if len(word) <= 4]
    words = listed.union(chosen, map(str.lower, chosen))
    kept = lance.tokenize(
        " ".join(words),
        base_tokenizer="whitespace",
        language=path.stem,
        max_token_length=None,
        lower_case=False,
        stem=False,
        remove_stop_words=True,
        ascii_folding=False,
    )
    result[path.stem] = {"Tried": len(words), "Dropped": sorted(words - {token.text for token in kept})}
json.dump(result, sys.stdout)
