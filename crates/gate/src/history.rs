//! A dataset's earlier results, as the rules that learn from them see them.

use lakegate_engine::Past;
use lakegate_model::{RunResult, stored};
use lakegate_store::{Error, Result, Store};

use crate::layout::Layout;

/// The metrics of the latest `limit` runs, newest first.
pub(crate) fn latest(store: &dyn Store, layout: &Layout, limit: usize) -> Result<Vec<Past>> {
    let mut history = Vec::new();
    for entry in store.list_first(&layout.results(), limit)? {
        let Some((content, _)) = store.get(&entry.location)? else { continue };
        let result: RunResult = stored::decode(&content).map_err(|cause| Error::Failed {
            action: "open",
            location: entry.location,
            cause: cause.to_string(),
        })?;
        history.push(Past::of(&result));
    }
    Ok(history)
}
