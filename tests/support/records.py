"""Builders of small editions and their records."""

from houseguest.editions.edition import Edition
from houseguest.editions.episodes import EpisodeId
from houseguest.editions.plan import Plan
from houseguest.records.attempt import Attempt
from houseguest.records.record import now
from houseguest.records.review import Review
from houseguest.records.verdict import Verdict

EPISODE = EpisodeId("shop.example", "returns", "floor")
TASK = {"id": "returns", "ask": "How many days?", "check": {"type": "exact", "value": "30"}}


def an_edition(sites=("shop.example",), tasks=(TASK,), agents=("floor",), **settings):
    """Sites may be URLs, and agents ids. The rest is as in an edition file."""
    return Edition(
        settings={"name": "test", "identity": {"url": "https://bench.example/bot"}} | settings,
        sites=[{"url": site} if isinstance(site, str) else site for site in sites],
        tasks=tasks,
        agents=[{"id": a, "kind": "baseline"} if isinstance(a, str) else a for a in agents],
    )


def a_plan(**edition):
    return Plan(edition=an_edition(**edition), created_at=now(), release="0.1.0")


def an_attempt(episode=EPISODE, number=1, ending="answered", **fields):
    defaults = {"reason": f"It ended as {ending}.", "started_at": now(), "ended_at": now()}
    return Attempt(episode=episode, number=number, ending=ending, **defaults | fields)


def a_verdict(episode=EPISODE, finding="pass", **fields):
    defaults = {"attempt": 1, "at": now(), "reason": f"Found: {finding}.", "by": "program"}
    return Verdict(episode=episode, finding=finding, **defaults | fields)


def a_review(kind, author="first", finding=None, episode=EPISODE, **fields):
    defaults = {"at": now(), "reason": f"{author} said so."}
    return Review(
        kind=kind, episode=episode, authors=[author], finding=finding, **defaults | fields
    )
