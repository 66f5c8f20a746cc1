"""All three suites through the real commands, on local sites, with a stand-in model."""

import json
from types import SimpleNamespace

import pytest
from aiohttp import web

from houseguest.suites.research.benchmarks import research_suite
from tests.suites.answers import answer_for, judge_reply, run_file
from tests.suites.editions import JUDGE
from tests.support.commands import houseguest, json_lines, write_edition
from tests.support.messages_api import MessagesApi, say, turn_of, use
from tests.support.websites import Website

POLICY = "Unused items can be returned for 30 days."


class Model:
    """An agent that opens one page and answers. It invents its quote on the general site."""

    def __init__(self, library):
        self._library = library

    def __call__(self, request):
        if request["model"] == JUDGE["model"]:
            return judge_reply(request)
        task = json.dumps(request["messages"][0])
        if "QUOTE line" in task:
            return self._answer("Yes", POLICY if "shop's terms" in task else "We share it all.")
        if "Use this site only" in task:
            return self._answer("The site does not say")
        if not request.get("tools"):
            return self._answer("- Quiet rooms\n- Help with citing")
        if not turn_of(request):
            return [use("go", {"url": f"{self._library}/moved"})]
        sources = f"{self._library}/moved, {self._library}/unread"
        for name in research_suite().benchmarks:
            if f"Task: {name}:" in task:
                return self._answer(answer_for(name, sources=sources))
        return self._answer(f"It is all in {sources}")

    def _answer(self, text, quote=None):
        return [say(f"ANSWER:\n{text}\n" + (f"QUOTE: {quote}\n" if quote else "") + "BLOCKED: no")]


@pytest.fixture(scope="module")
def ran(tmp_path_factory, signing_key):
    folder = tmp_path_factory.mktemp("suites")
    moved = {"/moved": lambda _: web.Response(status=302, headers={"Location": "/"})}
    shop, plain, library = sites = [
        Website("shop.localhost", {"/": f"<p>{POLICY}"}).start(),
        Website("plain.localhost", {"/": "<p>Hello, and welcome."}).start(),
        Website("library.localhost", {"/": "<title>Library</title><p>Facts."} | moved).start(),
    ]
    api = MessagesApi(Model(library.url)).start()
    edition = write_edition(
        folder,
        signing_key.path,
        sites=[{"url": shop.url, "vertical": "E-commerce"}, {"url": plain.url}],
        tasks=[{"suite": suite} for suite in ("discovery", "research", "source-fidelity")],
        agents=[
            {"id": "sonnet", "kind": "claude", "model": "claude-sonnet-5-6", "surface": "compact"}
        ],
        judge=JUDGE,
        etiquette={"pause": 0, "allow_private": [library.url]},
    )

    def command(*arguments):
        return houseguest(*arguments, "--store", folder / "store", cwd=folder, env=api.environment)

    def report(name):
        command("report", name, "--out", folder / name)
        return json.loads((folder / name / "summary.json").read_text())

    try:
        command("run", edition, "--concurrency", 3)
        yield SimpleNamespace(
            folder=folder, command=command, report=report, summary=report("test"), library=library
        )
    finally:
        for server in (*sites, api):
            server.stop()


def test_discovery_alone_makes_up_the_rate(ran):
    rows = json_lines((ran.folder / "test/results.jsonl").read_text())
    assert [row["task"] for row in rows if row["outcome"] == "failed"] == [
        "discovery-general-policy"
    ]
    assert [row["outcome"] for row in rows].count("graded") == 9 + 6
    (agent,) = ran.summary["agents"]
    assert (agent["passed"], agent["n"]) == (7, 8)
    families = ran.summary["suites"]["discovery"]["families"]
    assert [(rate["family"], rate["passed"]) for rate in families] == [
        ("find", 2),
        ("policy", 1),
        ("estimate", 2),
        ("accessibility", 2),
    ]


def test_research_is_marked_out_of_nine_and_unread_sources_are_named(ran):
    (standing,) = ran.summary["suites"]["research"]["agents"]
    assert (standing["scored"], standing["out_of"]) == (9, 9)
    assert standing["mean"] == pytest.approx((6 * 82 + 3 * 84) / 9)
    page = (ran.folder / "test/index.html").read_text()
    assert page.count("/unread is cited, but the browser never showed it") == 9
    assert "/moved is cited" not in page
    assert "| UX not tested |" in (ran.folder / "test/suites/research/sonnet.md").read_text()


def test_source_fidelity_records_who_could_browse_and_who_did(ran):
    runs = {run["scenario"]: run for run in ran.summary["suites"]["source-fidelity"]["runs"]}
    assert len(runs) == 6
    for name, run in runs.items():
        browses = name in ("citation-drill", "freshness")
        assert (run["browsing_allowed"], run["tools_ran"]) == (browses, browses)
        waiting = [given for given in run["labels"].values() if given["label"] is None]
        assert len(waiting) == (2 if browses else 0)
    assert ran.library.paths.count("/moved") == 9 + 2


def test_another_browsers_run_is_imported_judged_and_reported(ran):
    (ran.folder / "run.md").write_text(run_file(research_suite().benchmarks), encoding="utf-16")
    ran.command("import", "run.md", "--name", "otter")
    ran.command("judge", "otter", "--model", JUDGE["model"])
    (standing,) = ran.report("otter")["suites"]["research"]["agents"]
    assert (standing["agent"], standing["scored"], standing["out_of"]) == ("Otter", 12, 12)
    assert standing["mean"] == pytest.approx((9 * 82 + 3 * 84) / 12)
