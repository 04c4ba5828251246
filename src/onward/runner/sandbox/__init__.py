"""Where a worker's commands, and the checks on its code, run."""

from __future__ import annotations

from onward.base import system
from onward.runner.options import Options
from onward.runner.sandbox.bubblewrap import Bubblewrap
from onward.runner.sandbox.container import Container
from onward.runner.sandbox.shell import Sandbox
from onward.runner.stops import Stop


def choose_sandbox(options: Options, environment: dict[str, str]) -> Sandbox:
    """Bubblewrap where it works, else a container, else, and only with consent, the host's shell."""
    if system.IS_WINDOWS:  # nor has it the change times by which a worker's edits are noticed
        raise Stop("no-sandbox", "Onward cannot confine a worker on Windows", "run it in WSL")
    if options.sandbox == "auto":
        names = ["bubblewrap", *(("podman", "docker") if options.image else ())]
    else:
        names = [] if options.sandbox == "none" else [options.sandbox]
    causes = []
    for name in names:
        sandbox = (Bubblewrap if name == "bubblewrap" else Container)(name, options, environment)
        if not (cause := sandbox.probe()):
            return sandbox
        causes.append(f"{name}: {cause}")
    if options.allow_unsandboxed_shell and options.sandbox in ("auto", "none"):
        return Sandbox("none", options, environment)
    raise Stop(
        "no-sandbox",
        f"there is no sandbox ({'; '.join(causes) or 'none was asked for'})",
        "install bubblewrap, or name a local Podman or Docker image with --image; "
        "on a machine that you can afford to lose, --allow-unsandboxed-shell does without",
    )
