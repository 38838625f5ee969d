//! Rules and expectations, evaluated on records that the real readers read.

mod casts;
mod datasets;
mod expectations;
mod files;
mod groups;
mod history;
mod lint;
mod options;
mod patterns;
mod rules;
mod scale;
mod spark;
mod trial;
