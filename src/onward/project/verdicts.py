"""How `done` ends: each refusal and what it spends, and the records of a close."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

from onward.base.errors import OnwardError
from onward.base.text import clip, counted, one_line, some
from onward.project import budgeting, remarks
from onward.project.guarding import Work
from onward.proof.evidence import Record
from onward.proof.pins import Finding

if TYPE_CHECKING:
    from onward.proof.runs import Run, Runner

_RECORDED_FINDINGS = 100


def refuse_findings(work: Work, findings: list[Finding]) -> NoReturn:
    from onward.proof.output import masked

    paths = sorted({finding.path for finding in findings})
    first = clip(masked(findings[0].message), 200)  # the summary is all that a person sees later
    summary = f"the guards refuse {counted(len(findings), 'change')} in {some(paths, 3)}: {first}"
    fix = (
        f"undo that and run `onward done {work.task.id}`; if the task needs it, say why with "
        '`--waive "REASON"`, which a person then reviews'
    )
    _refuse(work, "guard-refused", summary, fix, [{"event": "failed", "cause": "guard"}], findings=findings)


def refuse_run(work: Work, runner: Runner, runs: list[Run], failed: Run) -> NoReturn:
    cause = "metric" if failed.outcome == "below-threshold" else "check"
    records = [run.record() for run in runs if not run.reused]
    records.append({"event": "failed", "cause": cause, "signature": failed.signature or failed.outcome})
    said = remarks.on_failure(work.project, work, runner, failed)
    message, fix = failed.refusal(f"onward done {work.task.id}")
    _refuse(work, "check-failed", message, fix, records, runs=runs, remarks=said)


def _refuse(
    work: Work, code: str, message: str, fix: str, records: list[Record], **details: object
) -> NoReturn:
    records[-1] |= {"tree": work.now.fingerprint(), "summary": message}
    task, left = budgeting.spend(work.project, work.task, *work.unrecorded_pins(), *records)
    fix = budgeting.ask_for_more(task) if left.exhausted else fix
    raise OnwardError(code, message, fix, task=task, budget=left, **details)


def require_sign_off(work: Work, runs: list[Run], records: list[Record]) -> None:
    """A sign-off holds for the criteria and the tree that the person saw."""
    task, tree = work.task, work.now.fingerprint()
    if not (criteria := task.says("signoff")):
        return
    for record in work.evidence.attempt:
        said = (record["event"], record.get("of"), record.get("criteria"), record.get("tree", tree))
        if said == ("approval", "sign-off", criteria, tree):
            return
    waiting = {"event": "awaiting", "criteria": criteria, "tree": tree}
    is_new = not any(waiting.items() <= record.items() for record in work.evidence.attempt[-1:])
    work.project.record(task.id, *work.unrecorded_pins(), *records, *[waiting] * is_new)
    fix = (
        f"ask a person to run `onward approve {task.id}`; then, with no file changed, `onward done {task.id}`"
    )
    raise OnwardError(
        "needs-sign-off", f"{task.id} waits for a sign-off: {criteria}", fix, task=task, runs=runs
    )


def waiver(reason: str, findings: list[Finding]) -> Record:
    from onward.proof.output import masked

    kept = [each._replace(message=masked(each.message))._asdict() for each in findings[:_RECORDED_FINDINGS]]
    return {"event": "waiver", "reason": masked(one_line(reason)), "count": len(findings), "findings": kept}


def closing_record(work: Work, runs: list[Run], findings: list[Finding]) -> Record:
    passes = []
    for run in runs:
        failures = remarks.failures_of(work, run)
        passes.append(
            {"command": run.command, "folder": run.folder, "tree": run.tree}
            | {"seen_failing": bool(failures), "flaky": remarks.is_flaky(work, run)}
            | ({} if run.passed else {"outcome": run.outcome})
        )
    proof = "waived" if findings else "proven"
    record: Record = {
        "event": "done",
        "proof": proof,
        "commit": work.head,
        "snapshot": work.now.tree,
        "checks": passes,
    }
    if work.changes.is_partial:
        record["partial"] = True
    if "consumes" in work.task.clauses:
        from onward.project.inputs import fingerprints

        record["consumed"] = fingerprints(work.project, work.task)
    return record
