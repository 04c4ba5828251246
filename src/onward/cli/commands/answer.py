"""Answer a question. This unblocks its task and is kept as a decision."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "tasks"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", help="the question, or its task")
    parser.add_argument("text", metavar="ANSWER")


def run(project: Project, args: Args) -> Reply:
    from onward.project.asking import answer

    answered = answer(project, args.id, args.text)
    ending = f"onward start {answered.unblocked}" if answered.unblocked else "onward inbox"
    return Reply(
        answered, [f"Answered {answered.question.id}, and kept as {answered.note}", f"Next: {ending}"]
    )
