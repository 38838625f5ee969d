#!/usr/bin/env bash
# Runs a small Trino on loopback, with the catalogs `memory`, `iceberg` for local folders, and `rest` for
# the tables of catalog.sh.
# Usage: serve.sh CONDA_PREFIX EMPTY_FOLDER PORT S3_PORT
set -euo pipefail
prefix=$(realpath "$1") work=$(realpath "$2") port=$3 s3_port=$4
server=$prefix/opt/trino-server

cd "$work"
mkdir -p etc/catalog plugin warehouse
ln -s "$server/plugin/memory" "$server/plugin/iceberg" plugin/
cat >etc/config.properties <<END
coordinator=true
node.environment=test
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
http-server.http.port=$port
http-server.log.enabled=false
discovery.uri=http://127.0.0.1:$port
task.concurrency=2
END
echo connector.name=memory >etc/catalog/memory.properties
cat >etc/catalog/iceberg.properties <<END
connector.name=iceberg
iceberg.catalog.type=TESTING_FILE_METASTORE
hive.metastore.catalog.dir=file://$work/warehouse
iceberg.register-table-procedure.enabled=true
END
cat >etc/catalog/rest.properties <<END
connector.name=iceberg
iceberg.catalog.type=rest
iceberg.rest-catalog.uri=http://127.0.0.1:$((s3_port + 1))
iceberg.expire_snapshots.min-retention=0s
iceberg.remove_orphan_files.min-retention=0s
fs.hadoop.enabled=false
fs.native-s3.enabled=true
s3.endpoint=http://127.0.0.1:$s3_port
s3.path-style-access=true
s3.region=us-east-1
s3.aws-access-key=test
s3.aws-secret-key=test
END

export AWS_EC2_METADATA_DISABLED=true
exec "$prefix/bin/java" -Xmx1500m -XX:TieredStopAtLevel=1 -XX:+UseG1GC -Djdk.attach.allowAttachSelf=true \
    -Dfile.encoding=UTF-8 -Dconfig=etc/config.properties -cp "$server/lib/*" io.trino.server.TrinoServer
