//! The columns of a dataset, and the names that they have in Parquet and the catalog.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{ColumnType, schema_format};

/// A column, or a field of a struct.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// The name as it was first spelt.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: ColumnType,
}

impl Column {
    /// A column of this name and type.
    pub fn new(name: impl Into<String>, kind: ColumnType) -> Self {
        Self { name: name.into(), kind }
    }
}

/// Columns in order. A dataset's schema only grows: columns are appended, and unknown types become known.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<schema_format::Entry>", try_from = "Vec<schema_format::Entry>")]
pub struct Schema {
    /// The top-level columns.
    pub columns: Vec<Column>,
}

/// An entry of a dataset's `columns` table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DeclaredColumn {
    /// A column's name or, where no column has that name, a dotted path through structs.
    pub path: String,
    /// The declared type.
    pub kind: ColumnType,
}

/// The position of the column that `wanted` means: spelt the same, else the same but for letter case,
/// else the same once both are made fit for the catalog.
pub fn find_column<'a>(names: impl Iterator<Item = &'a str> + Clone, wanted: &str) -> Option<usize> {
    let by = |form: fn(&str) -> String| {
        let wanted = form(wanted);
        names.clone().position(|name| !wanted.is_empty() && form(name) == wanted)
    };
    names.clone().position(|name| name == wanted).or_else(|| by(str::to_lowercase)).or_else(|| by(slug))
}

/// `name` in the letters that Athena accepts: `a-z`, `0-9` and `_`.
pub fn catalog_name(name: &str) -> String {
    let mut safe = slug(name);
    // Glue allows 255 characters; the rest is room for a suffix.
    safe.truncate(240);
    if safe.is_empty() { "column".to_owned() } else { safe }
}

/// Distinct catalog names for sibling columns. A later column never changes the name of an earlier one.
pub fn catalog_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut taken = HashSet::new();
    let mut distinct = |name| {
        let base = catalog_name(name);
        let (mut candidate, mut copies) = (base.clone(), 1);
        while !taken.insert(candidate.clone()) {
            copies += 1;
            candidate = format!("{base}_{copies}");
        }
        candidate
    };
    names.into_iter().map(&mut distinct).collect()
}

/// Lower case, with one `_` for each run of blanks and punctuation between words. Letters of other
/// scripts become their code points, so that names which differ only in them stay different.
fn slug(name: &str) -> String {
    let mut slug = String::with_capacity(name.len());
    let mut after_gap = false;
    for c in name.chars().flat_map(char::to_lowercase) {
        if !(c.is_alphanumeric() || c == '_') {
            after_gap = !slug.is_empty();
            continue;
        }
        if std::mem::take(&mut after_gap) {
            slug.push('_');
        }
        match without_accent(c) {
            Some(plain) => slug.push_str(plain),
            None if c.is_ascii() => slug.push(c),
            None => slug.push_str(&format!("u{:04x}", u32::from(c))),
        }
    }
    slug
}

fn without_accent(c: char) -> Option<&'static str> {
    Some(match c {
        'à'..='å' => "a",
        'æ' => "ae",
        'ç' => "c",
        'è'..='ë' => "e",
        'ì'..='ï' => "i",
        'ñ' => "n",
        'ò'..='ö' | 'ø' => "o",
        'ß' => "ss",
        'ù'..='ü' => "u",
        'ý' | 'ÿ' => "y",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn catalog_names_are_safe_and_distinct() {
        let names = ["Order ID", "order_id", "Price ($)", "Größe", "名", "%", "../x"];
        let expected = ["order_id", "order_id_2", "price", "grosse", "u540d", "column", "x"];
        assert_eq!(catalog_names(names), expected);
    }

    #[test]
    fn the_closest_spelling_wins() {
        let names = ["Order ID", "ID", "id", "%"].into_iter();
        assert_eq!(find_column(names.clone(), "id"), Some(2));
        assert_eq!(find_column(names.clone(), "Id"), Some(1));
        assert_eq!(find_column(names.clone(), "order_id"), Some(0));
        assert_eq!(find_column(names, "$"), None);
    }
}
