"""config.toml, kept as JSON so that most commands need no TOML parser."""

from __future__ import annotations

import json

from onward.bank.layout import CONFIG, Bank
from onward.base.config import Settings, parse_toml
from onward.base.errors import Problem
from onward.index.scan import scan_files
from onward.index.store import Database, Files, Index, Source, forget, report


def read_settings(bank: Bank) -> Settings:
    path = bank.path(CONFIG)
    source = Source("settings", lambda: scan_files(bank.root, [path]), _load)
    index = Index(bank.root, bank.cache, "settings-1", "CREATE TABLE settings(path, json)", [source])
    index.refresh()
    for problem in index.problems():
        raise problem.refusal()
    rows = index.query("SELECT json FROM settings")
    return Settings(path, json.loads(rows[0][0]) if rows else {})


def _load(database: Database, files: Files) -> None:
    import re

    for path, text in files:
        forget(database, path, "settings")
        try:
            values = json.dumps(parse_toml(text or ""), default=str)
            database.execute("INSERT INTO settings VALUES (?, ?)", (path, values))
        except (ValueError, RecursionError) as error:
            line = re.search(r"line (\d+)", str(error))
            problem = Problem("bad-config", path, int(line[1]) if line else 1, str(error), "correct the TOML")
            report(database, "settings", [problem])
