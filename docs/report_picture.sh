#!/bin/sh
# Makes docs/report.png from the sample logs and one line of instructions.
# Run it from the repository's root, with ekglog, Chromium and the Inter font installed.
set -eu
EKGLOG_WORKSPACE="$(mktemp -d)/shop"
export EKGLOG_WORKSPACE
mkdir -p "$EKGLOG_WORKSPACE/deploy" && touch "$EKGLOG_WORKSPACE/deploy/compose.yaml"
echo 'The services are defined in `deploy/compose.yml`.' > "$EKGLOG_WORKSPACE/AGENTS.md"
ekglog import sample_logs
ekglog consolidate
chromium --headless --hide-scrollbars --window-size=1120,1450 --screenshot=docs/report.png \
    "file://$(cd "$EKGLOG_WORKSPACE" && ekglog report --at 2026-03-02T10:20:00Z)"
