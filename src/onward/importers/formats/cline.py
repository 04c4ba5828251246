"""Cline's memory bank: a few documents, whose checkboxes are its only tasks."""

from onward.importers.formats.checklists import checklist
from onward.importers.harvest import Harvest, stem

PLACES = ("memory-bank", "cline_docs")
MARKS = ("projectbrief.md", "activeContext.md", "productContext.md", "systemPatterns.md")
_PLANS = ("progress", "activecontext")


def read(harvest: Harvest, folder: str) -> None:
    for path, text in harvest.texts(folder):
        name = path.removeprefix(f"{folder}/").rpartition(".")[0]
        if stem(path).lower() in _PLANS:
            harvest.items += [item._replace(group="") for item in checklist(text, path, name).items]
        harvest.note(path, text, name, kind="handoff" if name.lower() == "activecontext" else "fact")
