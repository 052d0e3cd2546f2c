"""`python -m kiln` runs the command."""

import os
import signal
import sys

from ._library import prefix

if __name__ == "__main__":
    # Python ignores this signal, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(os.path.join(prefix(), "bin", "kiln"), ["kiln", *sys.argv[1:]])
