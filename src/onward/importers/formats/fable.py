"""Fable Harness: notes and decision traces. Its traces are self-reported, so they arrive as notes."""

import posixpath

from onward.importers.harvest import Harvest, listed, stem, text_of
from onward.memory.notes import title_of

PLACES = (".codex", ".claude", ".agents")
MARKS = ("notes/*/**/*.md", "decision-traces/*.md")
_GENERATED = {"_index.md", "_moc", "_inbox"}
_STATUSES = {"superseded": "superseded", "archived": "retired"}


def read(harvest: Harvest, folder: str) -> None:
    for path, text in harvest.texts(folder, "notes/**/*.md"):
        if _GENERATED.intersection(path.removeprefix(folder).split("/")):
            harvest.skip(path, "is an index or inbox page")
            continue
        fields, body = harvest.front_matter(path, text)
        is_decision = text_of(fields.get("type")).lower() == "canonical-decision"
        status = text_of(fields.get("status")).lower()
        # An active decision's scope is unique. Other notes share theirs freely, so it stays in their text.
        scope = text_of(fields.pop("scope", "")) if is_decision else ""
        beside = posixpath.dirname(path)
        harvest.note(
            path,
            body,
            path.removeprefix(f"{folder}/notes/").rpartition(".")[0],
            fields,
            kind="decision" if is_decision else "fact",
            title=title_of(body) or text_of(fields.get("thesis")),
            status=_STATUSES.get(status, "active"),
            scope=scope,
            tags=listed(fields.get("tags")),
            confirmed=text_of(fields.get("last_verified")),
            supersedes=[stem(name) for name in listed(fields.get("supersedes"))],
            links=[
                posixpath.normpath(f"{beside}/{name}")
                for key in ("sources", "links")
                for name in listed(fields.get(key))
            ],
        )
    traces = dict(harvest.texts(folder, "decision-traces/*.md"))
    originals = set(traces.values())
    for path, text in harvest.texts(folder, "memory/dormant/items/**/*.md"):
        if text in originals:
            harvest.skip(path, "is a dormant copy of a trace")
        else:
            traces[path] = text
    for path, text in traces.items():
        harvest.note(path, text, f"traces/{stem(path)}", tags=["trace"])
