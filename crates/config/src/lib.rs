//! lakegate.toml as checked types.
