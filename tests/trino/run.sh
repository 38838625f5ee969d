#!/usr/bin/env bash
# Starts Trino, runs a command with LAKEGATE_TEST_TRINO set to its URL, and stops it again.
# Usage: run.sh CONDA_PREFIX COMMAND…
set -euo pipefail
port=${TRINO_PORT:-18080}
work=$(mktemp -d)
"$(dirname "$0")/serve.sh" "$1" "$work" "$port" >"$work/log" 2>&1 &
server=$!
trap 'kill -9 "$server" 2>/dev/null || true; wait "$server" 2>/dev/null || true; rm -rf "$work"' EXIT

until grep -qs "SERVER STARTED" "$work/log"; do
    if ! kill -0 "$server" 2>/dev/null || ((SECONDS > 300)); then
        tail -n 40 "$work/log" >&2
        echo "Trino did not start; if port $port is taken, set TRINO_PORT" >&2
        exit 2
    fi
    sleep 1
done
LAKEGATE_TEST_TRINO=http://127.0.0.1:$port "${@:2}"
