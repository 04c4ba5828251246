"""Notes that a hook volunteers: within a budget, and never the same one twice in one context."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from onward.base.files import relative
from onward.memory import hints

if TYPE_CHECKING:
    from onward.hosts.hooks import Firing
    from onward.memory.hits import Hit

BUDGET = 1500
_LONGEST_PROMPT = 20_000


def for_prompt(firing: Firing, prompt: str) -> str:
    hits = hints.for_prompt(firing.bank, prompt[:_LONGEST_PROMPT], exclude=_shown(firing)) if prompt else []
    return _told(firing, "Onward notes that may bear on this:", hits)


def for_files(firing: Firing, locations: list[str]) -> str:
    paths = [relative(firing.bank.root, os.path.realpath(location)) for location in locations]
    return _told(
        firing,
        "Onward notes on what you touched:",
        hints.for_files(firing.bank, paths, exclude=_shown(firing)),
    )


def _shown(firing: Firing) -> set[str]:
    return set(firing.context.all("shown")) if firing.is_tracked else set()


def _told(firing: Firing, heading: str, hits: list[Hit]) -> str:
    # Tools that run at once fire hooks at once, and only one of those may show a note.
    hits = [hit for hit in hits if not firing.is_tracked or firing.context.claim("shown", hit.key)]
    if not hits:
        return ""
    from onward.base.text import clip, printable
    from onward.views.recall import hit_text

    room = (BUDGET - len(heading)) // len(hits) - 1
    return printable("\n".join([heading, *(clip(hit_text(hit), room) for hit in hits)]))
