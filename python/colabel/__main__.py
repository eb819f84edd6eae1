"""The `colabel` command."""

import signal
import sys

from colabel._backend import native


def main() -> int:
    """Run the command on the process's arguments, and give its exit status."""
    # The command handles Ctrl-C itself. Python would raise KeyboardInterrupt as well, after a daemon's clean stop.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return 0 if native.command_line(["colabel", *sys.argv[1:]]) else 1


if __name__ == "__main__":
    sys.exit(main())
