"""The `onward` program."""

import os
import sys

from onward.cli import main


def run() -> None:
    code = main()
    if "threading" in sys.modules:  # a thread or child may still have work to finish
        sys.exit(code)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)  # taking the interpreter apart would be a tenth of a hook's time


if __name__ == "__main__":
    run()
