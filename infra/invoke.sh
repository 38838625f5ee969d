#!/usr/bin/env bash
# Calls a function once through Cargo Lambda's local runtime: invoke.sh BINARY EVENT
set -euo pipefail
binary=$1 event=$2 name=$(basename "$1") port=${INVOKE_PORT:-9000}

if [[ -z ${LAKEGATE_CONFIG:-} ]]; then
    rm -rf demo/invoke
    mkdir -p demo/invoke/lake
    cp examples/shop/*.* demo/invoke/
    cp -R examples/shop/incoming demo/invoke/lake/landing
    [[ $name != stream ]] || cp infra/events/stream/lakegate.toml demo/invoke/
    export LAKEGATE_CONFIG=demo/invoke/lakegate.toml
fi

is_listening() { (exec 3<>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; }
if is_listening; then
    echo "port \`$port\` is in use; set INVOKE_PORT to a free one" >&2
    exit 2
fi

trap 'kill $(jobs -p) 2>/dev/null' EXIT
# Left to itself, `watch` would build the function and all its dependencies again.
cargo-lambda lambda watch --only-lambda-apis --invoke-address 127.0.0.1 --invoke-port "$port" >/dev/null &
runtime=$!
until is_listening; do
    kill -0 "$runtime"
    sleep 0.1
done

AWS_LAMBDA_RUNTIME_API="http://127.0.0.1:$port/.rt/$name" AWS_LAMBDA_FUNCTION_NAME=$name \
    AWS_LAMBDA_FUNCTION_VERSION=1 AWS_LAMBDA_FUNCTION_MEMORY_SIZE=3008 "$binary" >&2 &
function=$!
cargo-lambda lambda invoke "$name" --invoke-address 127.0.0.1 --invoke-port "$port" --data-file "$event" &
call=$!

# A function that dies would leave the call waiting for ever.
while kill -0 "$call" 2>/dev/null; do
    kill -0 "$function" 2>/dev/null || { echo "\`$name\` ended without a reply" >&2; exit 2; }
    sleep 0.1
done
wait "$call"
