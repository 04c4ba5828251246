"""Importing Beads issues, each with a description and most with a dependency."""

import json

import onward
from bench.timing import ONWARD, git, measure, report


def run(folder):
    for count in (1000, 10_000):
        source = folder / f"source-{count}/.beads"
        source.mkdir(parents=True)
        issues = (
            {
                "id": f"shop-{number}",
                "title": f"Handle case {number} of the cart",
                "description": f"Case {number} goes wrong when the cart is empty.\n" * 8,
                "status": "open" if number % 3 == 0 else "closed",
                "priority": number % 5,
                "created_at": "2027-01-01T00:00:00Z",
                "dependencies": [{"depends_on_id": f"shop-{number - 3}", "type": "blocks"}] * (number > 2),
            }
            for number in range(count)
        )
        (source / "issues.jsonl").write_text("".join(json.dumps(issue) + "\n" for issue in issues))

        def command(number, source=source):
            (root := source.parent / f"project-{number}").mkdir()
            git(root, "init", "--quiet")
            onward.init(root)
            return [ONWARD, "-C", root, "import", "beads", source, "--apply"]

        print(f"{count:,} Beads issues")
        report("import --apply", measure(command, folder, runs=3), 300 if count == 10_000 else None)
