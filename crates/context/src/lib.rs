//! What every operation is given: the environment, a dataset's place in its lake, documents and errors.

mod checkpoint;
mod doc;
mod environment;
mod error;
mod names;
mod objects;
mod paths;

pub use self::checkpoint::Checkpoint;
pub use self::doc::{Doc, has_won};
pub use self::environment::{
    Cancel, DatasetContext, Environment, LakeContext, Listener, Progress, RecentResults,
};
pub use self::error::{Error, Result};
pub use self::names::{countdown, hex_128, run_id};
pub use self::objects::{HashingObject, LazyObject, RangeStream, objects_at, open_data, watched};
pub use self::paths::StatePaths;
