"""Follows the link that shares most words with the question, and answers with the best line."""

import json
import re
import sys

from playwright.sync_api import sync_playwright


def overlap(text: str) -> int:
    return len(set(re.findall(r"\w{4,}", text.lower())) & set(re.findall(r"\w+", ask.lower())))


task = json.load(sys.stdin)
ask = task["ask"]
with sync_playwright() as playwright:
    page = playwright.chromium.connect_over_cdp(task["cdp_url"]).contexts[0].pages[0]
    max(page.get_by_role("link").all(), key=lambda link: overlap(link.inner_text())).click()
    line = max(page.inner_text("body").splitlines(), key=overlap)
print(json.dumps({"answer": line, "quote": line, "steps": 1, "version": "1.0"}))
