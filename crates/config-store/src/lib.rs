//! Loading, editing, publishing and rolling back a config where it is stored.

mod cache;
mod edit;
mod journal;
mod load;
mod publish;
mod resolve;
mod rollback;
mod sensitive;
mod version;

pub use self::cache::ConfigCache;
pub use self::edit::ConfigFile;
pub use self::load::{check_ruleset, load_config, load_glue_ruleset, load_ruleset};
pub use self::publish::{OnEdits, Uploaded, preview_upload, upload_config};
pub use self::rollback::Rollback;
pub use self::sensitive::inherit_sensitive;
