"""What agents are told must be true of the program."""

import argparse
import re
from pathlib import Path

import pytest
import skills_ref

import onward
from onward.bank.goals import read_goal
from onward.base.errors import UsageError
from onward.base.markdown import Document, code_spans
from onward.cli.parsing import whole_parser
from onward.plan import proposal
from onward.plan.grants import read_grants
from onward.plan.proposal_file import parse_proposal
from onward.project import planning

PACKAGE = Path(onward.__file__).parent
SKILLS = sorted(PACKAGE.glob("skills/*/SKILL.md"))
TEXTS = [*SKILLS, *sorted(PACKAGE.glob("guides/*.md")), *sorted(PACKAGE.glob("bank/templates/*.md"))]


def verbs(parser):
    return next(
        (each.choices for each in parser._actions if isinstance(each, argparse._SubParsersAction)), {}
    )


def flags(parser):
    return set(parser._option_string_actions).union(*map(flags, verbs(parser).values()))


def has_stray_arguments(parser, words):
    try:
        return bool(parser.parse_known_args([word.strip("[]") for word in words])[1])
    except UsageError:  # a mention may leave arguments out, or stand a placeholder in for a number
        return False


def mistakes(text, root):
    """Commands, verbs, flags, guides and skills that `text` names and that do not exist."""
    spans = [span.code for span in code_spans(" ".join(re.sub("(?m)^```.*", "", text).split()))]
    for command in spans + re.findall(r"(?m)^(?:\$ )?(onward .*)", text):
        words = re.sub(r"\"[^\"]*\"|'[^']*'", "TEXT", command).split()
        named = [word.partition("=")[0] for word in words if word.startswith("--")]
        if words[0] == "onward":
            parser, rest = root, words[1:]
            while verbs(parser) and rest and rest[0][0].islower():
                if not (parser := verbs(parser).get(rest.pop(0))):
                    break
            if (
                not parser
                or has_stray_arguments(parser, rest)
                or not set(named) <= parser._option_string_actions.keys()
                or (
                    words[1:2] == ["guide"]
                    and rest
                    and rest[0].islower()
                    and PACKAGE / f"guides/{rest[0]}.md" not in TEXTS
                )
            ):
                yield command
        elif (command.startswith("--") and not set(named) <= flags(root)) or (
            re.fullmatch(r"onward-\w+", command) and not (PACKAGE / "skills" / command).is_dir()
        ):
            yield command


def blocks(guide, tag):
    document = Document((PACKAGE / f"guides/{guide}.md").read_text())
    return [
        "".join(document.lines[each.at + 1 : each.end - 1]) for each in document.fences if each.tag == tag
    ]


def test_every_command_and_flag_that_is_named_exists():
    root = whole_parser()
    wrong = [
        "onward plot",
        "onward plan drop F",
        "onward add T --chek C",
        "onward ask ID QUESTION",
        "onward guide none",
        "--wave",
        "onward-none",
    ]
    assert list(mistakes(" ".join(f"`{each}`" for each in wrong), root)) == wrong
    assert [
        (path.parent.name, path.name, each) for path in TEXTS for each in mistakes(path.read_text(), root)
    ] == []


def test_the_seven_skills_are_valid_and_short():
    names = {"init", "archive", "propose", "reconcile", "upgrade", "next", "goal"}
    assert {path.parent.name for path in SKILLS} == {f"onward-{name}" for name in names}
    for path in SKILLS:
        assert skills_ref.validate(path.parent) == []
        assert path.stat().st_size <= 4000


@pytest.mark.parametrize("guide", ["proposals", "reviews"])
def test_the_guides_proposals_apply_without_a_warning(repo, guide):
    (text,) = blocks(guide, "yaml")
    planned = planning.apply(onward.open(repo.root), parse_proposal(text))
    assert planned.tasks and not planned.warnings


def test_the_guides_name_every_key():
    text = "".join((PACKAGE / f"guides/{name}.md").read_text() for name in ("proposals", "reviews"))
    kinds = [
        each
        for each in vars(proposal).values()
        if hasattr(each, "_fields") and each.__module__ == proposal.__name__
    ]
    keys = {key for kind in kinds for key in kind._fields} - {"line", "origin", "unread"}
    assert [key for key in keys if not re.search(f"`{key}[`:]", text)] == []


def test_the_guides_goal_can_be_read():
    goal, unread = read_goal(*blocks("goals", "text"), "guide")
    problems = proposal.Problems("guide", unread)
    assert [grant.mark for grant in read_grants(goal, problems)] == [
        "approved",
        "denied",
    ] and not problems.found
