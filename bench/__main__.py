"""Run the suites that are named, or all."""

import importlib
import os
import pkgutil
import platform
import sys
import tempfile
from pathlib import Path

names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores")
for name in sys.argv[1:] or [name for name in names if name not in ("__main__", "timing")]:
    with tempfile.TemporaryDirectory(prefix="onward-bench-") as folder:
        os.environ.update(XDG_DATA_HOME=f"{folder}/data", XDG_STATE_HOME=f"{folder}/state")
        importlib.import_module(f"bench.{name}").run(Path(folder))
