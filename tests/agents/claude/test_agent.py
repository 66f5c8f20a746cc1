import asyncio

import pytest

from houseguest.agents.claude.agent import ClaudeAgent
from tests.support.messages_api import say
from tests.support.model_scripts import DONE, browser, claude, computer, in_turn, plain


@pytest.mark.parametrize(
    ("surface", "call"),
    [
        ("browser", browser("screenshot")),
        ("computer", computer("screenshot")),
        ("compact", plain("look")),
    ],
)
async def test_a_crashed_tab_is_not_the_models_failure(
    harness, messages_api, serve, monkeypatch, surface, call
):
    run = ClaudeAgent.run

    async def run_after_a_crash(agent, brief, session):
        devtools = await session.context.new_cdp_session(session.page)
        async with session.page.expect_event("crash", timeout=60_000):
            crashing = asyncio.ensure_future(devtools.send("Page.crash"))
        crashing.cancel()
        return await run(agent, brief, session)

    monkeypatch.setattr(ClaudeAgent, "run", run_after_a_crash)
    messages_api.reply = in_turn(call, DONE)
    ran = await harness.run(serve("shop.localhost", {"/": "<p>Hello"}).url, agent=claude(surface))
    assert (ran.outcome, ran.attempt.fault) == ("error", "browser")
    assert len(messages_api.requests) <= 1


async def test_a_claimed_block_is_recorded_as_a_claim(harness, messages_api, serve):
    messages_api.reply = in_turn(say("A CAPTCHA is in the way.\nBLOCKED: yes"))
    ran = await harness.run(serve("shop.localhost", {"/": "<p>Hello"}).url, agent=claude())
    assert (ran.outcome, ran.attempt.wall) == ("blocked", None)
