//! A schema as it is stored: one flat list, in which the parts of a nested type follow it. Nested JSON would
//! pass the depth that parsers allow long before a record does.

use serde::{Deserialize, Serialize};

use crate::{Column, ColumnType, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    name: String,
    #[serde(rename = "type")]
    kind: String,
    /// How many of the entries that follow are its direct parts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parts: Option<usize>,
}

/// Above any `max_depth`.
const MAX_DEPTH: usize = 256;

impl From<Schema> for Vec<Entry> {
    fn from(schema: Schema) -> Self {
        let mut entries = Self::new();
        schema.columns.iter().for_each(|column| flatten(&column.name, &column.kind, &mut entries));
        entries
    }
}

fn flatten(name: &str, kind: &ColumnType, entries: &mut Vec<Entry>) {
    let (word, parts) = match kind {
        ColumnType::Array(item) => ("array", vec![("", &**item)]),
        ColumnType::Map(key, value) => ("map", vec![("", &**key), ("", &**value)]),
        ColumnType::Struct(fields) => {
            ("struct", fields.iter().map(|field| (field.name.as_str(), &field.kind)).collect())
        }
        scalar => {
            return entries.push(Entry { name: name.to_owned(), kind: scalar.to_string(), parts: None });
        }
    };
    entries.push(Entry { name: name.to_owned(), kind: word.to_owned(), parts: Some(parts.len()) });
    parts.into_iter().for_each(|(name, kind)| flatten(name, kind, entries));
}

impl TryFrom<Vec<Entry>> for Schema {
    type Error = String;

    fn try_from(entries: Vec<Entry>) -> Result<Self, String> {
        let (mut entries, mut columns) = (entries.into_iter(), Vec::new());
        while entries.len() > 0 {
            columns.push(next_column(&mut entries, 0)?);
        }
        Ok(Self { columns })
    }
}

fn next_column(entries: &mut impl Iterator<Item = Entry>, depth: usize) -> Result<Column, String> {
    let Entry { name, kind, parts } =
        entries.next().filter(|_| depth < MAX_DEPTH).ok_or("a type lacks its parts")?;
    let parts =
        (0..parts.unwrap_or(0)).map(|_| next_column(entries, depth + 1)).collect::<Result<Vec<_>, _>>()?;
    let kind = match (kind.as_str(), &parts[..]) {
        ("struct", _) => ColumnType::Struct(parts),
        ("array", [item]) => ColumnType::Array(item.kind.clone().into()),
        ("map", [key, value]) => ColumnType::Map(key.kind.clone().into(), value.kind.clone().into()),
        ("unknown", _) => ColumnType::Unknown,
        (scalar, _) => scalar.parse()?,
    };
    Ok(Column { name, kind })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_schema_opens_again() {
        let innermost =
            ColumnType::Map(ColumnType::Date.into(), ColumnType::Array(ColumnType::Unknown.into()).into());
        let deep = (0..128).fold(innermost, |kind, _| ColumnType::Struct(vec![Column::new("a,b:", kind)]));
        let schema = Schema {
            columns: vec![Column::new("", deep), Column::new("d", "decimal(5,2)".parse().unwrap())],
        };
        assert_eq!(serde_json::from_str::<Schema>(&serde_json::to_string(&schema).unwrap()).unwrap(), schema);
    }
}
