"""Show a task with its evidence, or a milestone, question, note or trace."""

from onward.base.errors import OnwardError
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import detail_view

GROUP = "tasks"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", help="with --links, a file's path will do as well")
    parser.add_argument(
        "--links", action="store_true", help="what links to, cites, supersedes or came from it"
    )


def run(project: Project, args: Args) -> Reply:
    if args.links:
        from onward.project.linking import links
        from onward.views.notes import links_view

        found = links(project, args.id)
        return Reply(found, links_view(found))
    try:
        detail = project.show(args.id)
    except OnwardError as error:
        if reply := error.code == "unknown-task" and _other(project, args.id):
            return reply
        raise
    return Reply(detail, detail_view(detail))


def _other(project: Project, name: str) -> Reply | None:
    plan = project.plan()
    for milestone in plan.milestones(retired=True, only=name) if name else ():
        from onward.project.reviewing import findings_of
        from onward.views.showing import milestone_view

        tasks = project.with_proof(plan, plan.tasks(milestone=milestone.id, retired=True))
        findings = findings_of(project.evidence(milestone.id).last("review") or {})
        shown = {"milestone": milestone, "tasks": tasks, "findings": findings}
        return Reply(shown, milestone_view(milestone, tasks, findings))
    if name.upper().startswith("Q-"):
        from onward.project.asking import asked
        from onward.views.showing import question_view

        if found := asked(project, name):
            return Reply(found, question_view(found))
    return _remembered(project, name)


def _remembered(project: Project, name: str) -> Reply | None:
    from onward.memory import lookup
    from onward.memory.catalog import Catalog
    from onward.project import linking, tracing
    from onward.views.notes import note_view, trace_view

    if lookup.matching(catalog := Catalog(project.bank), name):
        shown = linking.show_note(project, name, catalog)
        return Reply(shown, note_view(shown))
    if tracing.trace_paths(project, name):
        traced = tracing.show_trace(project, name)
        return Reply(traced, trace_view(traced, whole=True))
    return None
