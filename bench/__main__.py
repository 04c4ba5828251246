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
# Suites see this Onward on PATH, as hooks do, and none of the user's own settings.
for variable in [each for each in os.environ if each.startswith("XDG_") or each.endswith(("_HOME", "_DIR"))]:
    del os.environ[variable]
os.environ["PATH"] = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
for name in sys.argv[1:] or [name for name in names if name not in ("__main__", "timing")]:
    with tempfile.TemporaryDirectory(prefix="onward-bench-") as folder:
        os.environ["HOME"] = f"{folder}/home"
        importlib.import_module(f"bench.{name}").run(Path(folder))
