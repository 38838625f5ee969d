//! Records from objects, through preprocessing and rules, to a sink.

mod abort;
mod annotated;
mod check;
mod clean;
mod decision;
mod dedupe;
mod deletes;
mod evaluate;
mod ill_typed;
mod input;
mod loaded;
mod mostly_failed;
mod outcome;
mod preprocess;
mod route;
mod row_filter;
mod rule_context;
mod scanner;
mod set_aside;
mod summary;

pub use self::abort::evaluation_error;
pub use self::annotated::Keep;
pub use self::check::Check;
pub use self::clean::Cleaning;
pub use self::decision::{Evaluation, RunInfo};
pub use self::dedupe::DedupeKey;
pub use self::evaluate::Pipeline;
pub use self::ill_typed::with_ill_typed;
pub use self::input::{event_time, open_quarantine, open_records};
pub use self::outcome::RunOutcome;
pub use self::route::{RoutedBatch, Sink};
pub use self::row_filter::RowFilter;
pub use self::rule_context::RuleContext;
pub use self::scanner::{LenientScanner, Matcher, Matches, RecordId, RecordIds};
pub use self::set_aside::{Origin, SetAside};
pub use self::summary::{ColumnSummary, Summary};
