"""An index of all evidence files, for questions about many tasks at once."""

from __future__ import annotations

from onward.bank.layout import Bank
from onward.index.scan import glance_at, scan_folder
from onward.index.store import Database, Files, Index, Source, forget
from onward.proof.evidence import FOLDER, Evidence

_SCHEMA = "CREATE TABLE evidence(path PRIMARY KEY, subject, proof, owner) WITHOUT ROWID"


class Ledger:
    def __init__(self, bank: Bank) -> None:
        place = (bank.root, bank.path(FOLDER))
        source = Source(
            "evidence", lambda: scan_folder(*place, (".jsonl",)), _load, lambda: glance_at(*place)
        )
        self.index = Index(bank.root, bank.cache, "evidence-1", _SCHEMA, [source])
        self.index.refresh()

    def with_proof(self, proof: str) -> set[str]:
        sql = "SELECT group_concat(subject, '/') FROM evidence WHERE proof = ?"
        return set((self.index.query(sql, proof)[0][0] or "").split("/"))

    def summaries(self) -> dict[str, tuple[str, str | None]]:
        """Each subject's proof and owner."""
        rows = self.index.query("SELECT subject, proof, owner FROM evidence")
        return {subject: (proof, owner) for subject, proof, owner in rows}


def _load(database: Database, files: Files) -> None:
    for path, text in files:
        forget(database, path, "evidence")
        if text is not None:
            evidence, subject = Evidence(text), path.rpartition("/")[2].removesuffix(".jsonl")
            values = (path, subject, evidence.proof, evidence.owner)
            database.execute("INSERT INTO evidence VALUES (?, ?, ?, ?)", values)
