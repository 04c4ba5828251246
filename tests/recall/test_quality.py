"""Ranking and the hook's gate on public sets with known answers. `pytest -s` prints the figures."""

import json
import random
from pathlib import Path

import pytest
from support import outside_data

import onward
from onward.memory.hints import for_prompt
from onward.project import recalling
from onward.project.evaluating_recall import evaluate_recall

HERE = Path(__file__).parent
TUNED_ON = (HERE / "unrelated.txt").read_text().splitlines()
HELD_OUT = (HERE / "unrelated-held-out.txt").read_text().splitlines()
# nDCG@10 by words, and with meaning
TARGETS = {"python-faq": (0.75, 0.89), "peps": (0.785, 0.81)}
SLOW = pytest.mark.outside  # too long for every run


def load(repo, name, keep=None):
    """Drop a set's documents under notes/, with names that give nothing away, and return its cases."""

    def rows(file):
        text = (outside_data("ONWARD_RECALL_EVAL") / name / file).read_text()
        return map(json.loads, text.replace("...\\packages", "...packages").splitlines())  # one broken escape

    documents = list(rows("corpus.jsonl"))
    paths = {}
    for number, document in enumerate(random.Random(keep).sample(documents, keep) if keep else documents):
        paths[document["id"]] = f"onward/notes/n{number}.md"
        repo.write(paths[document["id"]], document["text"])
    cases = [case for case in rows("queries.jsonl") if case["relevant"][0] in paths]
    return [
        {"query": case["query"], "relevant": [paths[each] for each in case["relevant"]]} for case in cases
    ]


def ndcg(repo, cases, label):
    """Of all the cases. The halves take turns, each with as many cases as a document has."""
    turn = round(len(cases) / len({case["relevant"][0] for case in cases}))
    halves = [[case for at, case in enumerate(cases) if at // turn % 2 == half] for half in (0, 1)]
    scores = []
    for half in halves:
        repo.write("cases.json", json.dumps(half))
        scores.append(evaluate_recall(onward.open(repo.root), "cases.json", 10).ndcg_at_k)
    whole = sum(score * len(half) for score, half in zip(scores, halves, strict=True)) / len(cases)
    print(f"\n{label}: nDCG@10 {whole:.3f}; tuning half {scores[0]:.3f}, other half {scores[1]:.3f}")
    return whole


@pytest.mark.parametrize("name", ["python-faq", pytest.param("peps", marks=SLOW)])
def test_words_beat_the_best_keyword_baseline(repo, name):
    assert ndcg(repo, load(repo, name), name) >= TARGETS[name][0]


@pytest.mark.outside
@pytest.mark.parametrize("name", TARGETS)
def test_meaning_beats_the_fusion_baseline(repo, name):
    cases = load(repo, name)
    recalling.embed(onward.open(repo.root))
    assert ndcg(repo, cases, f"{name} with meaning") >= TARGETS[name][1]


@pytest.mark.parametrize(
    ("name", "keep"),
    [
        ("python-faq", None),
        ("python-faq", 20),
        ("peps", 1),
        ("peps", 20),
        pytest.param("peps", None, marks=SLOW),
    ],
)
def test_the_hook_finds_the_note_or_says_nothing(repo, name, keep):
    cases, bank = load(repo, name, keep), onward.open(repo.root).bank
    shown = [{hit.path for hit in for_prompt(bank, case["query"])} for case in cases]
    found = sum(case["relevant"][0] in paths for case, paths in zip(cases, shown, strict=True)) / len(cases)
    silent = [sum(not for_prompt(bank, each) for each in said) / len(said) for said in (TUNED_ON, HELD_OUT)]
    print(
        f"\n{name}, {keep or 'all'} notes: found {found:.3f}; silent {silent[0]:.3f}, held out {silent[1]:.3f}"
    )
    assert found >= 0.75 and min(silent) >= 0.9
