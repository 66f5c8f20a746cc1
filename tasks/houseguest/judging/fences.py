"""Puts untrusted text before a model as data."""

from html import escape


def fenced(tag: str, text: str, **attributes: str) -> str:
    """The text between tags. It keeps no `<` of its own, so it can neither close nor open one."""
    described = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
    inert = text.replace("<", "&lt;").replace("＜", "&lt;")
    return f"<{tag}{described}>\n{inert}\n</{tag}>"


def cut(text: str, most: int) -> str:
    """At most so many characters, and a note of how many went."""
    if len(text) <= most:
        return text
    return f"{text[:most]} {cut_note(len(text) - most)}"


def cut_note(characters: int) -> str:
    return f"[… {characters:,} characters cut …]"
