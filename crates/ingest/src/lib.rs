//! One object, or one delivery, into the lake, exactly once.
//!
//! A run has four steps, and only the third decides anything:
//!
//! 1. An *attempt* reads one pinned version of the object, routes its records, and stages the outputs under a name
//!    of its own.
//! 2. If the schema grew, the attempt swaps it in. An attempt that loses the swap starts again.
//! 3. It *commits* by creating the next entry in the key's ledger. One attempt can win that write.
//! 4. Whoever finds a commit without a marker *publishes* it, which is idempotent, and sets the marker.
//!
//! There are no locks or leases, so a crash at any point needs no clean-up and no waiting.

mod attempt;
mod convoy;
mod defer;
mod delivery;
mod discover;
mod duplicate;
mod forward;
mod input;
mod isolation;
mod keys;
mod migrate;
mod outbox;
mod publish;
mod quarantine;
mod replay;
mod retract;
mod rewrite_quarantine;
mod run;
mod sink;
mod status;
mod upsert;

pub use self::convoy::{Turn, convoy_length, in_convoy};
pub use self::defer::defer;
pub use self::delivery::Incomplete;
pub use self::discover::{Landing, TimeRange, accepted_key, landing, open_if_present, pending, time_of};
pub use self::duplicate::claim_earlier_loads;
pub use self::forward::{Forward, Verdicts};
pub use self::input::{is_in_landing, ledger_key};
pub use self::isolation::child::{is_reader, read_for_parent};
pub use self::keys::rebuild_keys;
pub use self::migrate::{finish_migration, migrate};
pub use self::outbox::{announce, flush_outbox};
pub use self::publish::{finish_batched, publish_all, settle};
pub use self::replay::{Replayable, replay, replayable};
pub use self::retract::{dismiss, retract};
pub use self::rewrite_quarantine::{RowSelection, rewrite_quarantine};
pub use self::run::{RunOptions, run, run_with};
pub use self::status::arrival::{Late, late};
pub use self::status::overview::{LatestResult, Overview, overview};
pub use self::status::remedy::{short_id, way_out_of_failure};
pub use self::status::{DatasetStatus, Held, Unfinished, run_status, status};
pub use self::upsert::{follow_withdrawals, merge};
