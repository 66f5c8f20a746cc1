import pytest

from houseguest.agents.answers import final_answer, parse_answer
from houseguest.agents.contract import AgentFailed, Answer

TABLE = "| Shop | Days |\n|---|---|\n| **A** | 30 |\n\nQuote: none was given\n\n```\ncode\n```"


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("I looked.\nANSWER: 30\nBLOCKED: no", Answer("30")),
        ("ANSWER: yes\r\nQUOTE: We ship.\r\nBLOCKED: no\r\n", Answer("yes", "We ship.")),
        ("**ANSWER:** 30\n**QUOTE**: Thirty.\n**BLOCKED: no**", Answer("30", "Thirty.")),
        ("**ANSWER: 30 days**\n- BLOCKED: No.", Answer("30 days")),
        ("```\nANSWER: 30\n```", Answer("30")),
        ("Answer: 30\nBlocked: no", Answer("30")),
        ("ANSWER: 14\nQUOTE: Old.\nBLOCKED: yes\nOn reflection:\nANSWER: 30", Answer("30")),
        ("QUOTE: We ship.\nANSWER: yes", Answer("yes", "We ship.")),
        (f"ANSWER:\n{TABLE}\nBLOCKED: no", Answer(TABLE)),
        ("ANSWER: not found\nBLOCKED: **Yes**, a CAPTCHA", Answer("not found", blocked=True)),
        ("BLOCKED: yes", Answer(None, blocked=True)),
        ("ANSWER: 30\nBLOCKED: yes|no", Answer("30")),
        ("The ANSWER: is not here.", Answer(None)),
        ("", Answer(None)),
    ],
)
def test_the_closing_lines_are_read(text, answer):
    assert parse_answer(text) == answer


@pytest.mark.parametrize("text", ["It is 30.", "ANSWER:\nBLOCKED: no"])
def test_no_answer_is_the_agents_failure(text):
    with pytest.raises(AgentFailed, match="ANSWER"):
        final_answer(text)
