"""lakegate and Trino both change one table, in a real REST catalog."""

import io
from concurrent.futures import ThreadPoolExecutor

import fastavro
import pytest
from rig.iceberg import traces

SETTINGS = 'partition_by = ["region"]\non_overwrite = "replace"'


def people(*ids):
    return "id,region,email\n" + "".join(f"{id},{'eu' if id % 2 else 'us'},p{id}@example.org\n" for id in ids)


@pytest.fixture
def lake(shared):
    shared.dataset(SETTINGS)
    shared.load("a.csv", people(1, 2, 3))
    shared.load("b.csv", people(4, 5, 6))
    return shared


def execute(trino, lake, *procedures):
    for procedure in procedures:
        arguments = "" if procedure == "optimize" else "(retention_threshold => '0s')"
        trino(f"ALTER TABLE {lake.name} EXECUTE {procedure}{arguments}")


def delete_files(trino, lake):
    """Trino's `$files` leaves them out."""
    [(path,)] = trino(
        f'SELECT manifest_list FROM rest.db."{lake.id}$snapshots" ORDER BY committed_at DESC LIMIT 1'
    )
    manifests = fastavro.reader(io.BytesIO(lake.files()[path.removeprefix("s3://lake/")]))
    # Writers disagree on the names of these fields: the files that were added, and those that were there.
    counts = [field["name"] for field in manifests.writer_schema["fields"] if field["field-id"] in [504, 505]]
    return sum(manifest[count] for manifest in manifests if manifest["content"] == 1 for count in counts)


def test_runs_outlast_trinos_maintenance(lake, trino):
    execute(trino, lake, "optimize", "expire_snapshots", "remove_orphan_files")
    assert lake.sql("SELECT operation, total_data_files FROM snapshots.t") == [("replace", 2)]
    assert (lake.do("run"), lake.ids()) == ([], [1, 2, 3, 4, 5, 6])
    lake.load("c.csv", people(7))
    lake.do("retract", "t", "a.csv")
    assert lake.ids() == [4, 5, 6, 7]
    lake.load("b.csv", people(8))
    assert lake.ids() == [7, 8]
    lake.do("compact", "t")
    execute(trino, lake, "expire_snapshots", "remove_orphan_files")
    assert lake.ids() == [7, 8]
    lake.do("reconcile", "t")


def test_compact_applies_trinos_deletes_and_updates(lake, trino):
    trino(f"DELETE FROM {lake.name} WHERE id IN (1, 4)")
    trino(f"UPDATE {lake.name} SET email = 'new', region = 'eu' WHERE id = 6")
    expected = [
        (2, "us", "p2@example.org"),
        (3, "eu", "p3@example.org"),
        (5, "eu", "p5@example.org"),
        (6, "eu", "new"),
    ]
    assert lake.rows("id region email") == expected
    assert delete_files(trino, lake) > 0
    lake.load("c.csv", people(7))
    lake.do("compact", "t")
    assert (lake.rows("id region email")[:-1], delete_files(trino, lake)) == (expected, 0)
    differences = lake.do("reconcile", "t", status=1)[0]["differences"]
    assert [difference["kind"] for difference in differences] == ["missing", "missing"]


def test_a_retraction_brings_no_deleted_row_back(lake, trino):
    execute(trino, lake, "optimize")
    trino(f"DELETE FROM {lake.name} WHERE id = 5")
    trino(f"UPDATE {lake.name} SET email = 'new' WHERE id IN (2, 4)")
    lake.do("retract", "t", "a.csv")
    assert lake.rows("id email") == [(4, "new"), (6, "p6@example.org")]


def test_an_erasure_reaches_the_files_that_trino_wrote(lake, trino):
    execute(trino, lake, "optimize")
    trino(f"UPDATE {lake.name} SET region = 'us' WHERE id = 1")
    trino(f"DELETE FROM {lake.name} WHERE id = 2")
    trino(f"ANALYZE {lake.name}")
    # No query finds the first any more, but a file with deletes still has it.
    for id in [2, 1]:
        assert traces(lake.files(), f"p{id}@")
        lake.do("erase", "t", "--where", f"email = 'p{id}@example.org'")
        assert traces(lake.files(), f"p{id}@") == []
    assert lake.ids() == [3, 4, 5, 6]
    execute(trino, lake, "optimize", "expire_snapshots", "remove_orphan_files")
    assert lake.ids() == [3, 4, 5, 6]


