import pytest

from houseguest.browser.engines import find_browser
from houseguest.errors import UserError


def program(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o755)
    return path


def test_the_setting_comes_before_path_and_path_before_playwright(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.delenv("HOUSEGUEST_CHROMIUM", raising=False)
    with pytest.raises(UserError, match="playwright install chromium"):
        find_browser("chromium")
    for path in ["chromium-1300/chrome-linux64/chrome", "bin/chromium"]:
        assert program(tmp_path / path) == find_browser("chromium")
    monkeypatch.setenv("HOUSEGUEST_CHROMIUM", str(tmp_path / "mine"))
    with pytest.raises(UserError, match="HOUSEGUEST_CHROMIUM names"):
        find_browser("chromium")
    assert program(tmp_path / "mine") == find_browser("chromium")
