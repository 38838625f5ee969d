//! What has happened in a lake: the stored results, their archive, what people made of them, and the operations log.

mod accept;
mod archive;
pub mod columnar;
mod current;
mod failures;
mod history;
pub mod operations;
mod recent;
mod rollup;
mod standing;
mod tables;
mod violations;
mod withdrawals;

pub use self::accept::{Acceptance, accept, accepted_metrics, history_points};
pub use self::archive::Archive;
pub use self::current::current_files;
pub use self::failures::{Failure, failures};
pub use self::history::{History, Listed};
pub use self::recent::{latest_results, needs_history, refresh_at_times, refresh_if_needed};
pub use self::rollup::{MANY, roll_up};
pub use self::tables::ResultTable;
pub use self::violations::Violations;
