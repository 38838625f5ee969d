"""The upsert table as other engines read it, and what the commands say of keys."""

import random
import shlex

import duckdb
import polars
import pytest
from rig.iceberg import Project, tuples

UPSERT = """upsert = { key = ["shop", "id"], latest_by = "seq", delete_when = "op = 'D'" }"""
WINDOW = """
SELECT seq, shop, id, price FROM log
QUALIFY row_number() OVER (PARTITION BY shop, id ORDER BY seq DESC) = 1 AND op <> 'D' ORDER BY seq
"""
pytestmark = pytest.mark.filterwarnings("ignore:Iceberg scan planning with the polars_iceberg plugin")


@pytest.fixture
def lake(binaries, tmp_path):
    return Project(binaries, tmp_path / "project")


def shuffled_changes(files, rows):
    chance = random.Random(1)
    changes = [
        f"{chance.choice('UUUD')},s{chance.randrange(3)},{chance.randrange(150)},{seq},{chance.randrange(99)}\n"
        for seq in range(files * rows)
    ]
    chance.shuffle(changes)
    return ["op,shop,id,seq,price\n" + "".join(changes[file::files]) for file in range(files)]


@pytest.mark.parametrize("table_format", ["parquet", "iceberg"])
def test_the_table_equals_a_window_query_over_curated(lake, table_format):
    lake.dataset(f'{UPSERT}\npartition_by = ["shop"]', table_format)

    def assert_equal():
        if table_format == "iceberg":
            log = duckdb.from_arrow(lake.table().scan().to_arrow())
        else:
            log = duckdb.read_parquet(f"{lake.folder}/lake/curated/t/*/*.parquet", hive_partitioning=True)
        wanted, columns = log.query("log", WINDOW).fetchall(), ["seq", "shop", "id", "price"]
        table = lake.table("lake/iceberg/t")
        assert tuples(table.scan().to_arrow().select(columns).sort_by("seq")) == wanted
        assert polars.scan_iceberg(table).select(columns).sort("seq").collect().rows() == wanted
        assert lake.sql("SELECT seq, shop, id, price FROM latest.t ORDER BY seq") == wanted
        return table

    runs, has_had_deletes = [], False
    for number, text in enumerate(shuffled_changes(files=12, rows=80)):
        runs.append(lake.load(f"{number}.csv", text))
        lake.do("merge", "t")
        has_had_deletes |= any(task.delete_files for task in assert_equal().scan().plan_files())
    assert has_had_deletes
    for command in [
        ["retract", "t", "--run", runs[5]],
        ["compact", "t"],
        ["erase", "t", "--where", "price < 9"],
    ]:
        lake.do(*command)
        assert_equal()


def test_a_retraction_prints_the_command_that_brings_dropped_records_back(lake):
    lake.dataset('dedupe_by = ["id"]\ndedupe_within = "dataset"')
    lake.load("a.csv", "id\n1\n2\n")
    lake.land("it's $HOME.csv", "id\n2\n3\n")
    lake.do("run")
    _, summary, command = lake.run("retract", "t", "a.csv").stdout.splitlines()
    assert summary.startswith(" 1 later record had the keys")
    lake.do(*shlex.split(command, comments=True)[1:])
    assert lake.ids() == [2, 3]


def test_status_counts_the_changes_in_quarantine(lake):
    lake.dataset(f'{UPSERT}\ncolumns.price = "int"')
    lake.land("a.csv", "op,shop,id,seq,price\nU,s,1,1,5\nU,s,2,1,5\nU,s,1,2,free\n")
    lake.do("run")
    assert lake.do("status")[0]["unapplied_changes"] == 1
    assert "lacks 1 change in quarantine" in lake.run("status").stdout
