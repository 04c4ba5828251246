"""The index of tasks, milestones, history, stages and harnesses. Parsers load only when a file changed."""

from __future__ import annotations

from onward.bank.layout import HISTORY, STAGES, Bank
from onward.index.scan import Listing, scan_files, scan_folder
from onward.index.store import Database, Files, Index, Source

SOURCE = "plan"

# `tasks.key` is the ID's end in lower case. `deps.name` is as written and `deps.target` what it resolves
# to. `milestones` is derived from `documents` and `listed` after each load.
_SCHEMA = """
CREATE TABLE tasks(
    path, line, id TEXT COLLATE NOCASE, key TEXT, milestone, title, state, notes, clauses,
    derived, retired, text, columns, UNIQUE(path, line));
CREATE INDEX tasks_by_id ON tasks(id, state);
CREATE INDEX tasks_by_key ON tasks(key);
CREATE INDEX tasks_by_state ON tasks(path, state, line, id);
CREATE INDEX superseded_tasks ON tasks(notes) WHERE state = 'historical';
CREATE TABLE deps(path, line, milestone, name, target TEXT COLLATE NOCASE, bare);
CREATE INDEX deps_by_row ON deps(path, line, target);
CREATE INDEX deps_by_target ON deps(target);
CREATE INDEX bare_deps ON deps(name) WHERE bare;
CREATE TABLE reusable(path PRIMARY KEY, lines);
CREATE TABLE documents(path, line, id, kind, title, fields, outcome, delivered);
CREATE INDEX documents_by_id ON documents(id);
CREATE INDEX documents_by_path ON documents(path);
CREATE TABLE needs(path, line, milestone, target TEXT COLLATE NOCASE);
CREATE INDEX needs_by_path ON needs(path);
CREATE INDEX needs_by_milestone ON needs(milestone);
CREATE TABLE listed(path, line, id, retired);
CREATE INDEX listed_by_path ON listed(path);
CREATE INDEX listed_by_id ON listed(id);
CREATE TABLE milestones(
    id TEXT COLLATE NOCASE, path PRIMARY KEY, title, kind, rank NOT NULL, outcome, delivered, retired NOT NULL,
    waiting);
CREATE INDEX milestones_by_id ON milestones(id);
CREATE UNIQUE INDEX milestones_by_rank ON milestones(retired, rank);
CREATE TABLE candidates(path, direction, why_deferred, promotion, line);
CREATE TABLE lanes(path, letter, meaning);
CREATE TABLE stages(path, id, name, intent, current, line);
CREATE TABLE harnesses(path, name, command, line)
"""


def plan_index(bank: Bank) -> Index:
    def scan() -> Listing:
        return (
            scan_folder(bank.root, bank.path("memory-bank"), (".md", ".MD"))
            | scan_folder(bank.root, bank.path(HISTORY), (".md", ".MD"))
            | scan_files(bank.root, [bank.path(STAGES)])
        )

    def load(database: Database, files: Files) -> None:
        from onward.index.plan_link import link_files
        from onward.index.plan_load import load_file

        reshaped = [path for path, text in files if load_file(database, bank, path, text)]
        link_files(database, is_reshaped=bool(reshaped))

    return Index(bank.root, bank.cache, "plan-5", _SCHEMA, [Source(SOURCE, scan, load)])
