//! Streams through the gate.
//!
//! A batch of Kinesis or Kafka becomes a landing object, and is gated like any other. The objects of a shard are
//! numbered, and each is put only if absent, so they are the shard's log: whoever lands one has seen all before it,
//! and has left out the messages that those have.
//!
//! A buffer of Firehose is gated in memory, and its good records go back.

mod aggregation;
mod batch;
mod firehose;
mod ranges;
mod shard;
mod status;

pub use self::batch::Batch;
pub use self::firehose::{Buffer, FirehoseRecord, Transformed, Verdict, transform};
pub use self::shard::{Consumed, consume};
pub use self::status::{ShardStatus, shards};
