"""The parts of an edition file that are not lists: identity, limits, etiquette and money."""

from typing import Literal

from pydantic import Field

from houseguest.editions.domains import Origin, Url, origin_of
from houseguest.editions.names import Name
from houseguest.frozen import Frozen
from houseguest.version import VERSION

Service = Literal["anthropic", "gemini"]


class Identity(Frozen):
    bot: str = Field(default="Houseguest", pattern=r"^[A-Za-z_-]+$")
    url: Url
    signature_agent: Url | None = None
    signature_form: Literal["string", "dictionary"] = "string"
    key: str | None = None
    """The path of the signing key, never the key itself."""

    @property
    def user_agent(self) -> str:
        return f"Mozilla/5.0 (compatible; {self.bot}/{VERSION}; +{self.url})"

    @property
    def agent_url(self) -> str:
        return self.signature_agent or origin_of(self.url)


class TaskLimits(Frozen):
    steps: int | None = Field(default=None, ge=1)
    seconds: float | None = Field(default=None, gt=0)
    usd: float | None = Field(default=None, gt=0)


class Limits(Frozen):
    steps: int = Field(default=30, ge=1)
    seconds: float = Field(default=300, gt=0)
    usd: float | None = Field(default=None, gt=0)
    attempts: int = Field(default=3, ge=1)
    outage: float = Field(default=900, ge=0)

    def with_task(self, task: TaskLimits) -> "Limits":
        return self.model_copy(update=task.model_dump(exclude_none=True))


class Etiquette(Frozen):
    pause: float = Field(default=10, ge=0)
    lease: float = Field(default=30, gt=0)
    robots: Literal["all", "documents"] = "all"
    isolation: Literal["namespace", "proxy"] = "namespace"
    allow_private: tuple[Origin, ...] = ()
    wait: float = Field(default=600, gt=0)
    """The longest wait for another site's lease, in seconds."""
    opt_out_refresh: float = Field(default=300, gt=0, le=300)
    max_response_mb: float = Field(default=25, gt=0)


class JudgeSpec(Frozen):
    model: str = Field(min_length=1)


class Budget(Frozen):
    usd: float = Field(gt=0)


class Price(Frozen):
    """US dollars per million tokens. Cache prices default to 0.1 and 1.25 times `input`."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


class ServiceLimits(Frozen):
    concurrency: int = Field(ge=1)
    """Calls in flight at once, fleet-wide."""


class TraceSettings(Frozen):
    warc: Literal["documents", "all", "none"] = "documents"


class Publication(Frozen):
    """What the operator says on the report's method page."""

    title: str | None = None
    operator: str | None = None
    contact: str | None = None
    legal_basis: str | None = None
    limitations: tuple[str, ...] = ()


class Settings(Frozen):
    """All of an edition but its sites, tasks and agents: small enough to send to every worker."""

    name: Name
    identity: Identity
    opt_out: tuple[str, ...] = ()
    judge: JudgeSpec | None = None
    budget: Budget | None = None
    repeats: int = Field(default=1, ge=1)
    seed: int = 0
    limits: Limits = Limits()
    etiquette: Etiquette = Etiquette()
    prices: dict[str, Price] = {}
    services: dict[Service, ServiceLimits] = {}
    traces: TraceSettings = TraceSettings()
    publication: Publication = Publication()
