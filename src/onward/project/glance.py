"""The whole plan at one moment, with each task's standing, for views that show many tasks at once."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from onward.bank.names import AGGREGATE
from onward.base.errors import OnwardError
from onward.plan.model import Milestone
from onward.project.activity import Activity, activity
from onward.project.reading import claimed, obstacles
from onward.project.workspace import Workspace
from onward.proof.attention import Matter
from onward.proof.claims import Claim

FINISHED = ("proven", "waived", "claimed")
OPEN = ("resume", "ready", "waiting", "blocked")
WITHDRAWN = ("cancelled", "superseded")
STANDINGS = (*FINISHED, *OPEN, *WITHDRAWN)
REVIEW = "review"  # no standing of its own: a task of any standing may wait for a person

_OF_STATE = {
    "in_progress": "resume",
    "pending": "waiting",
    "completed": "claimed",
    "historical": "superseded",
}
_ROWS = """SELECT t.id, t.title, t.state, t.milestone, t.retired
    FROM milestones m CROSS JOIN tasks t ON t.path = m.path ORDER BY m.retired, m.rank, t.line"""


class Card(NamedTuple):
    id: str
    title: str
    standing: str
    milestone: str
    retired: bool


class Tally(NamedTuple):
    """A milestone, and how many of its tasks have each standing."""

    milestone: Milestone
    counts: Counter[str]

    @property
    def standing(self) -> str:
        """That of its most active task; `review` once all are closed, and then `retired`."""
        if self.milestone.retired:
            return "retired"
        held = (name for name in ("resume", "ready", "blocked", "waiting") if self.counts[name])
        closed = (
            "finished" if self.milestone.id == AGGREGATE else REVIEW
        )  # a lone status.md is never reviewed
        return next(held, closed if self.counts else "unplanned")


class Glance(Workspace):
    """A workspace that looks at the plan's files once. Make one for each view, and never write through it."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._looked_at = {}

    @cached_property
    def _held(self) -> dict[str, Claim]:
        return claimed(self, self.plan())

    @cached_property
    def activity(self) -> Activity:
        return activity(self.bank)

    @cached_property
    def cards(self) -> list[Card]:
        """Every task in priority order, those of retired milestones last."""
        plan = self.plan()
        finer = {
            "pending": dict.fromkeys((task.id for task in plan.ready()), "ready")
            | dict.fromkeys(self._held, "resume"),
            "completed": self.activity.proofs(),
        }
        return [
            Card(
                name, title, finer.get(state, {}).get(name) or _OF_STATE.get(state, state), milestone, retired
            )
            for name, title, state, milestone, retired in plan.index.query(_ROWS)
        ]

    @cached_property
    def by_id(self) -> dict[str, Card]:
        return {card.id: card for card in reversed(self.cards)}

    @cached_property
    def by_milestone(self) -> dict[str, list[Card]]:
        grouped: dict[str, list[Card]] = {}
        for card in self.cards:
            grouped.setdefault(card.milestone, []).append(card)
        return grouped

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """Every milestone in priority order, retired ones last."""
        return {
            each.id: Tally(each, Counter([card.standing for card in self.by_milestone.get(each.id, ())]))
            for each in self.plan().milestones(retired=True)
            if each.id != AGGREGATE or each.id in self.by_milestone
        }

    @cached_property
    def totals(self) -> Counter[str]:
        """The standings of the active milestones' tasks."""
        return Counter([card.standing for card in self.cards if not card.retired])

    @cached_property
    def reviews(self) -> dict[str, Matter]:
        """The tasks and milestones with a sign-off, waiver or regression that waits for a person."""
        ended = {card.id for card in self.cards if card.retired or card.standing in WITHDRAWN}
        ended.update(name for name, tally in self.tallies.items() if tally.milestone.retired)
        return {
            matter.subject: matter
            for matter in self.activity.matters()
            if matter.kind != "question" and not (matter.kind == "sign-off" and matter.subject in ended)
        }

    def find(self, *, words: str = "", milestone: str = "", standing: str = "") -> list[Card]:
        """The tasks with all of `words` in their ID or title. `standing` may also be `review`."""
        found = self.by_milestone.get(milestone, []) if milestone else self.cards
        if standing == REVIEW:
            found = [card for card in found if card.id in self.reviews]
        elif standing:
            found = [card for card in found if card.standing == standing]
        for word in words.casefold().split():
            found = [card for card in found if word in f"{card.id} {card.title}".casefold()]
        return found

    def board(self, *, words: str = "", milestone: str = "") -> dict[str, list[Card]]:
        """Open work by standing, and under `review` instead whatever waits for a person."""
        columns: dict[str, list[Card]] = {name: [] for name in (*OPEN, REVIEW)}
        for card in self.find(words=words, milestone=milestone):
            if card.id in self.reviews:
                columns[REVIEW].append(card)
            elif card.standing in OPEN and not card.retired:
                columns[card.standing].append(card)
        return columns

    def _owner(self, card: Card) -> str | None:
        """Who has a task in progress. Unlike `Task.owner`, this names no folder of the machine."""
        if claim := self._held.get(card.id):
            return f"{claim.actor}, {'finished ' * claim.is_finished}in another worktree"
        return self.evidence(card.id).owner if card.standing == "resume" else None

    def remark(self, card: Card) -> str:
        """Why a card stands where it does, if there is more to say than its standing."""
        if matter := self.reviews.get(card.id):
            return f"{matter.kind.capitalize()}: {matter.text}"
        if card.standing == "resume":
            return f"With {owner}" if (owner := self._owner(card)) else "No owner"
        if card.standing not in ("waiting", "blocked") or card.retired:
            return ""
        try:
            task = self.plan().task(card.id)
        except OnwardError as error:
            return error.message
        return "; ".join(wait.reason for wait in obstacles(self.plan(), task)[:3]).removeprefix("blocked: ")
