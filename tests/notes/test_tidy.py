import random
import shutil
from itertools import combinations

import onward
from onward.base import clock, git
from onward.memory.catalog import Catalog
from onward.memory.likeness import are_alike, duplicates, twins, words
from onward.project import linking, note_rules, revising, tidying
from onward.project.remembering import remember


def test_links_answer_for_notes_tasks_and_files(repo):
    project = onward.open(repo.root)
    repo.write("src/cart.py", "x = 1\n")
    rule = remember(project, "Totals must be exact", kind="requirement", cite=["src/cart.py"]).note
    repo.rows(f"| M01.1 Total the cart | `[ ]` | Requirement: `{rule.id}` |")
    lesson = remember(
        project, f"See [[{rule.id}|this]], not `[[that]]`", sources=["M01.1"], paths=["src/**"]
    ).note

    def incoming(name):
        return {(edge.relation, edge.source.id) for edge in linking.links(project, name).incoming}

    assert incoming(rule.id[-5:]) == {("links", lesson.id), ("requires", "M01.1")}
    assert incoming("M01.1") == {("came-from", lesson.id)}
    assert incoming("src/cart.py") == {("cites", rule.id), ("covers", lesson.id)}
    assert f"Cited by:\n  note {rule.id}" in repo.text("show", "cart.py", "--links", cwd="src")
    assert {note.id for note in linking.notes_citing(project, ["src/cart.py"])} == {rule.id, lesson.id}
    assert note_rules.findings(project) == []


def test_each_rule_names_its_file(repo):
    decision = "---\nkind: decision\nscope: db\n---\n"
    files = {
        "a": decision + "Use one",
        "two-decisions": decision + "Prefer another",
        "front-matter": "---\ntags: [a\n---\nAlpha",
        "note-schema": "---\nkind: rumour\n---\nBeta",
        "binary-note": "\0",
        "not-utf-8": b"caf\xe9",
        "huge-note": "---\nstatus: retired\n---\n" + "word\n" * 200_001,
        "broken-link": "[fine](a.md), [[A]], <https://example.com> and\n[[nothing]]",
        "supersession": "---\nsuperseded_by: supersession-2\n---\nGamma",
        "supersession-2": "---\nsuperseded_by: supersession\n---\nDelta",
        "note-secret": f"AKIA{'A1' * 8}",
        "stale-note": "---\ncites: ../outside.py\n---\nEpsilon",
        "disputed-note": "---\ndisputed: No\x20it is not\n---\nZeta",
        "oversized-note": "long " * 900,
        "imported": "---\ntags: imported\n---\n[old](elsewhere.md) " + "long " * 900,
        "duplicate-note": "use ONE.",
    }
    for name, text in files.items():
        repo.write(f"onward/notes/{name}.md", text)
    repo.write("onward/traces/trace-closure.md", "---\nstatus: closed\n---\n# Hasty\n")
    repo.write("onward/traces/trace-schema.md", "---\niterations: many\n---\n# Endless\n")
    project = onward.open(repo.root)
    remember(project, "[[nothing either]]", private=True)
    found = note_rules.findings(project)
    assert all(problem.rule in problem.path for problem in found), found
    assert {problem.rule for problem in found} == {*note_rules.RULES, "not-utf-8"} - {"orphaned-note"}
    assert [problem.line for problem in found if problem.rule == "broken-link"] == [2]


