//! Trino's protocol against scripted replies, and the SQL against a real Trino: `make test-trino`.

mod agreement;
mod protocol;
mod upserts;

use lakegate_audit::pushdown::{SqlEngine, Trino};
use lakegate_model::services::TableName;

fn trino() -> Trino {
    let url = std::env::var("LAKEGATE_TEST_TRINO").expect("`make test-trino` sets it");
    let trino = Trino::new(&format!("{url}/memory"), None).unwrap();
    // A server that has just started takes statements before it has a worker to run them.
    let probes = [
        "CREATE TABLE IF NOT EXISTS default.ready (one integer)",
        "INSERT INTO default.ready VALUES 1",
        "SELECT one, count(*) FROM default.ready GROUP BY one",
    ];
    let is_ready = || probes.iter().all(|probe| trino.query(probe).is_ok());
    for _ in (0..30).take_while(|_| !is_ready()) {
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    trino
}

fn table(database: &str, name: &str) -> TableName {
    TableName { database: database.into(), name: name.into() }
}
