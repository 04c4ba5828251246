"""The result of `verify` as text, as JUnit XML and as GitHub annotations."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING

from onward.base.text import clip, counted, first_lines, indent, printable, some
from onward.views import View
from onward.views.github import annotation
from onward.views.proof import runs_view

if TYPE_CHECKING:
    from onward.project.verifying import Verdict, Verified

_SHOWN = 10


def verify_view(result: Verified) -> View:
    failed = [each for each in result.verdicts if not each.passed]
    claimed = [each for each in result.verdicts if each.outcome == "claimed"]
    counts = Counter(each.outcome for each in result.verdicts)
    tally = ", ".join(f"{count} {outcome}" for outcome, count in counts.items()) or "nothing to verify"
    lines = [
        f"{'passed' if result.passed else 'failed'}: {tally} ({counted(len(result.runs), 'command')} run)"
    ]
    lines += [f"error: {problem}; {problem.fix}" for problem in result.problems[:_SHOWN]]
    shown = [
        f"{each.outcome}: {each.id} {clip(each.title, 80)}\n{indent(_details(each, 5))}" for each in failed
    ]
    lines += first_lines(shown, _SHOWN)
    lines += runs_view([run for run in result.runs if not run.passed][:3]) + result.lessons[:_SHOWN]
    for why in list(dict.fromkeys(each.message for each in claimed))[:_SHOWN]:
        lines.append(f"claimed: {some([each.id for each in claimed if each.message == why])}: {why}")
    if moved := [
        f"{each.id} ({some(each.inputs)})" for each in result.verdicts if each.inputs and each.passed
    ]:
        lines.append(f"Inputs changed since the proof: {some(moved)}")
    if any(each.failed for each in failed):
        lines.append('If a check is out of date: `onward verify replace "OLD" "NEW" --reason "WHY"`')
        return [*lines, "Next: fix the cause, then onward verify"]
    can_prove = any(each.message.endswith("pass now") for each in claimed)
    return [*lines, f"Next: onward {'inbox' if failed else 'verify --prove' if can_prove else 'next'}"]


def junit(result: Verified) -> bytes:
    """One test case for each verdict. A claimed row is skipped, and an unreadable file is an error."""
    from xml.etree import ElementTree

    def add(parent: ElementTree.Element, tag: str, text: str = "", **named: object) -> ElementTree.Element:
        element = ElementTree.SubElement(
            parent, tag, {key: _as_xml(str(value)) for key, value in named.items()}
        )
        element.text = _as_xml(text)
        return element

    root, verdicts = ElementTree.Element("testsuites"), result.verdicts
    suite = add(
        root,
        "testsuite",
        name="onward verify",
        tests=len(verdicts) + len(result.problems),
        failures=sum(not each.passed for each in verdicts),
        errors=len(result.problems),
        skipped=sum(each.outcome == "claimed" for each in verdicts),
        time=f"{sum(run.seconds for run in result.runs):.3f}",
    )
    tails = {run.command: run.tail for run in result.runs if not run.passed}
    for each in verdicts:
        case = add(suite, "testcase", classname=each.id, name=each.title, file=each.path, line=each.line)
        if not each.passed:
            text = "\n".join([_details(each), *(tails[command] for command in each.failed)])
            add(case, "failure", text, message=each.message, type=each.outcome)
        elif each.outcome == "claimed":
            add(case, "skipped", message=f"claimed: {each.message}")
    for problem in result.problems:
        case = add(
            suite, "testcase", classname=problem.path, name=problem.rule, file=problem.path, line=problem.line
        )
        add(case, "error", problem.fix, message=problem.message)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def github_annotations(result: Verified) -> list[str]:
    """GitHub's workflow commands."""
    lines = [annotation("error", each.path, each.line, each.rule, each.message) for each in result.problems]
    for each in result.verdicts:
        if not each.passed or each.outcome == "claimed":
            level = "warning" if each.passed else "error"
            lines.append(annotation(level, each.path, each.line, f"{each.id} {each.outcome}", _details(each)))
    return lines


def _details(verdict: Verdict, commits: int | None = None) -> str:
    lines = [clip(verdict.message, 600)]
    if verdict.inputs:
        lines.append(f"inputs that changed: {some(verdict.inputs)}")
    if verdict.commits:
        lines += ["commits since its proof:", *(f"  {clip(each, 100)}" for each in verdict.commits[:commits])]
        lines += ["  and older ones"] if commits and len(verdict.commits) > commits else []
    return "\n".join(lines)


def _as_xml(text: str) -> str:
    return re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", printable(text))
