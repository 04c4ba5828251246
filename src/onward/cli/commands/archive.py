"""Keep frozen, evidence-backed dossiers on the parts of a large codebase.

With no verb, list them and say which have drifted. `onward guide archives` says how to write one.
"""

from onward.base.text import clip, counted, some
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views import Table, View

GROUP = "plan"
_ROWS = 30


def configure(parser: Parser) -> None:
    verb = parser.verbs(lists=True)
    verb("survey", "say whether the codebase needs archives before planning")
    new = verb("new", "scaffold a dossier at the present commit")
    new.add_argument("title", metavar="TITLE", nargs="?", default="", help="the context, such as Billing")
    new.add_argument(
        "--path", action="append", default=[], metavar="GLOB", help="the context's files; repeatable"
    )
    new.add_argument("--lane", metavar="LETTER", help="default: C")
    new.add_argument("--supersedes", metavar="ID", help="the frozen dossier that this one follows")
    verb("check", "exit 1 on missing evidence, drift or an edit").add_argument("id", metavar="ID", nargs="?")
    verb("freeze", "check a dossier, seal it and list it in architecture.md").add_argument("id", metavar="ID")


def run(project: Project, args: Args) -> Reply:
    from onward.project import archives

    if args.verb == "survey":
        return _survey(project)
    if args.verb == "new":
        new = archives.new_archive(project, args.title, args.path, lane=args.lane, supersedes=args.supersedes)
        advice = "Fill the sections that apply. Each row of Evidence cites a path in backticks."
        return Reply(
            {"archive": new}, [f"Wrote {new.path}. {advice}", f"Next: onward archive freeze {new.id}"]
        )
    if args.verb == "freeze":
        frozen = archives.freeze_archive(project, args.id)
        return Reply({"archive": frozen}, [f"Froze {frozen.path}.", "Next: onward archive"])
    return _listing(project, getattr(args, "id", None), is_check=args.verb == "check")


def _survey(project: Project) -> Reply:
    from onward.project import archives

    survey = archives.survey(project)
    size = f"{counted(survey.files, 'source file')}, {survey.size // 1000:,} kB"
    if not survey.needs_archives:
        return Reply(
            survey, [f"{size}: small enough to read. No archive is needed.", "Next: onward guide proposals"]
        )
    rows = [(each.path, counted(each.files, "file"), f"{each.size // 1000:,} kB") for each in survey.contexts]
    view: View = [
        f"{size}: too much to read whole. Archive the contexts that the work will touch.",
        Table(("Folder", "Files", "Size"), rows[:_ROWS]),
        f"and {len(rows) - _ROWS} smaller folders: add --json" * (len(rows) > _ROWS),
        'Next: onward archive new "TITLE" --path "GLOB"',
    ]
    return Reply(survey, view)


def _listing(project: Project, name: str | None, *, is_check: bool) -> Reply:
    from onward.project import archives
    from onward.views.tasks import problems_view

    found = archives.archives(project, name)
    problems = [problem for each in found for problem in each.problems]
    rows = [(each.id, each.state, clip(each.context, 50), some(each.changed, 3)) for each in found]
    steps = [f"freeze {each.id}" for each in found if each.state == "draft"]
    steps += [f"new --supersedes {each.id}" for each in found if each.state == "drifted"]
    ending = f"archive {steps[0]}" if steps else "status" if found else "archive survey"
    table = Table(("Archive", "State", "Context", "Changed since"), rows) if rows else "No archives."
    failed = is_check and bool(problems or any(each.changed for each in found))
    return Reply(
        {"archives": found}, [table, *problems_view(problems, _ROWS), f"Next: onward {ending}"], int(failed)
    )
