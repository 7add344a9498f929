"""Downloads Debian's dictionaries, on which the stemmers and stop words are tested.

    dictionaries.py FOLDER

For each language it writes Language.words, and Language.suffixes and Language.prefixes
from the dictionary's affix rules if it has any: UTF-8, one a line. It installs nothing.
"""

import gzip
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# The package, its file under usr/share, and the file's encoding.
SOURCES = {
    "Arabic": ("hunspell-ar", "hunspell/ar.dic", "utf-8"),
    "Danish": ("wdanish", "dict/danish", "utf-8"),
    "Dutch": ("wdutch", "dict/dutch", "utf-8"),
    "English": ("wamerican-huge", "dict/american-english-huge", "utf-8"),
    "Finnish": ("dict-freedict-fin-eng", "dictd/freedict-fin-eng.index", "utf-8"),
    "French": ("wfrench", "dict/french", "utf-8"),
    "German": ("wngerman", "dict/ngerman", "utf-8"),
    "Greek": ("myspell-el-gr", "hunspell/el_GR.dic", "iso-8859-7"),
    "Hungarian": ("hunspell-hu", "hunspell/hu_HU.dic", "utf-8"),
    "Italian": ("witalian", "dict/italian", "utf-8"),
    "Norwegian": ("hunspell-no", "hunspell/nb_NO.dic", "latin-1"),
    "Portuguese": ("wportuguese", "dict/portuguese", "utf-8"),
    "Romanian": ("hunspell-ro", "hunspell/ro_RO.dic", "utf-8"),
    "Russian": ("hunspell-ru", "hunspell/ru_RU.dic", "utf-8"),
    "Spanish": ("hunspell-es", "hunspell/es_ES.dic", "utf-8"),
    "Swedish": ("wswedish", "dict/swedish", "latin-1"),
    "Tamil": ("aspell-ta", "aspell/ta.cwl.gz", "utf-8"),
    "Turkish": ("hunspell-tr", "hunspell/tr_TR.dic", "utf-8"),
}


def expand_aspell(data: bytes) -> bytes:
    """Each word starts with the number of bytes it shares with the last; 30 says that more follow."""
    words = [b""]
    for shared, more, rest in re.findall(rb"(?:([\x00-\x1d])|\x1e(.))([^\x00-\x1f]*)", data[1:], re.DOTALL):
        words.append(words[-1][: shared[0] if shared else 30 + more[0]] + rest)
    return b"\n".join(words)


def read_words(path: Path, encoding: str) -> list[str]:
    data = path.read_bytes()
    if path.suffix == ".gz":
        data = expand_aspell(gzip.decompress(data))
    # Flags follow a slash, and other fields a tab.
    return re.findall(r"^[^/\t\r\n]+", data.decode(encoding), re.MULTILINE)


def read_affixes(dictionary: Path, encoding: str, kind: str) -> list[str]:
    if dictionary.suffix != ".dic":
        return []
    # Hungarian's flags are bytes that are not UTF-8.
    text = dictionary.with_suffix(".aff").read_text(encoding, errors="replace")
    rules = re.findall(rf"^{kind}[ \t]+\S+[ \t]+\S+[ \t]+([^\s/\d]+)", text, re.MULTILINE)
    return sorted(set(rules))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        packages = [package for package, _, _ in SOURCES.values()]
        download = subprocess.run(
            ["apt-get", "download", "-qq", *packages], cwd=scratch, capture_output=True, text=True
        )
        if download.returncode:
            sys.exit(f"{download.stderr}Could not download the dictionaries. Try `apt-get update` first.")
        for archive in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", archive, scratch], check=True)
        for language, (_, name, encoding) in SOURCES.items():
            path = Path(scratch, "usr/share", name)
            for kind, lines in (
                ("words", read_words(path, encoding)),
                ("suffixes", read_affixes(path, encoding, "SFX")),
                ("prefixes", read_affixes(path, encoding, "PFX")),
            ):
                (folder / f"{language}.{kind}").write_text("\n".join(lines), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
