//! `cdc`: records that are changes to the rows of a database.

/// The column whose text sorts changes in the order of the database's log.
pub const POSITION_COLUMN: &str = "lakegate_position";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cdc {
    Dms,
    Debezium,
}

impl Cdc {
    /// What Debezium sends for a large value that an update has left alone.
    pub const PLACEHOLDER: &str = "__debezium_unavailable_value";
    /// The same in a column of bytes, which JSON has in Base64.
    pub const PLACEHOLDER_IN_BASE64: &str = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==";

    /// DMS names it itself. Debezium keeps it beside a row, which may have an `op` of its own.
    pub const fn op_column(self) -> &'static str {
        match self {
            Self::Dms => "op",
            Self::Debezium => "lakegate_op",
        }
    }

    pub fn delete_when(self) -> String {
        format!("{} = '{}'", self.op_column(), if self == Self::Dms { 'D' } else { 'd' })
    }
}
