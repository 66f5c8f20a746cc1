"""What every model agent is told. The words are in the files under `wording`."""

from functools import cache
from importlib.resources import files

from houseguest.agents.contract import Brief


@cache
def wording(name: str) -> str:
    return (files("houseguest.agents") / "wording" / f"{name}.md").read_text("utf-8").strip()


def rules_prompt() -> str:
    """How a guest behaves, and how to end. The same for every episode, so that it is cached."""
    return wording("rules")


def task_prompt(brief: Brief) -> str:
    """The task, where it starts, and its limits."""
    parts = [f"Task: {brief.ask}"]
    if not brief.browse:
        return "\n\n".join([*parts, wording("no_browser")])
    start = wording("start").format(url=brief.start_url) if brief.start_url else wording("roam")
    parts += [start, wording("limits").format(steps=brief.limits.steps)]
    if brief.site and brief.site.customer:
        parts.append(wording("customer").format(site=brief.site.site))
    return "\n\n".join(parts)
