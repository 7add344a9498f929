"""Runs the built commands."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class Command:
    """Keyword arguments become flags: name=value is --name value, True is --name, a list repeats."""

    def __init__(self, name, *words):
        self.path, self.words = ROOT / "bin" / name, words
        assert self.path.exists(), f"run `make build` first: there is no {self.path}"

    def argv(self, *args, **flags):
        argv = [str(self.path), *self.words, *map(str, args)]
        for name, values in flags.items():
            for value in values if isinstance(values, list) else [values]:
                argv += [f"--{name}"] if value is True else [f"--{name}", str(value)]
        return argv

    def run(self, *args, stdin=None, **flags):
        return subprocess.run(
            self.argv(*args, **flags), input=stdin, capture_output=True, text=True, timeout=300
        )

    def __call__(self, *args, **flags):
        """Returns the standard output of a call that must succeed."""
        done = self.run(*args, **flags)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *args, **flags):
        return json.loads(self(*args, json=True, **flags))

    def fails(self, *args, code=1, **flags):
        """Returns the standard error of a call that must fail cleanly."""
        done = self.run(*args, **flags)
        assert done.returncode == code, (done.returncode, done.stdout, done.stderr)
        assert "goroutine" not in done.stderr, done.stderr
        return done.stderr


def files_of(folder):
    """Every file and folder with its size, to show that a call changed nothing."""
    return {str(p.relative_to(folder)): p.is_file() and p.stat().st_size for p in Path(folder).rglob("*")}
