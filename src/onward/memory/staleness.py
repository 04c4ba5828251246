"""Which notes a change to some files has left stale."""

from collections.abc import Sequence

from onward.bank.layout import Bank
from onward.memory.catalog import Catalog, may_cite


def stale_citing(bank: Bank, paths: Sequence[str]) -> list[str]:
    """The IDs of the active notes that cite text in these files which has since changed.

    This is for a hint. It costs almost nothing where no note cites them, and so can miss one just written.
    """
    if not paths or not may_cite(bank, paths):
        return []
    from onward.memory.anchors import sightings

    notes, wanted = [note for note in Catalog(bank).related("cites", paths) if note.is_active], set(paths)
    seen = sightings(bank.root, (each for note in notes for each in note.anchors if each.path in wanted))
    return [note.id for note in notes if any(seen[each].change for each in note.anchors if each in seen)]
