#!/bin/sh
# Install what the benchmarks run beside: Crawlee, on our Playwright's version, and Lightpanda.
set -eu
cd "$(dirname "$0")/.."
if [ ! -x .tools/crawlee/bin/crawlee ]; then
    playwright=$(.venv/bin/python -c "from importlib.metadata import version; print(version('playwright'))")
    .venv/bin/python -m venv .tools/crawlee
    .tools/crawlee/bin/pip install --quiet 'crawlee[playwright]==1.11.*' "playwright==$playwright"
fi
.venv/bin/houseguest agents install lightpanda
