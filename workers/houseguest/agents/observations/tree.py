"""What the native browser toolset's `read_page` and `find` show of a snapshot."""

from houseguest.agents.observations.lines import shortened
from houseguest.agents.observations.ranking import ranked
from houseguest.agents.observations.snapshot import Node, stale

MOST_CHARACTERS = 50_000
DEPTH = 15
_MOST_FOUND = 20
_ALSO_CALLED = {
    "textbox": "input field box bar",
    "searchbox": "search input field box bar",
    "combobox": "select dropdown menu input field box",
    "listbox": "select list",
    "spinbutton": "number input field",
    "img": "image picture icon logo",
    "heading": "title",
    "navigation": "nav menu",
}


def read(nodes: list[Node], which: str | None, ref: str | None, depth: int | None) -> str:
    """`which` is None for what is in the viewport, `interactive` or `all`."""
    nodes = _subtree(nodes, ref) if ref else nodes
    limit = (nodes[0].depth if nodes else 0) + (DEPTH if depth is None else depth)
    notes = []
    if which == "interactive":
        nodes = [node for node in nodes if node.interactive]
    if which != "all" and not ref and (outside := sum(not node.in_view for node in nodes)):
        nodes = [node for node in nodes if node.in_view]
        notes.append(f'({outside} more are outside the viewport: scroll, or use filter "all".)')
    if which != "interactive" and (deeper := sum(node.depth > limit for node in nodes)):
        nodes = [node for node in nodes if node.depth <= limit]
        notes.append(f"({deeper} more are deeper: give a ref, or a greater depth.)")
    indent = "" if which == "interactive" else " "
    text = "\n".join(f"{indent * node.depth}{node}" for node in nodes)
    if len(text) > (room := MOST_CHARACTERS - 400):
        text = text[:room].rpartition("\n")[0] or text[:room]
        notes.append("(Cut here. For the rest, use find, or give a ref or a smaller depth.)")
    return "\n".join([text, *notes])


def find(nodes: list[Node], query: str) -> str:
    """Text has no reference of its own, so it is given that of the element that holds it."""
    texts = [
        f"{n.words} {n.role} {_ALSO_CALLED.get(n.role, '')}" if n.words or n.interactive else ""
        for n in nodes
    ]
    matches = ranked(query, texts)
    rows = [
        f"{nodes[at].role} {shortened(nodes[at].words, 300)} [{_nearest_ref(nodes, at)}]"
        for at in matches[:_MOST_FOUND]
    ]
    if len(matches) > _MOST_FOUND:
        rows.append(f"({len(matches) - _MOST_FOUND} weaker matches are left out: use more words.)")
    return "\n".join(rows) or "Nothing matches. Try the words that the page itself would use."


def _nearest_ref(nodes: list[Node], at: int) -> str | None:
    depth = nodes[at].depth + 1
    for node in nodes[at::-1]:
        if node.depth < depth and node.ref:
            return node.ref
        depth = min(depth, node.depth)
    return "no ref"


def _subtree(nodes: list[Node], ref: str) -> list[Node]:
    start = next((at for at, node in enumerate(nodes) if node.ref == ref), None)
    if start is None:
        raise stale(ref)
    after = (at for at in range(start + 1, len(nodes)) if nodes[at].depth <= nodes[start].depth)
    return nodes[start : next(after, None)]
