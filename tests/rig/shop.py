"""The lake that each release leaves in `tests/released/`, with a clock that stands still."""

import json

from rig.lineage import Lake


class Shop(Lake):
    def __init__(self, binaries, folder, now):
        super().__init__(binaries, folder, config=None)
        self.environment["LAKEGATE_ACTOR"] = "operator"
        self.now = now

    def do(self, *arguments, status=0):
        done = self.run(*arguments, "--json", "--now", self.now, status=status)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def order(self, key, *rows, status=0):
        """Lands an object of `(id, country, total)` and gates it. Gives its result."""
        lines = [f"{id},customer{id}@example.org,{country},{total}\n" for id, country, total in rows]
        self.write(f"lake/landing/orders/{key}", "id,email,country,total\n" + "".join(lines))
        return self.do("run", "orders", status=status)[0]
