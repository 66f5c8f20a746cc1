import pytest

from houseguest.judging import model


@pytest.fixture(autouse=True)
def no_back_off(monkeypatch):
    monkeypatch.setattr(model, "BACK_OFF", (0, 0))
