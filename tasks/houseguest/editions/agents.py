"""An agent as an edition names it. `houseguest.agents` runs these."""

import re
from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from houseguest.editions.domains import Url
from houseguest.editions.names import Id
from houseguest.editions.settings import Service
from houseguest.frozen import Frozen

Engine = Literal["chromium", "headless-shell", "lightpanda"]
Surface = Literal["browser", "computer", "compact"]

_EVERY_KIND = {"id", "kind", "engine", "approximates"}
_PLUG_IN = {"model", "options"}
_KEYS: dict[str, set[str]] = {
    "reference": set(),
    "baseline": set(),
    "claude": {"model", "surface", "search", "max_tokens"},
    "gemini": {"model", "max_tokens"},
    "mcp": {"model", "preset", "command", "files", "tools", "env", "max_tokens"},
    "browser_use": {"model"},
    "stagehand": {"model"},
    "skyvern": {"model"},
    "command": {"command", "files", "env", "model"},
    "imported": {"model", "surface"},
}
_SERVICES: dict[str, Service] = {
    "claude": "anthropic",
    "gemini": "gemini",
    "mcp": "anthropic",
    "browser_use": "anthropic",
    "stagehand": "anthropic",
    "skyvern": "anthropic",
}
_ANY_ENGINE: tuple[Engine, ...] = ("chromium", "headless-shell", "lightpanda")
_PRESET_ENGINES: dict[str, tuple[Engine, ...]] = {
    "playwright": _ANY_ENGINE,
    "agent-browser": _ANY_ENGINE,
    "lightpanda": ("lightpanda",),
}
PRESETS = tuple(_PRESET_ENGINES)
_NEVER_PASSED = ("HOUSEGUEST_SIGNING_KEY", "AWS_", "RAY_AUTH_TOKEN")


class SearchService(Frozen):
    service: Literal["searxng", "tavily"]
    url: Url | None = None


class AgentSpec(Frozen):
    id: Id
    kind: str
    engine: Engine = "chromium"
    approximates: str | None = None
    model: str | None = None
    surface: Surface | None = None
    search: SearchService | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    preset: str | None = None
    command: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    """Names of environment variables that the agent's process may see."""
    options: dict[str, JsonValue] = {}
    """A plug-in agent's own settings."""

    @model_validator(mode="before")
    @classmethod
    def _engine_of_its_preset(cls, given: object) -> object:
        """Lightpanda's MCP server is its own browser."""
        if isinstance(given, dict) and given.get("preset") == "lightpanda":
            return {"engine": "lightpanda"} | given
        return given

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        allowed = _KEYS.get(self.kind, _PLUG_IN)
        given = self.model_dump(exclude_defaults=True).keys() - _EVERY_KIND
        if extra := sorted(given - allowed):
            raise ValueError(f"an agent of kind {self.kind} takes no `{extra[0]}`")
        if self.kind in _SERVICES and not self.model:
            raise ValueError(f"an agent of kind {self.kind} needs a `model`")
        if self.kind == "command" and not self.command:
            raise ValueError("an agent of kind command needs a `command`")
        if self.kind == "mcp" and bool(self.command) == bool(self.preset):
            raise ValueError("an agent of kind mcp needs either a `preset` or a `command`")
        if self.search and self.surface != "compact":
            raise ValueError("`search` needs `surface: compact`")
        if self.preset and self.preset not in PRESETS:
            raise ValueError(f"there is no preset {self.preset!r}: use {', '.join(PRESETS)}")
        return self

    @model_validator(mode="after")
    def _fits_its_engine(self) -> Self:
        engines, why = self._engines()
        if self.engine not in engines and self.kind != "imported":
            raise ValueError(
                f"{why}, so it cannot run on `engine: {self.engine}`: use {' or '.join(engines)}"
            )
        return self

    @model_validator(mode="after")
    def _keeps_our_secrets(self) -> Self:
        for name in self.env:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise ValueError("`env` lists the names of variables, without their values")
            if name.startswith(_NEVER_PASSED):
                raise ValueError(f"{name} is never passed to an agent: take it out of `env`")
        return self

    def _engines(self) -> tuple[tuple[Engine, ...], str]:
        """The engines that it can run on, and why not on others."""
        if self.preset:
            return _PRESET_ENGINES[self.preset], f"the {self.preset} preset is a browser itself"
        if self.kind == "stagehand":
            return ("chromium",), "stagehand runs as a browser extension"
        if self.kind in ("browser_use", "skyvern", "gemini"):
            return ("chromium", "headless-shell"), f"{self.kind} works from screenshots"
        if self.kind == "claude" and self.surface != "compact":
            why = f"the {self.tool_surface} surface takes screenshots (`compact` does not)"
            return ("chromium", "headless-shell"), why
        return _ANY_ENGINE, ""

    @property
    def service(self) -> Service | None:
        """The model service whose outage pauses this agent."""
        return _SERVICES.get(self.kind)

    @property
    def tool_surface(self) -> str | None:
        """The tools that the model sees, for the surface × engine table."""
        defaults = {"claude": "browser", "gemini": "computer", "mcp": self.preset or "mcp"}
        return self.surface or defaults.get(self.kind)

    @property
    def label(self) -> str:
        """The name to show wherever people read it."""
        if self.approximates:
            return f"{self.id} (behavioural approximation of {self.approximates})"
        return self.id
