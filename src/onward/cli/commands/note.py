"""Confirm, supersede, retire or dispute a note.

`supersede` and `retire` also take a section of a core document, such as architecture.md::Storage.
Replaced wording goes to the knowledge journal.
"""

from onward.cli import Reply
from onward.cli.note_options import add_citations, text_of
from onward.cli.options import add_reason
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.notes import changed_view, dispute_view, remembered_view

GROUP = "memory"

_VERBS = {
    "confirm": "say that it still holds, and anchor it to today's source",
    "supersede": "replace it with new wording",
    "retire": "withdraw it, with no successor",
    "dispute": "show it beside today's source; with a reason, mark it stale until someone decides",
    "reactivate": "bring it back from the dormant store",
}


def configure(parser: Parser) -> None:
    add = parser.verbs()
    verbs = {name: add(name, summary) for name, summary in _VERBS.items()}
    for verb in verbs.values():
        verb.add_argument("id", metavar="ID")
    verbs["supersede"].add_argument("text", metavar="TEXT", help="the new wording, or - for standard input")
    for name in ("confirm", "supersede"):
        add_citations(verbs[name], "cite this instead")
    for name in ("retire", "dispute"):
        add_reason(verbs[name])
    verbs["supersede"].add_argument("--reason", default="", metavar="TEXT", help="why, for the record")


def run(project: Project, args: Args) -> Reply:
    from onward.project import revising

    reason = getattr(args, "reason", "")
    document, colons, heading = args.id.partition("::")
    if colons and args.verb in ("supersede", "retire"):
        text = text_of(args.text) if args.verb == "supersede" else None
        done = revising.rewrite_section(project, document, heading, text, reason)
        said = f"{'Removed' if text is None else 'Rewrote'} {done.heading} in {done.path}"
        return Reply(done, [f"{said}; the old wording is in {done.journal}", "Next: onward brief"])
    if args.verb == "supersede":
        kept = revising.supersede(project, args.id, text_of(args.text), cite=args.cite, reason=reason)
        return Reply(kept, remembered_view(kept))
    if args.verb == "dispute":
        dispute = revising.dispute(project, args.id, reason)
        return Reply(dispute, dispute_view(dispute))
    if args.verb == "confirm":
        verb, note = "Confirmed", revising.confirm(project, args.id, cite=args.cite)
    elif args.verb == "retire":
        verb, note = "Retired", revising.retire(project, args.id, reason)
    else:
        verb, note = "Reactivated", revising.reactivate(project, args.id)
    return Reply({"note": note}, changed_view(verb, note))
