//! Ingestion, maintenance and audits on real folders, with stores that crash, stall and fill up.

#![expect(clippy::unwrap_used, reason = "these are tests")]

mod at_rest;
mod behaviour;
mod bucket;
mod cdc;
mod cleaning;
mod conservation;
mod conversions;
mod crashes;
mod iceberg;
mod identity;
mod key_columns;
mod lake;
mod latest;
mod model;
mod monitoring;
mod mostly_failed;
mod names;
mod plain;
mod pushdown;
mod readers;
mod rigged;
mod rulesets;
mod schemas;
mod services;
mod wide;
