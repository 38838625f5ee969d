//! The dates that object keys carry, and the patterns that hide the old ones from a Glue crawler.
//!
//! A [`Layout`] says where the date stands in a key. A [`Window`] adds how much to [`Keep`], and writes
//! patterns in the syntax that [`Glob`] reads. Nothing here does I/O or looks at a clock.

mod clock;
mod glob;
mod guess;
mod keep;
mod layout;
mod numbers;
mod part;
mod patterns;
mod period;
mod window;

pub use chrono_tz::Tz;
pub use glob::{Glob, GlobError};
pub use guess::guess_layout;
pub use keep::{Keep, KeepError};
pub use layout::Layout;
pub use part::LayoutError;
pub use period::{Period, PeriodError};
pub use window::{Window, WindowError};
