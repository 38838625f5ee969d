"""Compaction and reconciliation on S3, with a change of type that reaches Glue."""

import json

SETTINGS = """lake = "s3://compacted"
[datasets.d]
table = "compacted.d"
table_format = "parquet"
partition_by = ["part"]
"""


def test_a_compaction_merges_files_and_retypes_the_table_and_its_partitions(emulator, lakegate, tmp_path):
    s3, glue = emulator.client("s3"), emulator.client("glue")
    config = tmp_path / "lakegate.toml"
    config.write_text(SETTINGS)
    s3.create_bucket(Bucket="compacted")
    for number in [1, 2]:
        s3.put_object(Bucket="compacted", Key=f"landing/d/{number}.csv", Body=f"n,part\n{number},a\n")
    lakegate("run", "--config", config)

    config.write_text(SETTINGS + 'columns.n = "double"')
    done = json.loads(lakegate("compact", "d", "--no-readers", "--json", "--config", config))
    others = {"version": 1, "snapshots_expired": 0, "orphans_deleted": 0}
    assert done == {"files_before": 2, "files_after": 1, "rows": 2, "retyped": {"n": "double"}} | others
    table = glue.get_table(DatabaseName="compacted", Name="d")["Table"]
    [partition] = glue.get_partitions(DatabaseName="compacted", TableName="d")["Partitions"]
    assert [each["StorageDescriptor"]["Columns"][0]["Type"] for each in (table, partition)] == ["double"] * 2

    s3.put_object(Bucket="compacted", Key="landing/d/3.csv", Body="n,part\n0.5,a\n")
    lakegate("run", "--config", config)
    assert json.loads(lakegate("sql", "SELECT sum(n) s FROM d", "--json", "--config", config)) == {"s": 3.5}
    assert "no differences" in lakegate("reconcile", "d", "--config", config)

    key = s3.list_objects_v2(Bucket="compacted", Prefix="curated/d/part=a/compacted")["Contents"][0]["Key"]
    s3.delete_object(Bucket="compacted", Key=key)
    [difference] = json.loads(lakegate("reconcile", "d", "--json", "--config", config, status=1))[
        "differences"
    ]
    assert (difference["hop"], difference["kind"]) == ("results-curated", "missing")
    assert sorted(difference["objects"]) == [f"s3://compacted/landing/d/{number}.csv" for number in [1, 2]]


def test_a_run_aborts_the_uploads_that_a_dead_attempt_has_left_open(emulator, lakegate, tmp_path):
    s3, config = emulator.client("s3"), tmp_path / "lakegate.toml"
    config.write_text('lake = "s3://abandoned"\n[datasets.d]\n')
    s3.create_bucket(Bucket="abandoned")
    s3.put_object(Bucket="abandoned", Key="landing/d/a.csv", Body="n\n1\n")
    lakegate("run", "--config", config)

    state = "_lakegate/datasets/d"
    key_id = s3.list_objects_v2(Bucket="abandoned", Prefix=f"{state}/ledger/")["Contents"][0]["Key"].split(
        "/"
    )[4]
    lost, alive = (f"{state}/staging/{key_id}-00000{number}/attempt/0" for number in (1, 2))
    for key in (lost, alive):
        s3.create_multipart_upload(Bucket="abandoned", Key=key)
    lakegate("run", "--config", config)
    assert [upload["Key"] for upload in s3.list_multipart_uploads(Bucket="abandoned")["Uploads"]] == [alive]


def test_a_widening_and_a_migration_change_the_glue_table(emulator, lakegate, tmp_path):
    s3, glue, config = emulator.client("s3"), emulator.client("glue"), tmp_path / "lakegate.toml"
    settings = 'lake = "s3://migrated"\n[datasets.d]\ntable = "migrated.d"\ntable_format = "parquet"\n'
    config.write_text(settings)
    s3.create_bucket(Bucket="migrated")

    def columns():
        table = glue.get_table(DatabaseName="migrated", Name="d")["Table"]
        both = [table["StorageDescriptor"]["Columns"], table.get("PartitionKeys", [])]
        return [[f"{column['Name']} {column['Type']}" for column in some] for some in both]

    for number, line in enumerate(["1,a,x", "0.5,b,y"]):
        s3.put_object(Bucket="migrated", Key=f"landing/d/{number}.csv", Body=f"n,part,junk\n{line}\n")
        lakegate("run", "--config", config)
    assert columns() == [["n double", "part string", "junk string"], []]

    config.write_text(f'{settings}partition_by = ["part"]\nignore_columns = ["junk"]\n')
    lakegate("migrate", "d", "--no-readers", "--config", config)
    assert columns() == [["n double"], ["part string"]]
    assert len(glue.get_partitions(DatabaseName="migrated", TableName="d")["Partitions"]) == 2
    assert json.loads(lakegate("reconcile", "d", "--json", "--config", config))["differences"] == []
