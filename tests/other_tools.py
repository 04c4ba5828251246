"""Writing what other tools write, and importing it."""

import json

import onward
from onward.importers import import_from
from onward.memory.notes import read_note
from onward.memory.stores import store


def beads(repo, *issues):
    lines = (each if isinstance(each, str) else json.dumps(each) for each in issues)
    repo.write(".beads/issues.jsonl", "\n".join(lines))


def issue(name, status="open", after=(), parent=None, **fields):
    links = [{"depends_on_id": each, "type": "blocks"} for each in after]
    links += [{"depends_on_id": parent, "type": "parent-child"}] * bool(parent)
    return {"id": name, "title": f"Do {name}", "status": status, "dependencies": links, **fields}


def run(repo, format, path=None):
    project = onward.open(repo.root)
    done = import_from(project, format, path, apply=True)
    assert project.status().problems == [] and repo.json("lint", "onward")["findings"] == []
    return project, done


def note(project, name, where="project"):
    notes = store(project.bank, where)
    return read_note(notes, notes.file(name), notes.bank.read(f"notes/{name}.md"))[0]
