//! What must hold whatever the table's format.

#![expect(clippy::duplicate_mod, reason = "each file is compiled once for each format")]

#[path = "."]
mod parquet {
    type Lake = crate::lake::LakeOf<false>;
    type Bucket = crate::bucket::BucketOf<false>;
    type Rival = crate::bucket::Rival<false>;

    mod corrections;
    mod deliveries;
    mod duplicates;
    mod erasure;
    mod keys;
    mod migration;
    mod policies;
    mod races;
    mod recovery;
    mod replay;
    mod upserts;
    mod widening;
}

#[path = "."]
mod iceberg {
    type Lake = crate::lake::LakeOf<true>;
    type Bucket = crate::bucket::BucketOf<true>;
    type Rival = crate::bucket::Rival<true>;

    mod corrections;
    mod deliveries;
    mod duplicates;
    mod erasure;
    mod keys;
    mod migration;
    mod policies;
    mod races;
    mod recovery;
    mod replay;
    mod upserts;
    mod widening;
}
