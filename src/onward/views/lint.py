"""Lint's findings as text, and as annotations for GitHub Actions."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from onward.base.text import clip, counted, one_line
from onward.views import View
from onward.views.github import annotation

if TYPE_CHECKING:
    from onward.lint.run import Report


def report_view(report: Report, limit: int) -> View:
    findings, read = (
        report.findings,
        counted(report.pages, "instruction file") + " and the bank" * report.bank,
    )
    lines = [f"Fixed {each}" for each in report.fixed]
    if not findings:
        return [*lines, f"No findings in {read}."]
    for each in findings[:limit]:
        lines.append(
            f"{each.path}:{each.line}: {each.severity} [{each.rule}] {clip(one_line(each.message), 300)}"
        )
        lines.append(f"  fix: {each.fix}")
    if hidden := Counter(each.rule for each in findings[limit:]):
        lines.append(
            f"Not shown: {', '.join(f'{count} {rule}' for rule, count in hidden.most_common())}; raise --limit."
        )
    mechanical = any("lint --fix" in each.fix for each in findings)
    step = "onward lint --fix" if mechanical else "fix them, or mark a line `<!-- onward-lint: off RULE -->`"
    return [*lines, f"{counted(len(findings), 'finding')} in {read}.", f"Next: {step}"]


def github_view(report: Report) -> View:
    return [
        annotation(each.severity, each.path, each.line, each.rule, f"{each.message} (fix: {each.fix})")
        for each in report.findings
    ]
