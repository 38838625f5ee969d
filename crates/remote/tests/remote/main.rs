//! Trino's protocol against scripted replies, and the SQL against a real Trino: `make test-trino`.

#![expect(clippy::unwrap_used, reason = "this is a test suite")]

mod agreement;
mod protocol;
mod upserts;

use lakegate_model::services::TableName;
use lakegate_remote::Trino;

fn trino() -> Trino {
    let url = std::env::var("LAKEGATE_TEST_TRINO").expect("`make test-trino` sets it");
    Trino::new(&format!("{url}/memory")).unwrap()
}

fn table(database: &str, name: &str) -> TableName {
    TableName { database: database.into(), name: name.into() }
}
