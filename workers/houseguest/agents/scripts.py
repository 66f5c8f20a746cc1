"""The scripts that model agents run in pages. Each file under `page_scripts` is one function."""

from functools import cache
from importlib.resources import files


@cache
def script(name: str) -> str:
    source = (files("houseguest.agents") / "page_scripts" / f"{name}.js").read_text("utf-8")
    return f"(\n{source.strip().removesuffix(';')}\n)"
