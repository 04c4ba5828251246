"""Search results as text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onward.base.text import clip, counted, indent, one_line, shell_word, some
from onward.views import Table, View

if TYPE_CHECKING:
    from onward.memory.hits import Hit
    from onward.project.evaluating_recall import Evaluation
    from onward.project.recalling import Recalled

DEFAULT_BUDGET = 4000
MIN_BUDGET = 400


def recalled_view(found: Recalled, *, budget: int = DEFAULT_BUDGET, explain: bool = False) -> View:
    """As many whole hits as fit in `budget` characters, the best first."""
    following = _next(found.hits)  # which is of no use unless it is whole
    ending = [following if len(following) <= budget // 2 else "Next: raise --budget"]
    if found.problems:
        count = counted(len({problem.path for problem in found.problems}), "file")
        ending.insert(0, clip(f"{count} not fully read, such as {found.problems[0]}", budget // 5))
    if found.semantic == "available":
        ending.insert(0, "To search by meaning too, run `onward recall --embed` once; it downloads a model.")
    weights = ", ".join(f"{term} {weight:g}" for term, weight in found.terms.items())
    lines = [clip(f"Terms: {weights or 'none that any text has'}", budget // 5)] if explain else []
    room = budget - sum(len(line) + 1 for line in lines + ending) - 60
    shown = 0
    for hit in found.hits:
        text = hit_text(hit, explain=explain)
        if shown and len(text) >= room:
            break
        lines.append(clip(text, room - 1))
        room, shown = room - len(text) - 1, shown + 1
    if left := len(found.hits) - shown:
        lines.append(f"Left out: {counted(left, 'hit')}; raise --budget")
    elif found.more:
        lines.append("There are more matches; raise --limit")
    return [*lines, "" if found.hits else "Nothing matches.", *ending]


def evaluation_view(result: Evaluation) -> View:
    k, ranking = result.k, "words and meaning" if result.semantic else "words"
    measures = {
        f"precision@{k}": result.precision_at_k,
        f"recall@{k}": result.recall_at_k,
        f"hit rate@{k}": result.hit_rate_at_k,
        f"MRR@{k}": result.mrr,
        f"nDCG@{k}": result.ndcg_at_k,
    }
    missed = [clip(one_line(query), 80) for query in result.missed]
    unknown = [clip(name, 80) for name in result.unknown]
    return [
        f"{counted(result.cases, 'case')}, ranked by {ranking}",
        Table(["Measure", "Mean"], [[name, f"{mean:.3f}"] for name, mean in measures.items()]),
        f"Named as relevant, but not among the searched files: {some(unknown)}" if unknown else "",
        f"Missed: {some([f'`{query}`' for query in missed])}" if missed else "",
        'Next: onward recall --explain "QUERY"',
    ]


def hit_text(hit: Hit, *, explain: bool = False) -> str:
    """Its place and standing, then what it says."""
    marks = [
        hit.kind,
        hit.store if hit.store != "project" else "",
        hit.state if hit.state != "active" else "",
    ]
    marks.append("STALE" if hit.freshness == "stale" else hit.freshness if hit.id else "")
    is_repeated = hit.snippet.startswith(hit.title.removesuffix("…")) or hit.title.endswith(hit.snippet)
    head = f"{hit.path}:{hit.line} [{', '.join(filter(None, marks))}]"
    lines = [f"! {clip(one_line(change), 200)}" for change in hit.changes[:3]]
    lines += [max(hit.title, hit.snippet, key=len)] if is_repeated else [hit.snippet]
    if hit.replaces:
        lines.append(f"(supersedes {hit.replaces}, which matched)")
    if explain:
        parts = ", ".join(f"{name} {score:.2f}" for name, score in hit.scores.items())
        lines.append(f"score {hit.score:.2f}: {parts}")
    return (head if is_repeated else f"{head} {hit.title}") + "\n" + indent("\n".join(lines))


def _next(hits: list[Hit]) -> str:
    if not hits:
        return 'Next: try other words or --all; once you know, onward remember "FACT"'
    if stale := next((hit for hit in hits[:3] if hit.freshness == "stale"), None):
        return f"Next: onward note dispute {shell_word(stale.id)}"
    return f"Next: read {hits[0].path}:{hits[0].line}"
