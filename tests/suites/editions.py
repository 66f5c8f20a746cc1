"""Stored editions of the graded suites, judged by the real judge over the stand-in API."""

from houseguest.editions.episodes import ROAM, EpisodeId
from houseguest.judging.judge import Judge
from houseguest.records.requests import RequestLog
from houseguest.records.results import read_results
from houseguest.reports.suites.sections import suite_sections
from houseguest.suites.catalog import suite_tasks
from tests.suites.answers import trace_of
from tests.support.records import a_plan, an_attempt

JUDGE = {"model": "claude-opus-5-6"}


def plan_suite(archive, suite, **edition):
    archive.put_plan(a_plan(sites=[], tasks=suite_tasks(suite), judge=JUDGE, **edition))


async def play(archive, task, trace=None, *, agent="floor", repeat=1, judged=True, **fields):
    """Store one attempt with its trace, and judge it."""
    episode = EpisodeId(ROAM + task, task, agent, repeat)
    attempt = archive.commit(an_attempt(episode, **fields))
    archive.put_trace(episode, 1, trace or trace_of(), RequestLog(), {})
    if judged:
        await Judge(archive, archive.plan()).judge(attempt)
    return episode


def section_of(archive, out):
    (section,) = suite_sections(read_results(archive), out)
    return section
