"""Reads the Arrow stream of `lancebeam plansplits read`."""

import io
import os
import subprocess
import tempfile
import weakref
from typing import IO

import pyarrow as pa

from ._errors import JobError
from ._process import Process
from ._progress import Display

# Arrow reads each message's length by itself, and a length of zero ends the stream.
END_OF_STREAM = bytes(4)


class Output(io.RawIOBase):
    """The process's standard output.

    Arrow takes a stream that stops between two batches for a whole one, so this raises the process's error.
    """

    def __init__(self, flags: list[str]) -> None:
        # Not a pipe, which would fill up while nobody reads it.
        self.events = tempfile.TemporaryFile()
        self.process = Process("plansplits read", subprocess.PIPE, self.events)
        self.stop = weakref.finalize(self, _stop, self.process, self.events, os.getpid())
        # What a read raises once the process is gone. It is empty if the stream was whole.
        self.failure = "the reader was closed before its end"
        self.process.send(flags)

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        if not self.stop.alive:
            if self.failure:
                raise JobError(self.failure)
            return b""
        assert self.process.stdout
        try:
            data = self.process.stdout.read(size)
            if len(data) < size or data == END_OF_STREAM:
                self.finish(is_whole=len(data) == size)
        except BaseException as error:
            self.stop()
            self.failure = str(error) or type(error).__name__
            raise
        return data

    def finish(self, is_whole: bool) -> None:
        self.process.wait()
        self.events.seek(0)
        self.process.follow(self.events, Display())
        if failure := self.process.failure():
            raise failure
        if not is_whole:
            raise JobError("there is no split to read")
        self.failure = ""
        self.stop()


def _stop(process: Process, events: IO[bytes], owner: int) -> None:
    if os.getpid() == owner:  # and not a fork of it
        process.close()
        events.close()


class SplitReader(pa.ipc.RecordBatchStreamReader):  # type: ignore[misc]
    def __init__(self, split: str, flags: list[str]) -> None:
        # The binary has read this file by the time that it gives the schema.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="lancebeam-split-") as file:
            file.write(split)
            file.flush()
            self._output = Output([*flags, "--format=arrow", f"--file={file.name}"])
            super().__init__(self._output)

    def close(self) -> None:
        self._output.stop()
        super().close()
