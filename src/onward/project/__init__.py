"""The `Project`: the verbs of the Python API. A verb's module is imported when it is first used."""

import sys
from typing import TYPE_CHECKING

from onward.project.workspace import Workspace


class _Lazy:
    """A dotted name that becomes the function it names when it is used as a method."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, part: str) -> "_Lazy":
        return _Lazy(f"{self._name}.{part}")

    def __get__(self, project: Workspace | None, owner: type) -> object:
        module, _, function = self._name.rpartition(".")
        __import__(module)
        return getattr(sys.modules[module], function).__get__(project, owner)


if TYPE_CHECKING:
    import onward.brief
    import onward.importers
    import onward.lint.run
    import onward.project.archives
    import onward.project.asking
    import onward.project.auditing
    import onward.project.claiming
    import onward.project.closing
    import onward.project.coding
    import onward.project.dispatching
    import onward.project.editing
    import onward.project.founding
    import onward.project.goals
    import onward.project.handing
    import onward.project.inbox
    import onward.project.linking
    import onward.project.planning
    import onward.project.proving
    import onward.project.reading
    import onward.project.recalling
    import onward.project.remembering
    import onward.project.reporting
    import onward.project.resolving
    import onward.project.retrospect
    import onward.project.reverting
    import onward.project.reviewing
    import onward.project.revising
    import onward.project.standing
    import onward.project.syncing
    import onward.project.tidying
    import onward.project.tracing
    import onward.project.upgrading
    import onward.project.verifying
    import onward.runner.loop
else:
    onward = _Lazy("onward")


class Project(Workspace):
    """One repository's bank. Verbs raise `OnwardError` when they refuse. Use one object per thread."""

    init = onward.project.founding.init
    brief = onward.brief.brief

    # Tasks
    next = onward.project.reading.next_task
    show = onward.project.reporting.show
    list = onward.project.reporting.list_tasks
    status = onward.project.reporting.status
    add = onward.project.editing.add
    edit = onward.project.editing.edit
    block = onward.project.editing.block
    unblock = onward.project.editing.unblock
    cancel = onward.project.editing.cancel
    supersede = onward.project.editing.supersede
    ask = onward.project.asking.ask
    answer = onward.project.asking.answer

    # Proof
    start = onward.project.proving.start
    check = onward.project.proving.check
    done = onward.project.proving.done
    verify = onward.project.verifying.verify
    replace_check = onward.project.standing.replace_check
    inbox = onward.project.inbox.inbox
    checkpoint = onward.project.reverting.checkpoint
    checkpoints = onward.project.reverting.list_checkpoints
    revert = onward.project.reverting.revert

    # Planning
    plan_show = onward.project.planning.show_file
    plan_apply = onward.project.planning.apply_file
    new_milestone = onward.project.planning.new_milestone
    review_milestone = onward.project.reviewing.review
    close_milestone = onward.project.closing.close
    retro = onward.project.retrospect.retro
    goal = onward.project.goals.standing
    start_goal = onward.project.goals.start
    stop_goal = onward.project.goals.stop
    may = onward.project.goals.may
    archives = onward.project.archives.archives
    new_archive = onward.project.archives.new_archive
    freeze_archive = onward.project.archives.freeze_archive
    upgrade = onward.project.upgrading.upgrade
    import_from = onward.importers.import_from

    # Memory
    remember = onward.project.remembering.remember
    recall = onward.project.recalling.recall
    handoff = onward.project.handing.handoff
    confirm_note = onward.project.revising.confirm
    supersede_note = onward.project.revising.supersede
    retire_note = onward.project.revising.retire
    dispute_note = onward.project.revising.dispute
    reactivate_note = onward.project.revising.reactivate
    show_note = onward.project.linking.show_note
    links = onward.project.linking.links
    new_trace = onward.project.tracing.new_trace
    log_step = onward.project.tracing.log_step
    promote_trace = onward.project.tracing.promote
    close_trace = onward.project.tracing.close_trace
    tidy = onward.project.tidying.tidy

    # Code
    find_symbol = onward.project.coding.find
    callers = onward.project.coding.callers
    impact = onward.project.coding.impact
    code_map = onward.project.coding.code_map
    lint = onward.lint.run.lint

    # Agents
    run = onward.runner.loop.run
    resolve = onward.project.resolving.resolve
    release = onward.project.claiming.release
    waves = onward.project.dispatching.waves
    sync = onward.project.syncing.sync

    # Audit
    audit_enable = onward.project.auditing.enable
    audit_disable = onward.project.auditing.disable
    audit_status = onward.project.auditing.status
    audit_runs = onward.project.auditing.runs
    audit_events = onward.project.auditing.events
    audit_usage = onward.project.auditing.usage
