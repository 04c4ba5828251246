"""Print a shell completion script.

For bash, put this in ~/.bashrc: eval "$(onward completion bash)"
"""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser, whole_parser
from onward.project import Project

GROUP = "setup"


def configure(parser: Parser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "tcsh"))


def run(project: Project, args: Args) -> Reply:
    import shtab

    script = shtab.complete(whole_parser(), args.shell)
    return Reply({"script": script}, [script])
