//! Objects in a folder or a bucket, behind one trait.

mod error;
mod object;

pub use error::{Error, Result};
pub use object::{Entry, MemoryObject, Object};
