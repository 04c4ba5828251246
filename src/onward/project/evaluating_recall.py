"""Measuring `recall` on a user's own cases."""

from __future__ import annotations

import os
from typing import NamedTuple

from onward.base.errors import OnwardError
from onward.base.files import read_located
from onward.memory.catalog import note_name
from onward.memory.embedding import Progress
from onward.memory.quality import read_cases, score
from onward.memory.ranking import Query
from onward.project.recalling import Searcher, checked_limit
from onward.project.workspace import Workspace

DEFAULT_K = 5
_HITS_A_FILE = 4  # sections of one file count once, so more than k hits are needed for k files


class Evaluation(NamedTuple):
    """Means over the cases. `missed` are queries that found nothing relevant; `unknown` names no searched file."""

    cases: int
    k: int
    precision_at_k: float
    recall_at_k: float
    hit_rate_at_k: float
    mrr: float
    ndcg_at_k: float
    semantic: bool
    missed: list[str]
    unknown: list[str]


def evaluate_recall(
    project: Workspace,
    file: str | os.PathLike[str],
    k: int = DEFAULT_K,
    *,
    semantic: bool | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """A case names what is relevant by its path or, if no other file has it, by its file's name."""
    name = os.fspath(file)
    if (text := read_located(os.path.join(project.start_folder, name), name)) is None:
        raise OnwardError("no-file", f"{name} does not exist", "name a file of cases")
    cases, k = read_cases(name, text), checked_limit(k)
    searcher = Searcher(project, semantic=semantic, progress=progress)
    sql = "SELECT DISTINCT path FROM passages"
    paths = {shelf.store.shown(path) for shelf in searcher.shelves for (path,) in shelf.query(sql)}
    named: dict[str, list[str]] = {}
    for path in paths:
        named.setdefault(note_name(path), []).append(path)

    def meant(given: str) -> str:
        alike = named.get(note_name(given), [])
        fitting = [path for path in alike if f"/{path}".endswith((f"/{given}", f"/{given}.md"))] or alike
        return fitting[0] if given not in paths and len(fitting) == 1 else given

    scores = []
    for case in cases:
        matches = searcher.best(Query(case.query), k, spare=k * _HITS_A_FILE)
        ranked = list(dict.fromkeys(match.shelf.store.shown(match.path) for match in matches))
        scores.append(score(ranked, set(map(meant, case.relevant)), k))
    precision, recall, hit_rate, mrr, ndcg = (
        round(sum(each) / len(cases), 4) for each in zip(*scores, strict=True)
    )
    missed = [case.query for case, each in zip(cases, scores, strict=True) if not each.hit_rate_at_k]
    unknown = sorted({meant(given) for case in cases for given in case.relevant} - paths)
    return Evaluation(
        len(cases), k, precision, recall, hit_rate, mrr, ndcg, bool(searcher.meanings), missed, unknown
    )
