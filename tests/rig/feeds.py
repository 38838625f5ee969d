"""The second lake of a release, from 0.2.0 on: Iceberg, keys, an upsert, deliveries and a stream."""

import json

from rig.function import started
from rig.shop import Shop
from rig.streams import kinesis


class Feeds(Shop):
    def events(self, key, *ids):
        self.write(f"lake/landing/events/{key}", "id,page\n" + "".join(f"{id},home\n" for id in ids))
        return self.do("run", "events")[0]

    def deliver(self, dataset, folder, *ids):
        for id in ids:
            self.write(f"lake/landing/{dataset}/{folder}/{id}.csv", f"id\n{id}\n")
        self.write(f"lake/landing/{dataset}/{folder}/_SUCCESS", "")
        return self.do("run", dataset)[0]

    def stream(self, *batches):
        """Each batch is a range of offsets, which are also its ids."""
        log = self.folder / "log"
        variables = {"LAKEGATE_CONFIG": str(self.config), "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "1769"}
        with started(self.binary.with_name("stream"), log, **variables) as invoke:
            for ids in batches:
                reply = invoke(kinesis([json.dumps({"id": id}) for id in ids], first=ids[0]))
                assert "errorMessage" not in reply, reply
        log.unlink()

    def ids(self, table):
        return [row["id"] for row in self.do("sql", f"SELECT id FROM {table} ORDER BY id")]
