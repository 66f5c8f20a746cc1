"""A real Prometheus scrapes a real run, and answers every query of the dashboard from it."""

import json
import math
import re
import subprocess
import time
from pathlib import Path

import httpx
import pytest
import yaml
from aiohttp import web

from tests.support.commands import PROGRAM, write_edition
from tests.support.messages_api import say
from tests.support.s3 import free_port

pytestmark = pytest.mark.slow
INFRA = Path(__file__).parents[2] / "infra"


@pytest.fixture
def prometheus(tmp_path):
    port, target = free_port(), free_port()
    config = yaml.safe_load((INFRA / "prometheus/prometheus.yml").read_text())
    config["global"]["scrape_interval"] = "1s"
    config["rule_files"] = [str(INFRA / "prometheus/alerts.yml")]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [f"127.0.0.1:{target}"]}]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    server = subprocess.Popen(
        [
            "prometheus",
            f"--config.file={tmp_path}/prometheus.yml",
            f"--storage.tsdb.path={tmp_path}/metrics",
            f"--web.listen-address=127.0.0.1:{port}",
        ],
        stderr=subprocess.DEVNULL,
    )
    with httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", trust_env=False) as client:
        yield client, target
    server.kill()
    server.wait()


def values(client, query, since):
    span = {"query": query, "start": since, "end": time.time(), "step": 1}
    reply = client.get("/query_range", params=span, timeout=60).json()
    assert reply["status"] == "success", reply
    points = (float(value) for series in reply["data"]["result"] for _, value in series["values"])
    return [value for value in points if not math.isnan(value)]


def test_every_panel_has_data(prometheus, serve, messages_api, signing_key, tmp_path):
    client, port = prometheus
    messages_api.reply = lambda request: [say("ANSWER: 30\nBLOCKED: no")]
    shop = {"/": '<p>30</p><img src="/x.png">', "/robots.txt": "User-agent: *\nDisallow: /x"}
    wall = {"/": lambda request: web.Response(status=403, headers={"cf-mitigated": "challenge"})}
    path = write_edition(
        tmp_path,
        signing_key.path,
        sites=[{"url": serve("a.localhost", shop).url}, {"url": serve("b.localhost", wall).url}],
        tasks=[{"id": "days", "ask": "How many?", "check": {"type": "exact", "value": "30"}}],
        agents=[{"id": "model", "kind": "claude", "model": "claude-sonnet-4-5"}],
        repeats=4,
        etiquette={"pause": 2},
        budget={"usd": 5},
    )
    began = time.time()
    options = ["--metrics-port", str(port), "--metrics-linger", "500"]
    run = subprocess.Popen([PROGRAM, "run", path, *options], cwd=tmp_path)
    try:
        total = []
        while 8 not in total:
            assert run.poll() is None
            time.sleep(1)
            total = values(client, "sum(houseguest_episodes_total)", began)
        exposed = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
    finally:
        run.terminate()
        run.wait()

    assert (
        subprocess.run(["promtool", "check", "metrics"], input=exposed, text=True).returncode == 0
    )
    assert not re.search(r"[{,](site|task)=", exposed)
    assert values(client, 'houseguest_episodes_total{outcome="blocked"}', began)[-1] == 4
    alerts = (INFRA / "prometheus/alerts.yml").read_text()
    assert all(f"\n{name}{{" in exposed for name in re.findall(r"houseguest_\w+", alerts))
    dashboard = json.loads((INFRA / "grafana/dashboards/houseguest.json").read_text())
    queries = [
        target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", ())
    ]
    filled = [
        query.replace("$edition", "test")
        .replace("$__rate_interval", "1m")
        .replace("$__range", "1h")
        for query in queries
    ]
    assert len(filled) > 20
    assert [query for query in filled if not values(client, query, began)] == []
