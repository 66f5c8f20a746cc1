"""The tools of the `compact` surface."""

from pydantic import Field

from houseguest.agents.claude.plain_tools import PlainTool


class Look(PlainTool):
    """Show the current page again: all of a short one, or a long one's outline and one part."""

    wait: float = Field(default=0, description="Seconds to wait first, if it is still loading.")


class Find(PlainTool):
    """Search all of the current page for a phrase or a few words. Gives the matching passages,
    their controls, and the numbers of their parts."""

    text: str = Field(pattern=r"\S", max_length=5000)


class Read(PlainTool):
    """Read a part of the current page in full."""

    part: int
    through: int = Field(default=0, description="The last part, to read up to four at once.")


class Click(PlainTool):
    """Click a link, a button, a checkbox or any other control, by its number."""

    control: int


class Type(PlainTool):
    """Replace the text of a textbox, given by its number."""

    control: int
    text: str
    submit: bool = Field(default=False, description="Press Enter afterwards.")


class Select(PlainTool):
    """Choose an option of a select, given by its number."""

    control: int
    option: str


class Go(PlainTool):
    """Open a URL, or a path on the current site."""

    url: str


class Back(PlainTool):
    """Go back to the previous page."""


class Search(PlainTool):
    """Search the web. Gives titles, URLs and snippets; use `go` to open a result."""

    query: str = Field(pattern=r"\S", max_length=400)


PAGE_TOOLS = (Look, Find, Read, Click, Type, Select, Go, Back)
