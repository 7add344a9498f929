"""Runs the binary. internal/cli/python.go is the other end, and describes the protocol."""

import contextlib
import json
import logging
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterable
from typing import IO

from ._errors import ConflictError, Error, JobError, UsageError
from ._progress import Display, Progress

BINARY = os.path.join(os.path.dirname(__file__), "lancebeam")

log = logging.getLogger("lancebeam")


class Process(subprocess.Popen[bytes]):
    """One run of a command."""

    def __init__(self, command: str, stdout: int | IO[bytes], stderr: int | IO[bytes]) -> None:
        # In a session of its own it gets a Ctrl-C once, from us. A second signal would end it mid-commit.
        argv = [BINARY, *command.split(), "--from_python"]
        super().__init__(argv, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, start_new_session=True)
        self.message = ""
        self.other_output = ""

    def send(self, flags: list[str]) -> None:
        assert self.stdin
        with contextlib.suppress(BrokenPipeError):  # its exit code will say more
            self.stdin.write(b"".join(os.fsencode(flag) + b"\0" for flag in flags) + b"\0")
            self.stdin.flush()

    def follow(self, events: Iterable[bytes], display: Display) -> None:
        for line in events:
            # Anything else is Beam's log, or a crash.
            match json.loads(line) if line.startswith(b'{"event":') and line.endswith(b"}\n") else None:
                case {"event": "progress", "progress": progress}:
                    display.update(Progress(**progress))
                case {"event": "next_job"}:
                    display.next_job()
                case {"event": "note", "text": text}:
                    display.erase()
                    log.warning("lancebeam: %s", text)
                case {"event": "error", "text": text}:
                    self.message = text
                case _:
                    text = line.decode(errors="replace")
                    log.info("%s", text.rstrip())
                    self.other_output = (self.other_output + text)[-10_000:]

    def failure(self) -> Error | None:
        """Waits for the process to end."""
        code = self.wait()
        if code == 0:
            return None
        if self.message:
            return {2: UsageError, 3: ConflictError}.get(code, JobError)(self.message)
        # Not by its code, since a Go program that crashes exits 2.
        how = f"was ended by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
        return JobError(f"the lancebeam process {how}\n{self.other_output}".strip())

    def close(self) -> None:
        self.kill()
        self.wait()
        for pipe in filter(None, [self.stdin, self.stdout, self.stderr]):
            with contextlib.suppress(BrokenPipeError):
                pipe.close()


def run(command: str, flags: list[str], display: Display) -> tuple[bytes, Error | None]:
    """Returns what a command printed, and its failure. An exception, such as Ctrl-C's, stops the command."""
    with (
        tempfile.TemporaryFile() as output,
        contextlib.closing(Process(command, output, subprocess.PIPE)) as process,
    ):
        assert process.stderr
        try:
            process.send(flags)
            process.follow(process.stderr, display)
            failure = process.failure()
        except BaseException as interruption:
            # The job keeps its finished work, or completes a commit. A second Ctrl-C ends this wait.
            process.terminate()
            process.follow(process.stderr, Display())
            interruption.add_note(f"lancebeam: {process.failure() or 'the job had already finished'}")
            raise
        finally:
            display.erase()
        output.seek(0)
        return output.read(), failure
