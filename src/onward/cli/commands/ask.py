"""Put a question to a person, and set your task aside until it is answered."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "tasks"


def configure(parser: Parser) -> None:
    parser.add_argument("text", metavar="QUESTION")
    held = parser.add_mutually_exclusive_group()
    held.add_argument("--task", metavar="ID", help="the task that must wait; default: yours in progress")
    held.add_argument("--no-block", action="store_true", help="no task waits for the answer")


def run(project: Project, args: Args) -> Reply:
    from onward.project.asking import ask

    question = ask(project, args.text, task=args.task, block=not args.no_block)
    held = f", and {question.task} waits for it" if question.task else ""
    return Reply(
        {"question": question}, [f"Question {question.id} is in the inbox{held}.", "Next: onward next"]
    )
