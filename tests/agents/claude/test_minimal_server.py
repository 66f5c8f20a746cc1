"""A server that gives no more of the Messages API than it must."""

import pytest
from aiohttp import web

from houseguest.agents import retries
from tests.support.messages_api import failure, say, use
from tests.support.model_scripts import claude, in_turn, text_of


async def test_an_episode_is_metered_exactly(harness, serve, messages_api, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.001)
    site = serve("shop.localhost", {"/": "<p>Welcome.", "/help": "<p>You have 30 days."})
    usage = {"input_tokens": 100, "output_tokens": 7}
    calls = [use("navigate", {"url": f"{site.url}/help"}), use("get_page_text")]
    messages_api.reply = in_turn(
        failure(429, "rate_limit_error"),
        web.Response(status=500),
        web.json_response({"content": calls[:1], "usage": usage}),
        failure(529, "overloaded_error"),
        web.json_response({"content": calls[1:], "usage": None}),
        web.json_response({"content": [say("ANSWER: 30")], "usage": usage}),
    )
    task = {"ask": "How many days?", "check": {"type": "number", "min": 30, "max": 30}}
    prices = {claude()["model"]: {"input": 10, "output": 100}}

    ran = await harness.run(site.url, task, claude(), prices=prices)

    assert (ran.outcome, ran.attempt.steps) == ("passed", 2), ran.attempt.reason
    assert "You have 30 days." in text_of(messages_api.requests[-1]["messages"][-1]["content"])
    assert (ran.attempt.usage.input_tokens, ran.attempt.usage.output_tokens) == (200, 14)
    assert ran.attempt.cost_usd == pytest.approx((200 * 10 + 14 * 100) / 1e6)
