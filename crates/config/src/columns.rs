//! `[datasets.NAME.columns]`.

use lakegate_model::{ColumnType, DeclaredColumn};

use crate::toml::{Entry, Fault};

pub(crate) fn read(table: &Entry<'_>) -> Vec<DeclaredColumn> {
    let mut columns = Vec::<DeclaredColumn>::new();
    for (path, entry) in table.leaves() {
        if path.is_empty() {
            entry.key_error(Fault::new("the column has no name", r#"write `name = "type"`"#));
        } else if columns.iter().any(|earlier| earlier.path == path) {
            entry.key_error(Fault::new(
                format!("the column `{path}` is declared twice"),
                "remove one of them",
            ));
        } else if let Some(kind) = entry.parsed(column_type) {
            columns.push(DeclaredColumn { path, kind });
        }
    }
    columns
}

/// A declaration from the text of a flag, `NAME=TYPE`. The error is a message for the user.
pub fn declared_column(text: &str) -> Result<DeclaredColumn, String> {
    let (path, kind) = text
        .rsplit_once('=')
        .filter(|(path, _)| !path.trim().is_empty())
        .ok_or("write the column and its type, as in `zip=string`")?;
    let kind = column_type(kind.trim()).map_err(|fault| fault.to_string())?;
    Ok(DeclaredColumn { path: path.trim().to_owned(), kind })
}

fn column_type(text: &str) -> Result<ColumnType, Fault> {
    let help = "types have Glue's names: `bigint`, `decimal(12,2)`, `array<string>`";
    text.parse().map_err(|sentence: String| Fault::from_sentence(&sentence, help))
}
