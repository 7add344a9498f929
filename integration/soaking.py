"""What the tests that `make soak` runs for longer have in common."""

import os

LONG = bool(os.environ.get("LANCEBEAM_SOAK"))
SEED = int(os.environ.get("LANCEBEAM_SEED", "1"))
KILLS = int(os.environ.get("LANCEBEAM_KILLS", "3"))
MIXES = int(os.environ.get("LANCEBEAM_MIXES", "1"))
STEPS = int(os.environ.get("LANCEBEAM_STEPS", "25"))


def count(what, number):
    """Prints a figure for scripts/soak.sh to add up."""
    print(f"\ncount: {what} {number}")
