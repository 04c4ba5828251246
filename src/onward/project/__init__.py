"""The `Project`: every verb that a door offers. A verb's module is imported when it is first used."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from onward.project.workspace import Workspace


class _Verb:
    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = module, name

    def __get__(self, project: Project | None, owner: type) -> object:
        __import__(self.module)
        return getattr(sys.modules[self.module], self.name).__get__(project, owner)


class _Module:
    """Stands in for a module of verbs at run time. Type checkers see the module itself."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, verb: str) -> _Verb:
        return _Verb(self._name, verb)


if TYPE_CHECKING:
    from onward import brief as _brief
    from onward.project import editing as _editing
    from onward.project import founding as _founding
    from onward.project import proving as _proving
    from onward.project import reading as _reading
    from onward.project import recalling as _recalling
else:
    _brief = _Module("onward.brief")
    _editing = _Module("onward.project.editing")
    _founding = _Module("onward.project.founding")
    _proving = _Module("onward.project.proving")
    _reading = _Module("onward.project.reading")
    _recalling = _Module("onward.project.recalling")


class Project(Workspace):
    """One repository's bank. Verbs raise `OnwardError` when they refuse. Use one object per thread."""

    init = _founding.init
    brief = _brief.brief

    next = _reading.next_task
    show = _reading.show
    list = _reading.list_tasks
    status = _reading.status

    add = _editing.add
    edit = _editing.edit
    block = _editing.block
    unblock = _editing.unblock
    cancel = _editing.cancel
    supersede = _editing.supersede

    start = _proving.start
    check = _proving.check
    done = _proving.done

    recall = _recalling.recall
