//! The catalog, one reply at a time.

use lakegate_model::services::{Partition, ServiceError};
use serde_json::{Value, json};

use crate::server::{Reply, Server};
use crate::{assert_says, day, orders, table_of};

fn stored() -> Value {
    json!({
        "Name": "orders",
        "VersionId": "4",
        "PartitionKeys": [{"Name": "day", "Type": "string"}],
        "StorageDescriptor": {"Location": "s3://lake/orders", "Columns": [{"Name": "id", "Type": "bigint"}]},
    })
}

fn found(table: Value) -> Reply {
    Reply::json(json!({"Table": table}))
}

fn done() -> Reply {
    Reply::json(json!({}))
}

fn refused(partitions: &[(&str, &str)]) -> Reply {
    let error = |(value, code): &(&str, &str)| json!({"PartitionValues": [value], "ErrorDetail": {"ErrorCode": code, "ErrorMessage": value}});
    Reply::json(json!({"Errors": partitions.iter().map(error).collect::<Vec<_>>()}))
}

fn register(server: &Server, partitions: &[Partition]) -> Result<(), ServiceError> {
    server.aws().catalog().register(&orders(), &table_of(&[("id", "bigint")]), partitions)
}

#[test]
fn the_database_and_the_table_are_created_even_in_a_race() {
    let [missing, exists] = ["EntityNotFoundException", "AlreadyExistsException"].map(Reply::json_error);
    let server = Server::scripted([
        missing.clone(),
        missing.clone(),
        exists.clone(),
        missing,
        exists,
        found(stored()),
    ]);
    register(&server, &[]).unwrap();
    assert_eq!(
        server.operations(),
        ["GetTable", "CreateTable", "CreateDatabase", "GetTable", "CreateTable", "GetTable"]
    );
    let input = &server.requests()[1].json()["TableInput"];
    assert_eq!(input["TableType"], "EXTERNAL_TABLE");
    assert_eq!(input["StorageDescriptor"]["Location"], "s3://lake/orders/");
    assert_eq!(input["StorageDescriptor"]["Columns"], json!([{"Name": "id", "Type": "bigint"}]));
}

#[test]
fn what_was_just_registered_costs_no_call() {
    let known = || refused(&[("1", "AlreadyExistsException")]);
    let server = Server::scripted([Reply::json_error("ThrottlingException"), found(stored()), known()]);
    let (catalog, table) = (server.aws().catalog(), table_of(&[("id", "bigint")]));
    for _ in 0..3 {
        catalog.register(&orders(), &table, &[day(1)]).unwrap();
    }
    assert_eq!(server.operations(), ["GetTable", "GetTable", "BatchCreatePartition"]);
    catalog.register(&orders(), &table, &[day(2)]).unwrap_err();
}

#[test]
fn partitions_go_by_the_hundred_and_only_those_that_failed_go_again() {
    let partly = refused(&[("3", "AlreadyExistsException"), ("5", "InternalServiceException")]);
    let server = Server::scripted([found(stored()), partly, done(), done(), found(stored())]);
    register(&server, &(0..130).map(day).collect::<Vec<_>>()).unwrap();
    let batches: Vec<_> =
        server.requests()[1..4].iter().map(|sent| sent.json()["PartitionInputList"].take()).collect();
    assert_eq!(batches.iter().map(|batch| batch.as_array().unwrap().len()).collect::<Vec<_>>(), [100, 1, 30]);
    assert_eq!(batches[1][0]["StorageDescriptor"]["Location"], "s3://lake/orders/day=5/");
}

#[test]
fn a_refused_partition_is_an_error_that_quotes_no_value() {
    let server = Server::scripted([found(stored()), refused(&[("secret", "AccessDeniedException")])]);
    let error = register(&server, &[day("secret")]).unwrap_err();
    assert_says(&error, "allow `glue:BatchCreatePartition`");
    assert!(!error.is_transient && !error.to_string().contains("secret"));
}

#[test]
fn an_update_is_locked_and_keeps_what_the_user_set() {
    let mut table = stored();
    table["Description"] = json!("Every order");
    table["Parameters"] = json!({"team": "sales"});
    table["StorageDescriptor"]["Columns"] =
        json!([{"Name": "note", "Type": "varchar(9)", "Comment": "Free text"}]);
    let server = Server::scripted([found(table), Reply::json_error("AccessDeniedException")]);
    assert_says(register(&server, &[]).unwrap_err(), "allow `glue:UpdateTable`");

    let sent = server.requests()[1].json();
    assert_eq!((&sent["VersionId"], &sent["SkipArchive"]), (&json!("4"), &json!(true)));
    assert_eq!(sent["TableInput"]["Description"], "Every order");
    assert_eq!(sent["TableInput"]["Parameters"]["team"], "sales");
    assert_eq!(
        sent["TableInput"]["StorageDescriptor"]["Columns"],
        json!([{"Name": "note", "Type": "varchar(9)", "Comment": "Free text"}, {"Name": "id", "Type": "bigint"}])
    );
}

#[test]
fn a_table_that_could_not_read_the_files_is_refused_untouched() {
    for (pointer, value, expected) in [
        ("/StorageDescriptor/Location", json!("s3://lake/other"), "its location is `s3://lake/other`"),
        ("/StorageDescriptor", json!(null), "it has no location in S3"),
        ("/PartitionKeys", json!([]), "partitioned by `[]`, but the files by `[day]`"),
        ("/StorageDescriptor/Columns/0/Type", json!("date"), "`id` is `date`, but the files hold `bigint`"),
        (
            "/StorageDescriptor",
            json!({"Location": "s3://lake/orders/", "InputFormat": "Text"}),
            "its format is `Text`",
        ),
    ] {
        let mut table = stored();
        *table.pointer_mut(pointer).unwrap() = value;
        let server = Server::scripted([found(table)]);
        assert_says(register(&server, &[day(1)]).unwrap_err(), expected);
        assert_eq!(server.operations(), ["GetTable"]);
    }
}
