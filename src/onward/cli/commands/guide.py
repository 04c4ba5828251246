"""Print a short guide, or list the topics."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views import Table

GROUP = "setup"


def configure(parser: Parser) -> None:
    parser.add_argument("topic", metavar="TOPIC", nargs="?")


def run(project: Project, args: Args) -> Reply:
    from onward.hosts import kit

    if args.topic:
        guide = kit.guide(args.topic)
        return Reply(guide, [guide.text.rstrip()])
    rows = [(guide.topic, guide.title) for guide in kit.guides()]
    data = {"topics": [{"topic": topic, "title": title} for topic, title in rows]}
    return Reply(data, [Table(("Topic", "Guide"), rows), "Next: onward guide TOPIC"])
