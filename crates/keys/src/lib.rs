//! The keys that a dataset has loaded, for `dedupe_within` and for rules whose scope is the dataset.
//!
//! The index is a list of sorted *segments* of key hashes, each hash with the load that brought it. An attempt looks
//! its keys up, and just before it commits *claims* those that it curates, by adding a segment to the list. That is one
//! conditional put, so of two attempts with one key, the second finds the first.
//!
//! The ledger says whether a load counts, and is asked when one of its keys is found. So a crash, a retraction and a
//! replacement need no change to the index. An erasure, a migration or other key columns begin a new *epoch*, whose
//! index is built from the table.

mod build;
mod claim;
mod definition;
mod hash;
mod head;
mod index;
mod merge;
mod segment;
mod standing;

pub use self::build::{begin_epoch, build};
pub use self::claim::NewKeys;
pub use self::definition::{Definition, Definitions};
pub use self::hash::KeyReader;
pub use self::index::{Found, KeyIndex, Lookup};
pub use self::merge::optimize;
pub use self::standing::Asker;
