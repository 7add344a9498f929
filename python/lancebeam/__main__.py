"""The lancebeam command, which replaces this process with the binary."""

import os
import signal
import sys

from ._process import BINARY


def main() -> None:
    # Python ignores SIGPIPE, and the binary would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(BINARY, ["lancebeam", *sys.argv[1:]])


if __name__ == "__main__":
    main()