def test_tidy_moves_only_what_it_can_bring_back(repo, monkeypatch):
    project = onward.open(repo.root)
    repo.write("gone.py", "x = 1\n")
    repo.write("changed.py", "y = 1\n")
    with monkeypatch.context() as past:
        past.setattr(clock, "now", lambda: "2001-01-01T00:00:00Z")
        idle = remember(project, "The zebra module is slow").note
        remember(project, "Answer in French", kind="directive")
    orphan = remember(project, "About what is gone", cite=["gone.py"]).note
    stale = remember(project, f"What changed, see [that]({idle.id}.md)", cite=["changed.py"]).note
    repo.write("onward/notes/never-counted.md", "---\ncreated: 2001-01-01\n---\nOld but unknown")
    (repo.root / "gone.py").unlink()
    repo.write("changed.py", "y = 2\n")
    before = repo.files()
    assert "Next: onward tidy --apply" in repo.text("tidy") and repo.files() == before
    assert [(item.rule, item.path) for item in tidying.inbox_items(project)] == [("stale-note", stale.path)]
    assert {note["id"] for note in repo.json("tidy", "--apply")["dormant"]} == {idle.id, orphan.id}
    assert sorted(repo.files().values()) == sorted(before.values())
    assert [problem.rule for problem in note_rules.findings(project)] == ["stale-note"]
    assert f"onward/notes/dormant/{idle.id}.md" in [
        hit["path"] for hit in repo.json("recall", "zebra")["hits"]
    ]
    for note in (idle, orphan):
        revising.reactivate(project, note.id)
    assert repo.files() == before and tidying.tidy(project).dormant == [orphan]


def test_without_counts_nothing_is_unused(repo, monkeypatch):
    with monkeypatch.context() as past:
        past.setattr(clock, "now", lambda: "2001-01-01T00:00:00Z")
        remember(onward.open(repo.root), "An old fact")
    shutil.rmtree(repo.root / "onward/.cache")
    assert tidying.tidy(onward.open(repo.root)) == ([], [], False)


def test_duplicates_agree_with_comparing_every_pair():
    chance = random.Random(2)
    texts = [[f"w{chance.randrange(2000)}" for _ in range(chance.randrange(3, 30))] for _ in range(200)]
    texts += [[*text[1:], "extra"] for text in texts[:60]]
    texts = [" ".join(text) for text in texts]
    bags = list(map(words, texts))
    expected = {(b, a) for a, b in combinations(range(len(bags)), 2) if are_alike(bags[a], bags[b])}
    assert set(duplicates(texts)) == expected and len(expected) > 40


def test_remembered_duplicates_follow_the_notes_and_outlive_damage(repo):
    def found():
        return [item.subject for item in onward.open(repo.root).inbox()]

    for name in "ab":
        repo.write(f"onward/notes/{name}.md", "Totals are kept in cents")
    assert found() == found() == ["onward/notes/b.md"]
    (kept,) = repo.root.glob("onward/.cache/*/duplicates-*")
    kept.write_text("[")
    assert found() == ["onward/notes/b.md"]
    repo.write("onward/notes/b.md", "Dates are in UTC")
    assert found() == []


def test_kept_duplicates_agree_with_a_fresh_comparison_after_each_edit(repo):
    chance = random.Random(4)
    texts = [
        "Totals are kept in cents",
        "totals: kept in cents!",
        "Dates use UTC",
        "Retry twice",
        "Ask first",
    ]
    for _ in range(25):
        status = chance.choice(["active", "active", "retired"])
        text = f"---\nstatus: {status}\n---\n{chance.choice(texts)}"
        repo.write(f"onward/notes/{chance.randrange(6)}.md", text)
        catalog = Catalog(onward.open(repo.root).bank)
        notes = catalog.find("status = 'active'")
        expected = {(notes[b].path, notes[b].id, notes[a].id) for b, a in duplicates([n.text for n in notes])}
        assert set(twins(catalog)) == expected


def test_git_is_asked_once_about_a_file_however_many_notes_cite_it(repo, monkeypatch):
    project, asked, real = onward.open(repo.root), [], git.git
    lines = [f"rate_{number} = {number}\n" for number in range(6)]
    repo.write("rates.py", "".join(lines))
    notes = [remember(project, f"Rate{n}", cite=[f"rates.py:{n + 1}"]).note for n in range(6)]
    (repo.root / "rates.py").unlink()
    repo.write("one.py", "".join(lines[:2]))
    repo.write("two.py", "".join(lines[2:4]))
    monkeypatch.setattr(git, "git", lambda *words, **options: asked.append(words) or real(*words, **options))
    assert {note.id for note in tidying.tidy(project).dormant} == {note.id for note in notes[4:]}
    assert len(asked) == 1
