"""What each imported task waits for, so that nothing is ready too soon and nothing waits for ever."""

from collections.abc import Mapping

from onward.base.text import some
from onward.importers.harvest import Harvest, Item, key_of
from onward.index.plan_link import cycles
from onward.plan.model import Task

Edges = dict[str, list[str]]

_MAX_AWAITED = 2000  # more would not fit in a row


def dependencies(new: dict[str, Item], old: Mapping[str, Task], harvest: Harvest) -> Edges:
    """The keys that each new item waits for. A stated one that is dropped goes to the item's fields."""

    def drop(key: str, names: list[str], why: str) -> None:
        item = new[key]
        harvest.remarks.append(f"{item.place}: {item.id} does not wait for {some(names)}, which {why}")
        field = f"depends on what {why}"
        new[key] = item._replace(fields={**item.fields, field: [*item.fields.get(field, ()), *names]})

    states = {key: task.state for key, task in old.items()} | {key: item.state for key, item in new.items()}
    dead = {key for key, state in states.items() if state in ("cancelled", "historical")}
    stated: Edges = {}
    for key, item in new.items():
        named = list(dict.fromkeys(map(key_of, item.after)))
        if missing := [name for name in named if name not in states]:
            drop(key, missing, "is not in the source")
        if withdrawn := [name for name in named if name in dead and item.is_open]:
            drop(key, withdrawn, "was cancelled")
        dropped = {*missing, *withdrawn}
        stated[key] = [name for name in named if name not in dropped]
    edges = _with_implied(new, stated, dead)
    for key, names in edges.items():
        if len(names) > _MAX_AWAITED:
            drop(key, names[:-_MAX_AWAITED], "would not fit in its row")
            del names[:-_MAX_AWAITED]
    while found := list(cycles({key: names for key, names in edges.items() if new[key].is_open})):
        for cycle in found:
            pairs = list(zip(cycle, [*cycle[1:], cycle[0]], strict=True))
            waiter, awaited = next((pair for pair in pairs if pair[1] not in stated[pair[0]]), pairs[-1])
            edges[waiter].remove(awaited)
            if awaited in stated[waiter]:
                drop(waiter, [awaited], "would close a cycle")
    return edges


def _with_implied(new: dict[str, Item], stated: Edges, dead: set[str]) -> Edges:
    """An item also waits for what it follows. An open parent waits for its children, and they for what it does."""
    own = {
        key: stated[key] + [name for name in map(key_of, item.follows) if name not in dead]
        for key, item in new.items()
    }
    edges = {key: list(names) for key, names in own.items()}
    parents = {key: key_of(item.parent) for key, item in new.items() if item.parent and item.is_open}
    for key, parent in parents.items():
        if parent in new and parent != key and new[parent].is_open:
            edges[key] += [name for name in own[parent] if parents.get(name) != parent]
            edges[parent] += [] if parent in stated[key] else [key]
    return {key: list(dict.fromkeys(names)) for key, names in edges.items()}
