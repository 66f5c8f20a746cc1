#!/bin/sh
# Make sure of a browser for one engine: one that is already here, else Playwright's, else the system's.
set -eu
cd "$(dirname "$0")/.."
. scripts/system-packages.sh
engine=$1

found() {
    .venv/bin/python -c "from houseguest.browser.engines import find_browser; print(find_browser('$engine'))" 2>/dev/null
}
runs() { browser=$(found) && "$browser" --version >/dev/null 2>&1; }

# Playwright's driver needs this library, which a minimal system lacks.
.venv/bin/playwright --version >/dev/null 2>&1 || install_packages libatomic1

runs && exit
case $engine in
    chromium) package=chromium download="chromium --no-shell" ;;
    *) package=chromium-headless-shell download=chromium-headless-shell ;;
esac
echo "Installing $package" >&2
# shellcheck disable=SC2086
if .venv/bin/playwright install $download >/dev/null 2>&1; then
    runs || .venv/bin/playwright install-deps chromium || true
    runs && exit
fi
install_packages "$package" fonts-liberation
runs || { echo "No working $package was found: see docs/architecture.md for its setting." >&2; exit 1; }
