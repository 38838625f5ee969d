//! Bytes to Arrow batches, each record with its place in the source.
