//! A quality gate for data lakes: good records become Parquet, and bad ones go to quarantine, exactly once.
//!
//! [`Lake`] has a method for each command that works on a lake. Commands that need no lake, such as [`check`] and
//! [`peek`], are functions. All start from [`Options`], which say who is acting, with which credentials and by which
//! clock. Nothing is printed: results are returned or handed to a [`Sink`], and the rest goes to the observer.
//!
//! ```no_run
//! use lakegate::{Aws, Change, Lake, Location, Options, Run};
//!
//! let options = Options::new(Aws::from_env(), Location::Local("/srv/shop".into()));
//! let lake = Lake::open(&options)?;
//! let summary = lake.run(&Run::default(), &mut |gated| {
//!     println!("{}: {}", gated.result.source, gated.result.rows);
//!     Ok(())
//! })?;
//! if summary.has_failed {
//!     lake.pause("orders", &Change::because("the vendor sends cents as euros"))?;
//! }
//! # Ok::<(), lakegate::Error>(())
//! ```
//!
//! Bad data is a result, never an [`Error`]. Sensitive columns are masked in all that is returned, unless
//! [`Options::reveal`] is set. A change to a lake is written to its operations log before it is made.

#![warn(missing_docs)]

mod alerting;
mod backlog;
mod batch;
mod check;
#[cfg(feature = "cli")]
pub mod cli;
mod corrections;
mod delivery;
pub mod doctor;
mod erasure;
mod error;
mod failures;
mod init;
mod inspect;
mod lake;
pub mod lineage;
mod load;
mod migration;
mod operations;
mod options;
mod overdue;
mod publish;
mod reading;
mod recent;
mod schedule;
mod source;
mod sql;
mod status;
mod strays;
pub mod stream;
mod validate;

pub use lakegate_audit::Merged;
pub use lakegate_aws::Aws;
pub use lakegate_config_store::{ConfigCache, OnEdits};
pub use lakegate_context::Cancel;
pub use lakegate_ingest::{DatasetStatus, Held, Incomplete, Late, TimeRange, Unfinished, is_reader};
pub use lakegate_ledger::Pause;
pub use lakegate_maintenance::{
    Compacted, Compaction, Counts, Erasure, ErasureReport, Hop, MigrateOptions, Migrated, Reconciliation,
};
pub use lakegate_model::{Location, RunResult};
pub use lakegate_pipeline::{Keep, RunOutcome, Summary};
pub use lakegate_privacy::{MASKED, Sample};
pub use lakegate_query::diff::{Comparison, Row, RowCounts, RowDifference};
pub use lakegate_reader::Frame;
pub use lakegate_results::Acceptance;
pub use lakegate_results::operations::Operation;

pub use self::alerting::Alerting;
pub use self::backlog::{Run, RunSummary};
pub use self::check::{Check, Checked, check};
pub use self::delivery::{Delivered, Delivery, Disposition};
pub use self::error::{Error, Result};
pub use self::init::{Initialized, init};
pub use self::inspect::{Peek, Suggested, diff, peek, profile, suggest};
pub use self::lake::{Lake, read_for_parent};
pub use self::operations::{Change, Changed};
pub use self::options::{Actor, Event, Options, Sink};
pub use self::publish::{Published, rollback};
pub use self::reading::Reading;
pub use self::recent::{Rechecked, Verdict};
pub use self::schedule::{Scheduled, Timing};
pub use self::sql::{SqlOutput, export, sql};
pub use self::status::{LakeStatus, RunStatus, SubjectStatus};
pub use self::validate::{Validation, parse_rules, validate, validate_rules};
