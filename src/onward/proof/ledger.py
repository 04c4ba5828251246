"""An index of all evidence files, for questions about many tasks at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from onward.bank.layout import Bank
from onward.index.scan import Watched
from onward.index.store import Database, Files, Index, Source, forget
from onward.proof.evidence import FOLDER, Evidence

if TYPE_CHECKING:
    from onward.proof.attention import Matter

_SCHEMA = """
CREATE TABLE evidence(path PRIMARY KEY, subject, proof, owner) WITHOUT ROWID;
CREATE INDEX evidence_by_proof ON evidence(proof, subject);
CREATE TABLE matters(path, kind, subject, text, task);
CREATE INDEX matters_by_path ON matters(path)
"""


class Ledger:
    def __init__(self, bank: Bank) -> None:
        self.index = Index(bank.root, bank.cache, "evidence-2", _SCHEMA, [evidence_source(bank, _load)])
        self.index.refresh()

    def with_proof(self, proof: str) -> list[str]:
        sql = "SELECT group_concat(subject, '/') FROM evidence WHERE proof = ?"
        return str(self.index.query(sql, proof)[0][0] or "").split("/")

    def summaries(self) -> dict[str, tuple[str, str | None]]:
        """Each subject's proof and owner."""
        rows = self.index.query("SELECT subject, proof, owner FROM evidence")
        return {subject: (proof, owner) for subject, proof, owner in rows}

    def matters(self) -> list[Matter]:
        """All that waits for a person."""
        from onward.proof.attention import Matter

        rows = self.index.query("SELECT kind, subject, text, task FROM matters ORDER BY path, rowid")
        return [Matter(*row) for row in rows]


def evidence_source(bank: Bank, load: Callable[[Database, Files], None]) -> Source:
    folder = Watched(bank.root, bank.path(FOLDER), (".jsonl",))
    return Source("evidence", folder.scan, load, folder.glance)


def _load(database: Database, files: Files) -> None:
    from onward.proof.attention import matters_in

    for path, text in files:
        forget(database, path, "evidence", "matters")
        if text is not None:
            evidence, subject = Evidence(text), path.rpartition("/")[2].removesuffix(".jsonl")
            owner = evidence.owner and _storable(evidence.owner)
            database.execute(
                "INSERT INTO evidence VALUES (?, ?, ?, ?)", (path, subject, evidence.proof, owner)
            )
            for matter in matters_in(subject, evidence):
                database.execute(
                    "INSERT INTO matters VALUES (?, ?, ?, ?, ?)", (path, *map(_storable, matter))
                )


def _storable(text: str) -> str:
    """JSON can hold half a character, and SQLite cannot."""
    return text.encode(errors="replace").decode()
