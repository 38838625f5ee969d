#!/usr/bin/env bash
# Starts Trino and SeaweedFS, runs a command with their URLs in LAKEGATE_TEST_TRINO, LAKEGATE_TEST_S3 and
# LAKEGATE_TEST_CATALOG, and stops them again. They take TRINO_PORT, the five ports after it, and those plus 10000.
# Usage: run.sh TRINO_PREFIX SEAWEEDFS_PREFIX COMMAND…
set -euo pipefail
here=$(dirname "$0") port=${TRINO_PORT:-18080}
work=$(mktemp -d)
mkdir "$work/trino" "$work/catalog"
"$here/serve.sh" "$1" "$work/trino" "$port" $((port + 1)) >"$work/trino.log" 2>&1 &
trino=$!
"$here/catalog.sh" "$2" "$work/catalog" $((port + 1)) >"$work/catalog.log" 2>&1 &
catalog=$!
trap 'kill -9 "$trino" "$catalog" 2>/dev/null || true; wait 2>/dev/null; rm -rf "$work"' EXIT

await() {
    local process=$1 log=$work/$2.log
    until grep -qs "$3" "$log"; do
        if ! kill -0 "$process" 2>/dev/null || ((SECONDS > 600)); then
            tail -n 40 "$log" >&2
            echo "$2 did not start; if a port is taken, set TRINO_PORT" >&2
            exit 2
        fi
        sleep 1
    done
}
await "$trino" trino "SERVER STARTED"
await "$catalog" catalog "Start Iceberg REST Catalog"
timeout 120 "$2/bin/weed" shell -master=127.0.0.1:$((port + 3)) >"$work/buckets.log" 2>&1 <<END
s3.bucket.create -name lake
s3tables.bucket -create -name warehouse -account 000000000000
END

export LAKEGATE_TEST_TRINO=http://127.0.0.1:$port
export LAKEGATE_TEST_S3=http://127.0.0.1:$((port + 1)) LAKEGATE_TEST_CATALOG=http://127.0.0.1:$((port + 2))
"${@:3}"
