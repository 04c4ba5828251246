"""Check the installation, the bank and each host's hooks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

if TYPE_CHECKING:
    from onward.hosts.doctor import Finding

GROUP = "setup"


def configure(parser: Parser) -> None:
    """No arguments."""


def run(project: Project, args: Args) -> Reply:
    from onward.hosts.doctor import doctor

    return findings_reply(doctor(project))


def findings_reply(findings: list[Finding]) -> Reply:
    is_well = all(finding.state != "failed" for finding in findings)
    lines = [
        f"{finding.state}: {finding.check}: {finding.message}" + f"\n  fix: {finding.fix}" * bool(finding.fix)
        for finding in findings
    ]
    ending = "Next: onward brief" if is_well else "Next: fix what failed, then `onward doctor`"
    return Reply({"ok": is_well, "findings": findings}, [*lines, ending], 0 if is_well else 1)
