"""Stores answered episodes with their evidence, as a run would have left them."""

import json

from houseguest.editions.episodes import EpisodeId
from houseguest.judging.program import judge_by_program
from houseguest.records import keys
from houseguest.records.results import read_results
from houseguest.records.trace import FINAL_SCREENSHOT, PageText, Trace
from tests.support.messages_api import say
from tests.support.records import an_attempt

POLICY = PageText(
    url="https://shop.example/help/returns",
    title="Returns",
    text="Returns\nYou may return any item within 30 days. It’s free\u00a0of charge.\nNo pets.",
)
JUDGE = {"model": "claude-opus-5-6"}


def a_task(check, id="returns", **fields):
    return {"id": id, "ask": "How many days do I have to return an item?", "check": check} | fields


def store_answer(
    archive, answer, *, site="shop.example", task="returns", agent="floor", repeat=1, **more
):
    """With its trace, unless `trace` is None, and with the program's verdict if there is one."""
    trace = more.pop("trace", Trace(pages=[POLICY], final=POLICY))
    screenshot = more.pop("screenshot", None)
    episode = EpisodeId(site, task, agent, repeat, more.pop("resample", 0))
    attempt = archive.commit(an_attempt(episode, answer=answer, **more))
    if trace:
        archive.write(keys.trace_file(episode, 1, keys.TRACE), trace)
    if screenshot:
        archive.store.put(archive.key(keys.trace_file(episode, 1, FINAL_SCREENSHOT)), screenshot)
    if attempt.ending == "answered":
        verdict = judge_by_program(archive.plan().task_of(episode), attempt, trace or Trace())
        if verdict:
            archive.append(verdict)
    return attempt


def outcomes(archive):
    """By agent, for an edition of one site and one task."""
    return {result.episode.agent: result.outcome for result in read_results(archive).headline}


def opinion(verdict, reason="The returns page says so."):
    return [say(json.dumps({"reason": reason, "verdict": verdict}))]
