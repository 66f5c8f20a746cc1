"""A tab's accessibility tree as a list of nodes, and the elements behind their references."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from playwright.async_api import ElementHandle, Error, Page

from houseguest.agents.controls.failure import ActionFailed
from houseguest.agents.controls.pointer import viewport_of
from houseguest.agents.observations.lines import shortened

_INTERACTIVE = re.compile(
    r"link|(spin)?button|(text|search|combo|list|check)box|radio|switch|slider|tab|option"
    r"|menuitem\w*|treeitem"
)
_FLAGS = ("checked", "selected", "expanded", "pressed", "disabled")


@dataclass(frozen=True)
class Node:
    depth: int
    role: str
    ref: str | None
    words: str
    """All that is said of it after its role."""
    interactive: bool
    in_view: bool

    def __str__(self) -> str:
        return " ".join(filter(None, [self.role, self.words, self.ref and f"[{self.ref}]"]))


async def snapshot(page: Page) -> list[Node]:
    """Every node, in reading order. Only the latest snapshot's references can be acted on."""
    roots = await page.aria_snapshot_json(mode="ai", boxes=True, timeout=30_000)
    width, height = viewport_of(page)
    return list(_flattened(roots, 0, (0, 0, width, height), in_view=True))


async def element_of(page: Page, ref: str) -> ElementHandle:
    if found := re.fullmatch(r"(?:ref_)?(f\d+(?=e))?e?(\d+)", ref):
        try:
            return (await page.locator(f"aria-ref={found[1] or ''}e{found[2]}").element_handles())[
                0
            ]
        except (Error, IndexError):
            pass
    raise stale(ref)


def stale(ref: str) -> ActionFailed:
    return ActionFailed(f"{ref[:40]} is not on this page. Call read_page or find for a fresh ref.")


def _flattened(
    children: list[Any], depth: int, window: tuple[int, int, int, int], *, in_view: bool
) -> Iterator[Node]:
    """`window` is the viewport's left, top, right and bottom in the pixels of this frame."""
    for child in children:
        node: dict[str, Any] = {"role": "text", "text": child} if isinstance(child, str) else child
        seen, inner = in_view, window
        if (box := node.get("box")) and (box["width"] or box["height"]):
            x, y = box["x"], box["y"]
            left, top, right, bottom = window
            seen = x < right and y < bottom and x + box["width"] > left and y + box["height"] > top
            if node["role"] == "iframe":
                inner = (left - x, top - y, right - x, bottom - y)
        interactive = bool(_INTERACTIVE.fullmatch(node["role"])) or node.get("cursor") == "pointer"
        if interactive and not node.get("name") and node["role"] not in ("combobox", "listbox"):
            # Playwright leaves out a name that the children spell, and they may be filtered away.
            node = node | {"name": shortened(_text_within(node.get("children", [])), 100)}
        words = _words(node)
        # A bare wrapper says nothing, and would use up the depth.
        shown = bool(words or interactive or node["role"] != "generic" or _holds_text(node))
        if shown:
            ref = f"ref_{node['ref'].removeprefix('e')}" if "ref" in node else None
            yield Node(depth, node["role"], ref, words, interactive, seen)
        yield from _flattened(node.get("children", []), depth + shown, inner, in_view=seen)


def _text_within(children: list[Any]) -> str:
    texts = (
        child
        if isinstance(child, str)
        else child.get("name") or child.get("text") or _text_within(child.get("children", []))
        for child in children
    )
    return " ".join(filter(None, texts))


def _holds_text(node: dict[str, Any]) -> bool:
    return any(isinstance(child, str) for child in node.get("children", []))


def _words(node: dict[str, Any]) -> str:
    said = [json.dumps(node[key], ensure_ascii=False) for key in ("name", "text") if node.get(key)]
    details = [
        f"{key}={shortened(str(node[key]), 200)}"
        for key in ("level", "placeholder", "url")
        if node.get(key)
    ]
    return " ".join([*said, *details, *(flag for flag in _FLAGS if node.get(flag))])
