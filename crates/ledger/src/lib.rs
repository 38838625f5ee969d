//! What has happened to each landing key, and the one loop that adds to it.
//!
//! A key has a numbered series of commits, and a marker for each one that is published. Everything about a key goes
//! through its next number, so two contents that race for one key are put in order just as two attempts at one
//! content are.

mod claim;
mod commit;
mod control;
mod ids;
mod index;
mod key_state;
mod ledger;
mod lookup;
mod marker;
mod parts;
mod staging;
mod ticket;

pub use self::claim::Claim;
pub use self::commit::{Action, Commit, Precedent, Quarantine, Superseded};
pub use self::control::{Control, KeyEpoch, Pause, change_control, control, pause, paused, resume};
pub use self::ids::{AttemptId, ContentHash, Etag, KeyId, Sequence};
pub use self::index::{CommittedFile, KeySummary};
pub use self::key_state::KeyState;
pub use self::ledger::{Ledger, Origin, Removal, Step};
pub use self::lookup::{find_run, last_commit_of};
pub use self::marker::{Disposition, Marker, Scope};
pub use self::parts::{DeliveredParts, Part};
pub use self::staging::{ClosedFile, Content, LakePath, Output, StagedFile, Staging};