def test_a_column_that_trino_added_keeps_its_values(lake, trino):
    trino(f"ALTER TABLE {lake.name} ADD COLUMN score integer")
    trino(f"UPDATE {lake.name} SET score = 9 WHERE id = 1")
    lake.load("c.csv", "id,region,email,note\n7.5,eu,e,x\n")
    lake.do("compact", "t")
    lake.do("retract", "t", "b.csv")
    assert lake.rows("id score note") == [(1, 9, None), (2, None, None), (3, None, None), (7.5, None, "x")]

    lake.land("d.csv", "id,region,email,note,score\n8,eu,e,y,4\n")
    assert "declare it under `columns`" in lake.do("run", status=1)[0]["hold"]["reason"]
    lake.dataset(f'{SETTINGS}\ncolumns = {{ score = "int" }}')
    lake.do("migrate", "t")
    assert [row for row in lake.rows("id score") if row[1]] == [(1, 9), (8, 4)]


def test_migrate_after_trinos_changes(lake, trino):
    execute(trino, lake, "optimize")
    trino(f"DELETE FROM {lake.name} WHERE id = 2")
    lake.dataset('partition_by = ["bucket(2, id)"]\ncolumns = { id = "int" }\nignore_columns = ["email"]')
    lake.do("migrate", "t")
    lake.load("c.csv", people(7))
    lake.do("retract", "t", "b.csv")
    assert lake.rows("id region") == [(1, "eu"), (3, "eu"), (7, "eu")]
    assert trino(f"SELECT typeof(id) FROM {lake.name} WHERE id = 3") == [("integer",)]
    trino(f"DELETE FROM {lake.name} WHERE id = 3")
    execute(trino, lake, "optimize", "expire_snapshots", "remove_orphan_files")
    assert lake.ids() == [1, 7]


def test_loads_go_on_when_trino_has_changed_the_partitions(lake, trino):
    trino(f"ALTER TABLE {lake.name} SET PROPERTIES partitioning = ARRAY['truncate(email, 2)']")
    execute(trino, lake, "optimize")
    lake.load("c.csv", people(7))
    lake.do("retract", "t", "a.csv")
    lake.do("compact", "t")
    assert trino(f"SELECT id FROM {lake.name} WHERE email > 'p5' AND region = 'eu' ORDER BY id") == [
        (5,),
        (7,),
    ]
    lake.do("reconcile", "t")


def test_racing_workers_load_each_object_once(shared):
    shared.dataset(SETTINGS)
    for wave in range(2):
        for number in range(wave * 8, wave * 8 + 8):
            shared.land(f"{number}.csv", people(2 * number, 2 * number + 1))
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: shared.do("run"), range(4)))
        assert shared.ids() == list(range(wave * 16 + 16))
    shared.do("reconcile", "t")


def test_plain_parquet_moves_into_the_catalog_and_out_again(shared, trino):
    plain = f'[datasets.t]\nsource = "lake/landing/t"\ntable_format = "parquet"\n{SETTINGS}'
    shared.configure(plain)
    shared.load("a.csv", people(1, 2))
    shared.dataset(SETTINGS)
    shared.do("migrate", "t")
    shared.load("b.csv", people(3, 4))
    execute(trino, shared, "optimize", "expire_snapshots", "remove_orphan_files")
    trino(f"DELETE FROM {shared.name} WHERE id = 3")
    assert shared.ids() == [1, 2, 4]
    shared.configure(plain)
    shared.do("migrate", "t")
    shared.do("retract", "t", "a.csv")
    assert shared.sql("SELECT id, region FROM t") == [(4, "us")]
    assert trino(f"SHOW TABLES FROM rest.db LIKE '{shared.id}'") == []


def test_an_upsert_table_is_kept_in_the_rest_catalog(shared, trino):
    shared.dataset(f'upsert = {{ table = "db.{shared.id}_latest", key = ["id"], latest_by = "seq" }}')
    shared.load("a.csv", "id,seq\n1,1\n2,1\n3,1\n4,1\n")
    shared.do("merge", "t")
    wrong = shared.load("b.csv", "id,seq\n1,2\n")
    shared.do("merge", "t")
    latest = f"SELECT id, seq FROM {shared.name}_latest ORDER BY id"
    assert trino(latest) == [(1, 2), (2, 1), (3, 1), (4, 1)]
    shared.do("retract", "t", "--run", wrong)
    shared.do("erase", "t", "--where", "id = 2")
    assert trino(latest) == [(1, 1), (3, 1), (4, 1)]
