//! The Iceberg table with the current row of each key, as `engine = "local"` keeps it.
//!
//! Curated is the log. A merge compares the ledgers with the runs that the table has. The records of the new runs then
//! compete with the rows and tombstones of their keys: the winners are appended, and the losers get position deletes.
//! A key whose row came from a run that is gone is decided again, from all of the log.
//!
//! One snapshot has all that, and names the document of its runs and tombstones. So merges may race and crash.

mod changes;
mod columns;
mod contest;
mod folders;
mod merge;
mod patches;
mod source;
mod state;
mod sweep;
mod table;
mod text_order;
mod write;

pub use self::folders::abandoned_tables;
pub use self::table::{Merged, UpsertTable};
