"""Give this repository a bank, and tell agents about it in AGENTS.md."""

from onward.bank.layout import TECH_STACK
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "setup"


def configure(parser: Parser) -> None:
    parser.add_argument(
        "--check",
        action="append",
        default=[],
        metavar="CMD",
        help="a command that every task must pass; default: the test command found",
    )


def run(project: Project, args: Args) -> Reply:
    import shlex

    from onward.importers import find_sources

    founded = project.init(checks=args.check)
    wrote = [f"Wrote {path}" for path in founded.written] or ["Nothing to change."]
    checks = [f"Check: {command}" for command in founded.checks]
    if args.check and len(checks) > len(set(args.check)):
        checks.append(f"To correct or remove one, edit its row in {project.bank.path(TECH_STACK)}.")
    none = ['No project check yet. Add one with `onward init --check "COMMAND"`.']
    found = [
        f"Found {name} in {path}: preview it with `onward import {name} {shlex.quote(path)}`"
        for name, path in find_sources(project)
    ]
    is_guess = bool(founded.checks and not args.check and project.bank.path(TECH_STACK) in founded.written)
    guess = f"That is a guess, not yet run. If it is wrong, correct it in {project.bank.path(TECH_STACK)}."
    checks += [guess] * is_guess
    ending = "Next: onward check" if is_guess else "Next: onward brief"
    return Reply(founded, [*wrote, *(checks or none), *found, ending])
