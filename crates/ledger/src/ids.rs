use std::fmt;
use std::io::Read;

use lakegate_context::{HashingObject, Result, hex_128};
use lakegate_store::{Entry, Object};
use serde::{Deserialize, Serialize};

macro_rules! text_ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub(crate) String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }
    )*};
}

text_ids! {
    /// Names a key below the dataset's source. The source is left out, so that a lake can be moved.
    KeyId;
    ContentHash;
    /// The hash of what a listing says of an object's version.
    Etag;
    /// A name that no other attempt has, on any machine.
    AttemptId;
}

impl KeyId {
    pub fn of(key: &str) -> Self {
        Self(hex_128(blake3::hash(key.as_bytes())))
    }
}

impl ContentHash {
    /// Of the first `length` bytes of `object`.
    pub fn of_beginning(object: &dyn Object, length: u64) -> Result<Self> {
        let hash = blake3::Hasher::new().update_reader(object.stream()?.take(length))?.finalize();
        Ok(Self(hex_128(hash)))
    }

    pub fn of(object: &HashingObject) -> Result<Self> {
        Ok(Self(object.content_hash()?))
    }

    /// Of a delivery, from what is said of each part.
    pub fn of_text(text: &str) -> Self {
        Self(hex_128(blake3::hash(text.as_bytes())))
    }

    /// Stands in for the hash of an object that was not read.
    pub fn unread() -> Self {
        Self("unknown".to_owned())
    }

    /// Stands in for the hash of an object that was dismissed unread, of which nothing else is known.
    pub fn of_etag(etag: &Etag) -> Self {
        Self(etag.0.clone())
    }
}

impl Etag {
    pub fn of(entry: &Entry) -> Self {
        Self(hex_128(blake3::hash(entry.stamp.as_bytes())))
    }
}

impl AttemptId {
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().simple().to_string())
    }
}

/// A commit's place among those of its key, from 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sequence(pub(crate) u32);

/// As it is written in names, where it has to sort.
impl fmt::Display for Sequence {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:06}", self.0)
    }
}
