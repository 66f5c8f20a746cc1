import pytest

from tests.suites.answers import judge_reply


@pytest.fixture
def judge_api(messages_api):
    messages_api.reply = judge_reply
    return messages_api
