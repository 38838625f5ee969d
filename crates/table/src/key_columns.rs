//! The columns that a landing key gives its records: `name=value` folders, the named parts of `source_layout`,
//! and what the name of a file from DMS says.

use lakegate_config::{Dataset, PartitionKey};
use lakegate_model::{Cdc, Hold, HoldCause, POSITION_COLUMN, catalog_name, find_column, hive};

use crate::metadata::TableMetadata;
use crate::write::partition::EVENT_DATE;
use crate::write::provenance;

pub fn values(dataset: &Dataset, table: Option<&TableMetadata>, key: &str) -> Vec<(String, Option<String>)> {
    let named = dataset.source_layout.iter().filter_map(|layout| layout.values_of(key)).flatten();
    let named = named.map(|(name, text)| (name.to_owned(), hive::unescape(text)));
    let folders = hive::folders_of(key).filter(|(name, _)| is_column(dataset, table, name));
    let of_dms = (dataset.read.cdc == Some(Cdc::Dms)).then(|| {
        // Rows without an operation are inserts. The reader adds each row's line to the position.
        let position = dms_position(key).unwrap_or_else(|| "0-".to_owned());
        [(Cdc::Dms.op_column(), "I".to_owned()), (POSITION_COLUMN, position)]
            .map(|(name, text)| (name.to_owned(), Some(text)))
    });
    named.chain(folders).chain(of_dms.into_iter().flatten()).collect()
}

/// The full load, as in `LOAD00000001.csv`, precedes all changes. Those are named by time: `20260105-101010123.csv`.
fn dms_position(key: &str) -> Option<String> {
    let name = key.rsplit('/').next()?.split('.').next()?.to_uppercase();
    if name.strip_prefix("LOAD").is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_hexdigit())) {
        return Some(format!("0-{name}-"));
    }
    let (day, time) = name.split_once('-')?;
    let is_time = day.len() == 8
        && time.len() >= 6
        && day.bytes().chain(time.bytes()).all(|byte| byte.is_ascii_digit());
    is_time.then(|| format!("1-{day}T{time:0<12}-"))
}

/// All that a key gives its records: those values, and the day if that names their partition.
pub fn given_by(dataset: &Dataset, table: &TableMetadata, key: &str) -> impl PartialEq + use<> {
    let layout =
        dataset.source_layout.as_ref().filter(|_| dataset.partition_by.contains(&PartitionKey::EventDate));
    (values(dataset, Some(table), key), layout.and_then(|layout| layout.date_of(key)))
}

pub fn hold(dataset: &Dataset, key: &str) -> Option<Hold> {
    if dataset.read.cdc == Some(Cdc::Dms) && dms_position(key).is_none() {
        let reason = format!(
            "the name of `{key}` does not say where its changes stand in the log; DMS writes names such as \
             `LOAD00000001.csv` and `20260105-101010123.csv`, unless `PreserveTransactions` is set"
        );
        return Some(Hold { cause: HoldCause::Ambiguous, reason });
    }
    let layout = dataset.source_layout.as_ref().filter(|layout| layout.values_of(key).is_none())?;
    let reason = format!(
        "the key `{key}` does not fit `source_layout` (`{layout}`), and so gives no `{}`; move the object, or fix \
         the layout",
        layout.columns().next()?
    );
    Some(Hold { cause: HoldCause::Partitioning, reason })
}

fn is_column(dataset: &Dataset, table: Option<&TableMetadata>, folder: &str) -> bool {
    let has_provenance = dataset.provenance || table.is_some_and(|table| table.has_provenance);
    let is_set_by_gate = (has_provenance && provenance::is_name(folder))
        || (dataset.partition_by.contains(&PartitionKey::EventDate) && catalog_name(folder) == EVENT_DATE);
    // In a table that began without them, the column would be null in every earlier row.
    let is_wanted = |table: &TableMetadata| {
        let stored = table.columns.columns.iter().map(|column| column.name.as_str());
        let declared = dataset.columns.iter().map(|column| column.path.as_str());
        table.takes_folders || find_column(stored.chain(declared), folder).is_some()
    };
    !is_set_by_gate && table.is_none_or(is_wanted)
}
