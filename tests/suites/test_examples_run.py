"""One task of each example, by all its agents, with its sites moved to this machine."""

import json
import re
import shutil
from pathlib import Path

import pytest

from houseguest.editions.loading import load_edition
from tests.suites.answers import judge_reply
from tests.suites.editions import JUDGE
from tests.support.commands import houseguest, json_lines
from tests.support.gemini_api import GeminiApi
from tests.support.messages_api import say, use

ROOT = Path(__file__).parents[2]
CLOSING = "ANSWER: {}\nBLOCKED: no"
REAL_SITE = re.compile(r"https://[\w.]*?(\w+)\.(?:org|com)/\S*|^(\w+)\.\w+(?=,)", re.M)


def model_answering(answer):
    def reply(request):
        if request["model"] == JUDGE["model"]:
            return judge_reply(request)
        if "evaluation_previous_goal" not in json.dumps(request.get("tools")):
            return [say(CLOSING.format(answer))]
        notes = dict.fromkeys(("thinking", "evaluation_previous_goal", "memory", "next_goal"), "-")
        done = {"done": {"text": CLOSING.format(answer), "success": True}}
        return [use(request["tools"][0]["name"], notes | {"action": [done]})]

    return reply


@pytest.fixture
def examples(tmp_path, serve):
    """A copy of the folder in which `https://www.a.com/` has become `http://a.localhost:PORT`."""
    folder = shutil.copytree(ROOT / "examples/methods", tmp_path / "methods")
    port = serve("any.localhost", {"/": "<title>Home</title><p>Welcome."}).url.rpartition(":")[2]
    local = f'"http://ikea.localhost:{port}"'
    for path in (*folder.glob("*.yaml"), folder / "data/sites.csv", folder / "data/lookups.yaml"):
        text = REAL_SITE.sub(lambda m: f"http://{m[1] or m[2]}.localhost:{port}", path.read_text())
        text = re.sub(r"(site: \w+)\.\w+", r"\1.localhost", text)
        text = re.sub(r"^etiquette:.*", "", text, flags=re.M)
        etiquette = f"etiquette: {{pause: 0, allow_private: [{local}]}}\n"
        path.write_text(text + etiquette if path.parent == folder else text)
    return folder


@pytest.fixture
def gemini_api():
    api = GeminiApi().start()
    yield api
    api.stop()


def case(mark, name, part, answer, outcome):
    return pytest.param(name, part.split(), answer, outcome, marks=mark, id=name)


@pytest.mark.parametrize(
    ("name", "part", "answer", "outcome"),
    [
        case(pytest.mark.slow, "research-rubric", "--sample 1", "Nothing.", "graded"),
        case(
            pytest.mark.slow,
            "source-fidelity",
            "--task source-fidelity-freshness",
            "Nothing.",
            "graded",
        ),
        case(pytest.mark.vendors, "two-browser-setups", "--task tungsten", "74", "passed"),
        case(pytest.mark.vendors, "surface-by-engine", "--task robots-rfc", "9309", "passed"),
        case(
            pytest.mark.vendors,
            "site-discovery",
            "--shard ikea.localhost --task discovery-retail-find",
            "The site does not say",
            "passed",
        ),
    ],
)
def test_an_example_runs(
    examples, messages_api, gemini_api, signing_key, name, part, answer, outcome
):
    messages_api.reply = model_answering(answer)
    file = examples / f"{name}.yaml"
    draft = load_edition(file)
    sites = [*draft.edition.sites, *(s for ranking in draft.rankings for s in ranking.candidates)]
    assert all(site.site.endswith(".localhost") for site in sites)
    env = gemini_api.environment | {
        "HOUSEGUEST_SIGNING_KEY": str(signing_key.path),
        "HOUSEGUEST_AGENTS_HOME": str(ROOT / ".tools/agents"),
    }

    houseguest("run", file, *part, "--concurrency", 1, cwd=examples, env=env)

    rows = json_lines(houseguest("export", name, cwd=examples).stdout)
    assert {(row["agent"], row["outcome"]) for row in rows} == {
        (agent.id, outcome) for agent in draft.edition.agents
    }, [row["reason"] for row in rows]
