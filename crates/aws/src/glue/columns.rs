//! Growing a list of columns.
//!
//! Types are merged as text, so that what a user wrote stays as it is, down to a `varchar(20)` in a struct.

use aws_sdk_glue::types::Column;
use lakegate_model::ColumnType;

use crate::failure::Failure;

/// Athena reads a file of any type in a row through a column of a later one.
const WIDENINGS: [&[ColumnType]; 2] = [
    &[ColumnType::TinyInt, ColumnType::SmallInt, ColumnType::Int, ColumnType::BigInt],
    &[ColumnType::Float, ColumnType::Double],
];

pub(super) struct Growth {
    pub(super) columns: Vec<Column>,
    /// A message about the first column whose type cannot read the wanted one. It is left as it was.
    pub(super) clash: Option<String>,
}

/// `existing`, with the columns and struct fields that only `wanted` has appended.
pub(super) fn grow(existing: &[Column], wanted: &[Column]) -> Growth {
    let (mut columns, mut clash) = (existing.to_vec(), None);
    for new in wanted {
        let Some(old) = columns.iter_mut().find(|old| old.name.eq_ignore_ascii_case(&new.name)) else {
            columns.push(new.clone());
            continue;
        };
        let (has, needs) = (old.r#type().unwrap_or_default(), new.r#type().unwrap_or_default());
        match grown_type(has, needs) {
            Some(grown) => old.r#type = Some(grown),
            None => {
                clash.get_or_insert_with(|| {
                    format!(
                        "its column `{}` is `{has}`, but the files hold `{needs}`; change the column's type, or \
                         name another `table`",
                        new.name
                    )
                });
            }
        }
    }
    Growth { columns, clash }
}

/// `existing`, with the types of their namesakes in `retyped`.
pub(super) fn retype(existing: &[Column], retyped: &[Column]) -> Vec<Column> {
    let mut columns = existing.to_vec();
    for old in &mut columns {
        retyped
            .iter()
            .filter(|new| new.name.eq_ignore_ascii_case(&old.name))
            .for_each(|new| old.r#type.clone_from(&new.r#type));
    }
    columns
}

fn grown_type(has: &str, needs: &str) -> Option<String> {
    let (Some((kind, old)), Some((needed_kind, new))) = (nested(has), nested(needs)) else {
        return can_read(has, needs).then(|| has.to_owned());
    };
    let parts = match kind.to_lowercase().as_str() {
        _ if !kind.eq_ignore_ascii_case(needed_kind) => return None,
        "struct" => grown_fields(&old, &new)?,
        _ if old.len() != new.len() => return None,
        _ => old.iter().zip(new).map(|(old, new)| grown_type(old, new)).collect::<Option<_>>()?,
    };
    Some(if parts == old { has.to_owned() } else { format!("{kind}<{}>", parts.join(",")) })
}

fn grown_fields(existing: &[&str], wanted: &[&str]) -> Option<Vec<String>> {
    let plain = |name: &str| name.trim().trim_matches('`').to_lowercase();
    let mut fields: Vec<_> = existing.iter().map(|&field| field.to_owned()).collect();
    for &field in wanted {
        let (name, needs) = field.split_once(':')?;
        let same_name = existing.iter().enumerate().find_map(|(index, old)| {
            old.split_once(':').filter(|(old, _)| plain(old) == plain(name)).map(|old| (index, old))
        });
        match same_name {
            Some((index, (name, has))) => fields[index] = format!("{name}:{}", grown_type(has, needs)?),
            None => fields.push(field.to_owned()),
        }
    }
    Some(fields)
}

/// `map<a,b>` as `map` and its parts.
fn nested(text: &str) -> Option<(&str, Vec<&str>)> {
    let (kind, inside) = text.trim().strip_suffix('>')?.split_once('<')?;
    let mut depth = 0;
    let parts = inside.split(|c| {
        depth += i32::from(matches!(c, '<' | '(')) - i32::from(matches!(c, '>' | ')'));
        c == ',' && depth == 0
    });
    Some((kind.trim(), parts.filter(|part| !part.trim().is_empty()).collect()))
}

fn can_read(column: &str, file: &str) -> bool {
    let (Ok(column), Ok(file)) = (column.parse::<ColumnType>(), file.parse::<ColumnType>()) else {
        return column == file;
    };
    column == file || WIDENINGS.iter().any(|row| row.iter().skip_while(|&t| *t != file).any(|t| *t == column))
}

pub(super) fn to_glue(columns: &[lakegate_model::Column]) -> Result<Vec<Column>, Failure> {
    let convert = |column: &lakegate_model::Column| {
        Ok(Column::builder().name(&column.name).r#type(column.kind.to_string()).build()?)
    };
    columns.iter().map(convert).collect()
}

pub(super) fn from_glue(columns: &[Column]) -> Result<Vec<lakegate_model::Column>, Failure> {
    let convert = |column: &Column| match column.r#type().unwrap_or_default().parse() {
        Ok(kind) => Ok(lakegate_model::Column::new(column.name.to_lowercase(), kind)),
        Err(fault) => Err(Failure::permanent(format!("in its column `{}`: {fault}", column.name))),
    };
    columns.iter().map(convert).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_appended_at_any_depth_and_the_rest_is_kept_to_the_letter() {
        for (has, needs, grown) in [
            ("struct<A:varchar(20)>", "struct<b:int,a:string>", "struct<A:varchar(20),b:int>"),
            ("STRUCT< a : int , b:date>", "struct<a:int>", "STRUCT< a : int , b:date>"),
            (
                "map<string,array<struct<p:decimal(8,2),q:uniontype<int>>>>",
                "map<string,array<struct<p:decimal(8,2),r:struct<s:date>>>>",
                "map<string,array<struct<p:decimal(8,2),q:uniontype<int>,r:struct<s:date>>>>",
            ),
            ("bigint", "int", "bigint"),
        ] {
            assert_eq!(grown_type(has, needs).as_deref(), Some(grown));
        }
    }

    #[test]
    fn a_type_that_cannot_read_the_files_clashes() {
        for (has, needs) in [
            ("int", "bigint"),
            ("double", "bigint"),
            ("decimal(8,0)", "decimal(6,0)"),
            ("string", "struct<a:int>"),
            ("array<int>", "struct<a:int>"),
            ("struct<a:date>", "struct<a:int>"),
        ] {
            assert_eq!(grown_type(has, needs), None, "{has} and {needs}");
        }
    }
}
