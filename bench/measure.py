"""Runs a command, and adds a last line to its output: its seconds, CPU seconds and peak bytes.

This is a process of its own because a child's peak memory starts at its parent's.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    seconds = time.perf_counter() - start
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"\n{seconds} {usage.ru_utime + usage.ru_stime} {peak}")
    sys.exit(os.waitstatus_to_exitcode(status))
