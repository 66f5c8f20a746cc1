"""Scripts for the Messages stand-in, and the API's rules for what it is sent back."""

import re

from tests.support.messages_api import say, use

DONE = [say("ANSWER: done\nBLOCKED: no")]


def claude(surface="browser", **more):
    return {"kind": "claude", "model": "claude-sonnet-4-5", "surface": surface} | more


def browser(name, **tool_input):
    return use(name, tool_input, toolset_name="browser")


def computer(name, **tool_input):
    return use(name, tool_input, toolset_name="computer")


def plain(name, **tool_input):
    return use(name, tool_input)


def at(x, y):
    return {"type": "coordinate", "x": x, "y": y}


def ref(text, words):
    """The reference on the first line of a tree that holds these words."""
    found = re.search(rf"{re.escape(words)}.*\[(ref_\w+)\]", text)
    return {"type": "ref", "ref": found[1] if found else "missing"}


def control(text, name):
    """The number of the control of this name in a compact observation."""
    found = re.search(rf'\[(\d+) \w+ "{re.escape(name)}"', text)
    return int(found[1]) if found else 0


def text_of(content):
    """All the words in some blocks, those inside tool results included."""
    return "\n".join(
        block["text"] if block["type"] == "text" else text_of(block.get("content", []))
        for block in content
    )


def following(script):
    """A `reply` made of a generator function. It is called with the first message's words, yields
    replies (or single blocks), and is sent the words that came back. It ends with DONE.
    """
    running = None

    def reply(request):
        nonlocal running
        words = text_of(request["messages"][-1]["content"])
        try:
            if running is None:
                running = script(words)
                turn = next(running)
            else:
                turn = running.send(words)
        except StopIteration:
            return DONE
        return [turn] if isinstance(turn, dict) and "type" in turn else turn

    return reply


def in_turn(*replies):
    """A `reply` that gives these, one a request, and then DONE."""

    def script(_):
        for reply in replies:
            _ = yield reply

    return following(script)


def results_in(request):
    blocks = (block for message in request["messages"] for block in message["content"])
    return [block for block in blocks if block["type"] == "tool_result"]


def assert_well_formed(request):
    """What the SDK's source says that the live service refuses."""
    messages = request["messages"]
    assert str(request).count("'cache_control'") <= 4
    for message, answer in zip(messages, [*messages[1:], {"content": []}], strict=True):
        assert message["content"]
        calls = [block for block in message["content"] if block["type"] == "tool_use"]
        results = [block for block in answer["content"] if block["type"] == "tool_result"]
        for call, result in zip(calls, results, strict=True):
            assert result["tool_use_id"] == call["id"]
            assert result.get("toolset_name") == call.get("toolset_name")
            _assert_result(call, result)


def _assert_result(call, result):
    kinds = [block["type"] for block in result["content"]]
    assert kinds
    assert all(block["text"].strip() for block in result["content"] if block["type"] == "text")
    if result.get("is_error"):
        assert set(kinds) == {"text"}
        return
    assert kinds.count("browser_state") == (call.get("toolset_name") == "browser")
    if call["name"] in ("new_tab", "list_tabs", "switch_tab", "close_tab"):
        assert kinds == ["browser_state"]
    for state in (block for block in result["content"] if block["type"] == "browser_state"):
        (active,) = [tab["tab_id"] for tab in state["tabs"] if tab.get("active")]
        assert state.get("state_changes") != []
        if call["name"] == "new_tab":
            assert state["state_changes"] == [{"type": "tab_opened", "tab_id": active}]
