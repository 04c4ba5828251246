"""Standing orders: what a user says once and means for every later session."""

from __future__ import annotations

import os
import re
import time
from typing import TYPE_CHECKING

from onward.base.text import clip, one_line

if TYPE_CHECKING:
    from onward.hosts.hooks import Firing

_LONGEST_PROMPT = 20_000  # past this, a prompt is pasted material
_CLOCK_TICK = 0.01  # by which the time of a file may lag
# Code, quotations and comments are not the user's own words, and nor is a message that the host wrapped in a tag.
_QUOTED = r"(?ms)```.*?(?:```|\Z)|^[ \t]*(?:>|#|//|/\*)[^\n]*|\"[^\"\n]*\"|\A<([\w-]+)>.*</\1>"
_NO_COMMAND = (  # after "always" or "never", these begin a report
    r"mind|seen|saw|been|heard|had|got|knew|thought|ran|the|true|false|null|none|empty"
    r"|\w+[^e]ed|\w+[^su]s|\w{3,}ing"
)
_ORDER = (
    r"(?i)\b(?:from now on|from here on)\b"
    r"|^\W*(?:(?:and|also|please|ok|okay|but|oh|you must|you should)\W+){0,3}"
    rf"(?:(?:always|never|do(?:n['’]t| not) ever) (?!(?:{_NO_COMMAND})\b)\w"
    r"|going forward\b|in (?:the )?future,? (?:please|always|never|use|do)|remember(?: that\b| this\b|:))"
)


def standing_order(prompt: str) -> str:
    """The first sentence of an English prompt that gives one, or ""."""
    sentences = re.split(r"(?<=[.!?;])\s+|\n", re.sub(_QUOTED, "…", prompt[:_LONGEST_PROMPT]))
    return next(
        (each.strip() for each in sentences if re.search(_ORDER, each) and not each.endswith("?")), ""
    )


def note_order(firing: Firing) -> None:
    if firing.is_tracked and (order := standing_order(firing.event.prompt)):
        from onward.base.secrets import mask

        firing.session.put("order", clip(one_line(mask(order)), 200), time.time())


def unsaved_orders(firing: Firing) -> list[str]:
    """The session's orders since which no note was written. Each is returned once."""
    orders = firing.session.all("order")
    if not orders or not firing.session.clear("order"):
        return []
    from onward.index.scan import scan_folder
    from onward.memory.stores import stores

    written = [
        os.path.getmtime(os.path.join(store.bank.root, path))
        for store in stores(firing.bank)
        for path in scan_folder(store.bank.root, store.folder, (".md",), recursive=True)
        if not path.startswith(f"{store.folder}/handoffs/")
    ]
    return [order for order, given in orders.items() if given > max(written, default=0) + _CLOCK_TICK]
