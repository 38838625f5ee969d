//! What the world hears of a result: an event for programs, metrics for dashboards, messages for people.
//!
//! The gate sends [`event`] and prints [`metrics_line`]. A [`Notifier`] receives such events, and those of Glue
//! Data Quality and DataBrew, and turns the failures among them into few messages. None of these carries a
//! record value.

mod attention;
mod digest;
mod error;
mod event;
mod failure;
mod invocation;
mod metrics;
mod notifier;
mod text;
mod webhook;

pub use attention::attention;
pub use error::Error;
pub use event::{add_downstream, event};
pub use invocation::{Reply, Unhandled};
pub use metrics::{diverted_line, metrics_line};
pub use notifier::{Notifier, Outcome};
pub use webhook::{UNDELIVERED, Webhooks, WithWebhooks};
