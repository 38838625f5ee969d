//! The gate on real folders, with stores that crash, stall and fill up.

#![expect(clippy::unwrap_used, reason = "these are tests")]

mod at_rest;
mod cleaning;
mod conservation;
mod corrections;
mod crashes;
mod erasure;
mod lake;
mod model;
mod policies;
mod replay;
mod rigged;
mod rulesets;
mod schemas;
mod services;
