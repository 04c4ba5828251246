"""Find what is no longer true in instruction files and the bank."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views import Table

GROUP = "memory"


def configure(parser: Parser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="only these files or folders")
    parser.add_argument("--fix", action="store_true", help="correct line citations that moved")
    parser.add_argument("--github", action="store_true", help="print annotations for GitHub Actions")
    parser.add_argument("--off", action="append", default=[], metavar="RULE", help="skip a rule; repeatable")
    parser.add_argument("--since", metavar="REF", help="compare frozen files with where this branch forked")
    parser.add_argument("--limit", type=int, default=40, metavar="N", help="findings in text; JSON has all")
    parser.add_argument("--rules", action="store_true", help="list the rules")


def run(project: Project, args: Args) -> Reply:
    from onward.lint.rules import all_rules
    from onward.lint.run import lint
    from onward.views.lint import github_view, report_view

    if args.rules:
        return Reply({"rules": all_rules()}, [Table(("Rule", "Reports that"), list(all_rules().items()))])
    report = lint(project, args.paths, fix=args.fix, off=args.off, since=args.since)
    view = github_view(report) if args.github else report_view(report, max(args.limit, 1))
    return Reply(report, view, int(bool(report.findings)))
