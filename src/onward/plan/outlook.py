"""Staging the parts of a proposal that make no tasks: stages, candidate directions and document edits."""

from __future__ import annotations

from collections.abc import Sequence

from onward.bank import specs
from onward.bank.layout import MILESTONES, STAGES
from onward.bank.milestones import candidates
from onward.bank.stages import stages
from onward.base.errors import OnwardError, did_you_mean
from onward.base.markdown import Document
from onward.base.text import clip, one_line, printable
from onward.plan.proposal import CandidatePlan, DocumentEdit, Problems, StagePlan
from onward.plan.writer import PlanWriter

DOCUMENTS = ("product.md", "architecture.md", "tech-stack.md", "lessons.md", "test-policy.md")


def stage_stages(writer: PlanWriter, plans: Sequence[StagePlan], problems: Problems) -> dict[str, str]:
    """Returns each stage's ID, under its ID and its name in lower case."""
    path = writer.bank.path(STAGES)
    for plan in plans:
        document = Document(writer.change.read(path) or "# Stages\n")
        known = {each.id: each for each in stages(document)}
        identifier = plan.id.upper() or f"STG-{max((int(name[4:]) for name in known), default=0) + 1:02}"
        given = {
            "Name": printable(plan.name),
            "Intent": printable(plan.intent),
            "Status": "withdrawn" * plan.withdrawn,
        }
        said = {label: value for label, value in given.items() if value.strip()}
        is_current = plan.current or not known or (identifier in known and known[identifier].current)
        if plan.id and identifier not in known:
            problems.error(
                plan.line, "unknown-stage", f"there is no stage {plan.id}", "a new stage has no `id`"
            )
        elif not plan.id and not {"Name", "Intent"} <= said.keys():
            problems.error(plan.line, "missing-value", "a new stage needs a name and an intent", "give both")
        elif not plan.id and one_line(plan.name) in (each.name for each in known.values()):
            problems.error(plan.line, "planned-already", f'the stage "{plan.name}" exists', "give its `id`")
        elif plan.withdrawn and is_current:
            problems.error(
                plan.line, "bad-value", f"{identifier} is current", "make another stage current first"
            )
        else:
            writer.change.write(
                path, _with_stage(document, identifier, said, is_current=plan.current or not known)
            )
    listed = stages(Document(writer.change.read(path) or ""))
    return {name.lower(): each.id for each in listed for name in (each.name, each.id)}


def stage_candidates(writer: PlanWriter, plans: Sequence[CandidatePlan], problems: Problems) -> None:
    if not plans:
        return
    path = writer.bank.path(MILESTONES)
    document = writer.intact(path)
    known = {each.direction.lower(): each.direction for each in candidates(document)}
    new, dropped = [], []
    for plan in plans:
        direction = specs.as_cell(plan.direction)
        if plan.drop and direction.lower() in known:
            dropped.append(known.pop(direction.lower()))
        elif plan.drop:
            message = (
                f'there is no candidate "{clip(direction, 60)}".{did_you_mean(direction, known.values())}'
            )
            problems.error(plan.line, "unknown-candidate", message, "see `onward candidate`")
        elif not direction:
            problems.error(plan.line, "missing-value", "a candidate needs a direction", "give one")
        elif direction.lower() in known:
            problems.error(
                plan.line, "planned-already", f'"{clip(direction, 60)}" is a candidate', "leave it out"
            )
        else:
            known[direction.lower()] = direction
            new.append((plan.direction, plan.why, plan.trigger))
    writer.change.write(path, specs.with_candidates(document, new, dropped))


def stage_documents(
    writer: PlanWriter, edits: Sequence[DocumentEdit], problems: Problems
) -> list[DocumentEdit]:
    """Returns the edits that replace something, each with its full `path` and what it replaces as `old`."""
    replacing = []
    for edit in edits:
        try:
            replacing.append(_stage_document(writer, edit))
        except OnwardError as error:
            problems.error(edit.line, error.code, error.message, error.fix)
    return [edit for edit in replacing if edit.old.strip() and edit.old.strip() not in edit.text]


def _stage_document(writer: PlanWriter, edit: DocumentEdit) -> DocumentEdit:
    name = edit.path.removeprefix(writer.bank.path("")).removeprefix("memory-bank/")
    if name not in DOCUMENTS:
        message = f'a proposal cannot edit "{clip(edit.path, 60)}"'
        raise OnwardError("bad-document", message, f"name one of {', '.join(DOCUMENTS)}")
    path = writer.bank.path(f"memory-bank/{name}")
    document = Document(writer.change.read(path) or "")
    text = edit.text.replace("\r\n", "\n")
    block, section = text.strip("\n") + "\n", document.section(one_line(edit.section))
    level = section.level if section else 2 if edit.section else 0
    if edit.old:
        old = edit.old.replace("\r\n", "\n").replace("\n", document.newline)
        if (count := str(document).count(old)) != 1:
            message = f"`old` is in {name} {count} times"
            raise OnwardError("bad-document", message, "quote text that is there exactly once")
        new = str(document).replace(old, text.replace("\n", document.newline))
    elif not text.strip():
        raise OnwardError("missing-value", f"the edit of {name} has no text", "give `text`")
    elif any(heading.level <= level for heading in Document(block).headings):
        message = f'the text for "{edit.section}" has a heading that would end the section'
        raise OnwardError("bad-document", message, "use deeper headings, or one edit a section")
    elif section:
        new = document.replaced(
            section.at + 1, section.end, f"\n{block}" + "\n" * (section.end < len(document.lines))
        )
    else:
        heading = f"## {specs.as_heading(edit.section)}\n\n" if edit.section else ""
        new = document.with_block(len(document.lines), heading + block)
    if any(not fence.closed for fence in Document(new).fences):
        raise OnwardError("bad-document", f"{name} would have an open fence", "close the fence")
    writer.change.write(path, new)
    body = "".join(document.lines[section.at + 1 : section.end]) if section else ""
    return edit._replace(path=path, old=edit.old or body)


def _with_stage(document: Document, identifier: str, said: specs.Said, *, is_current: bool) -> str:
    lines = {each.id: each.line - 1 for each in stages(document)}
    if heading := next((each for each in document.headings if each.at == lines.get(identifier)), None):
        document = Document(specs.with_fields(document, heading.at + 1, heading.end, said))
    else:
        document = Document(
            document.with_block(len(document.lines), f"## {identifier}\n\n{specs.fields_text(said)}")
        )
    if not is_current:
        return str(document)
    return specs.with_fields(document, 0, stages(document)[0].line - 1, {"Current stage": identifier})
