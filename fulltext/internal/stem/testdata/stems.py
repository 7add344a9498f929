"""Has stock Lance stem the JSON list in each Language.words of a folder, into Language.stems."""

import json
import re
import sys
from pathlib import Path

import lance

# The whitespace tokenizer takes many words in one call, but would split or drop the others.
is_plain = re.compile(r"\S+").fullmatch


def stems(text, tokenizer, language):
    tokens = lance.tokenize(
        text,
        base_tokenizer=tokenizer,
        language=language,
        max_token_length=None,
        lower_case=False,
        stem=True,
        remove_stop_words=False,
        ascii_folding=False,
    )
    return [token.text for token in tokens]


for path in Path(sys.argv[1]).glob("*.words"):
    words = json.loads(path.read_bytes())
    plain = iter(stems(" ".join(filter(is_plain, words)), "whitespace", path.stem))
    result = [next(plain) if is_plain(word) else stems(word, "raw", path.stem)[0] for word in words]
    assert next(plain, None) is None
    path.with_suffix(".stems").write_text(json.dumps(result, ensure_ascii=False), "utf-8")
