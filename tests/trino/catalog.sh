#!/usr/bin/env bash
# Runs SeaweedFS on loopback: S3 on PORT, and an Iceberg REST catalog on the next one.
# Usage: catalog.sh CONDA_PREFIX EMPTY_FOLDER PORT
set -euo pipefail
prefix=$(realpath "$1") work=$(realpath "$2") port=$3

cd "$work"
export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_EC2_METADATA_DISABLED=true
# Not `weed mini`, whose admin server listens on all addresses whatever `-ip.bind` says.
exec "$prefix/bin/weed" server -dir="$work" -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
    -s3 -s3.port="$port" -s3.port.iceberg=$((port + 1)) -s3.localSocket="$work/s3.sock" \
    -master.port=$((port + 2)) -master.peers=none -master.volumeSizeLimitMB=64 \
    -volume.port=$((port + 3)) -volume.max=100 -volume.minFreeSpace=100MiB \
    -filer.port=$((port + 4)) -filer.localSocket="$work/filer.sock"
