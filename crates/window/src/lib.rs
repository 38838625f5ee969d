//! The dates that object keys carry. Nothing here does I/O.

mod layout;
mod part;

pub use layout::Layout;
pub use part::LayoutError;
