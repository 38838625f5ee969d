//! Types, and the fields that have them. A field is known by its id, whatever becomes of its name.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use lakegate_model::{Column, ColumnType};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::Rest;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Schema {
    #[serde(default)]
    pub(crate) schema_id: i32,
    pub(crate) fields: Vec<Field>,
    #[serde(flatten)]
    pub(crate) rest: Rest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Field {
    pub(crate) id: i32,
    pub(crate) name: String,
    pub(crate) required: bool,
    #[serde(rename = "type")]
    pub(crate) kind: Type,
    #[serde(flatten)]
    pub(crate) rest: Rest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "WrittenType", into = "WrittenType")]
pub(crate) enum Type {
    Primitive(Primitive),
    /// A list has the field `element`, and a map `key` and `value`.
    Nested(Nesting, Vec<Field>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nesting {
    Struct,
    List,
    Map,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub(crate) enum Primitive {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Decimal { precision: u8, scale: u8 },
    Date,
    Time,
    Timestamp,
    Timestamptz,
    String,
    Uuid,
    Fixed(u32),
    Binary,
}

const NAMED: [(&str, Primitive, ColumnType); 12] = [
    ("boolean", Primitive::Boolean, ColumnType::Boolean),
    ("int", Primitive::Int, ColumnType::Int),
    ("long", Primitive::Long, ColumnType::BigInt),
    ("float", Primitive::Float, ColumnType::Float),
    ("double", Primitive::Double, ColumnType::Double),
    ("date", Primitive::Date, ColumnType::Date),
    ("string", Primitive::String, ColumnType::String),
    ("binary", Primitive::Binary, ColumnType::Binary),
    ("timestamptz", Primitive::Timestamptz, ColumnType::Timestamp),
    ("timestamp", Primitive::Timestamp, ColumnType::Timestamp),
    ("time", Primitive::Time, ColumnType::String),
    ("uuid", Primitive::Uuid, ColumnType::String),
];

impl Primitive {
    /// The type that holds the values of a column. None for one that is nested, or has no type yet.
    pub(crate) fn of(kind: &ColumnType) -> Option<Self> {
        match *kind {
            ColumnType::TinyInt | ColumnType::SmallInt => Some(Self::Int),
            ColumnType::Decimal { precision, scale } => Some(Self::Decimal { precision, scale }),
            _ => NAMED.iter().find(|(_, _, known)| known == kind).map(|(_, primitive, _)| *primitive),
        }
    }

    pub(crate) fn column_type(self) -> ColumnType {
        match self {
            Self::Decimal { precision, scale } => ColumnType::Decimal { precision, scale },
            _ => NAMED
                .iter()
                .find(|(_, known, _)| *known == self)
                .map_or(ColumnType::Binary, |it| it.2.clone()),
        }
    }
}

impl fmt::Display for Primitive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision}, {scale})"),
            Self::Fixed(length) => write!(f, "fixed[{length}]"),
            _ => f.write_str(NAMED.iter().find(|(_, known, _)| known == self).map_or("", |(name, ..)| name)),
        }
    }
}

impl FromStr for Primitive {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = NAMED.iter().find(|(name, ..)| *name == text).map(|(_, primitive, _)| *primitive);
        let decimal = || {
            let (precision, scale) = text.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
            Some(Self::Decimal {
                precision: precision.trim().parse().ok()?,
                scale: scale.trim().parse().ok()?,
            })
        };
        let fixed =
            || Some(Self::Fixed(text.strip_prefix("fixed[")?.strip_suffix(']')?.trim().parse().ok()?));
        named.or_else(decimal).or_else(fixed).ok_or_else(|| format!("the type `{text}` is not supported"))
    }
}

impl Field {
    pub(crate) fn new(id: i32, name: &str, required: bool, kind: Type) -> Self {
        Self { id, name: name.to_owned(), required, kind, rest: Rest::new() }
    }

    pub(crate) fn children(&self) -> &[Self] {
        if let Type::Nested(_, children) = &self.kind { children } else { &[] }
    }

    pub(crate) fn primitive(&self) -> Option<Primitive> {
        if let Type::Primitive(primitive) = self.kind { Some(primitive) } else { None }
    }

    /// Itself, and every field within it.
    pub(crate) fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children().iter().flat_map(Self::all)).collect()
    }

    pub(crate) fn column(&self) -> Column {
        let child = |at: usize| Box::new(self.children()[at].column().kind);
        let kind = match &self.kind {
            Type::Primitive(primitive) => primitive.column_type(),
            Type::Nested(Nesting::Struct, fields) => {
                ColumnType::Struct(fields.iter().map(Self::column).collect())
            }
            Type::Nested(Nesting::List, _) => ColumnType::Array(child(0)),
            Type::Nested(Nesting::Map, _) => ColumnType::Map(child(0), child(1)),
        };
        Column::new(&self.name, kind)
    }
}

impl Schema {
    /// By id, the dotted path of every field. An element, a key and a value have that of their list or map.
    pub(crate) fn paths(&self) -> BTreeMap<i32, String> {
        let mut paths = BTreeMap::new();
        let mut open: Vec<_> = self.fields.iter().map(|field| (field, field.name.clone())).collect();
        while let Some((field, path)) = open.pop() {
            if let Type::Nested(nesting, fields) = &field.kind {
                open.extend(fields.iter().map(|inner| match nesting {
                    Nesting::Struct => (inner, format!("{path}.{}", inner.name)),
                    Nesting::List | Nesting::Map => (inner, path.clone()),
                }));
            }
            paths.insert(field.id, path);
        }
        paths
    }

    pub fn columns(&self) -> Vec<Column> {
        self.fields.iter().map(Field::column).collect()
    }

    /// Of the field that these names lead to.
    pub fn id_of(&self, path: &[impl AsRef<str>]) -> Option<i32> {
        self.at(path).map(|field| field.id)
    }

    pub(crate) fn at(&self, path: &[impl AsRef<str>]) -> Option<&Field> {
        let (mut fields, mut found) = (&self.fields[..], None);
        for name in path {
            let field = fields.iter().find(|field| field.name == name.as_ref())?;
            (fields, found) = (field.children(), Some(field));
        }
        found
    }

    pub(crate) fn field(&self, id: i32) -> Option<&Field> {
        self.fields.iter().flat_map(Field::all).find(|field| field.id == id)
    }

    /// Why lakegate cannot write files with this schema, if it cannot.
    pub(crate) fn obstacle(&self) -> Option<String> {
        let all = || self.fields.iter().flat_map(Field::all);
        let is_struct = |field: &&Field| !matches!(field.kind, Type::Nested(Nesting::Map, _));
        let values = all().filter(|field| !is_struct(field)).map(|map| &map.children()[1]);
        let mut inner =
            self.fields.iter().chain(all().filter(is_struct).flat_map(Field::children)).chain(values);
        let required =
            inner.find(|field| field.required).map(|field| format!("the required column `{}`", field.name));
        required.or_else(|| {
            all().find_map(|field| match field.primitive()? {
                kind @ (Primitive::Time | Primitive::Uuid | Primitive::Fixed(_)) => {
                    Some(format!("the column `{}` of type `{kind}`", field.name))
                }
                _ => None,
            })
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum WrittenType {
    Primitive(Primitive),
    Nested(WrittenNesting),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "kebab-case")]
enum WrittenNesting {
    Struct { fields: Vec<Field> },
    List { element_id: i32, element: Type, element_required: bool },
    Map { key_id: i32, key: Type, value_id: i32, value: Type, value_required: bool },
}

impl From<WrittenType> for Type {
    fn from(written: WrittenType) -> Self {
        match written {
            WrittenType::Primitive(primitive) => Self::Primitive(primitive),
            WrittenType::Nested(WrittenNesting::Struct { fields }) => Self::Nested(Nesting::Struct, fields),
            WrittenType::Nested(WrittenNesting::List { element_id, element, element_required }) => {
                Self::Nested(
                    Nesting::List,
                    vec![Field::new(element_id, "element", element_required, element)],
                )
            }
            WrittenType::Nested(WrittenNesting::Map { key_id, key, value_id, value, value_required }) => {
                let pair = [
                    Field::new(key_id, "key", true, key),
                    Field::new(value_id, "value", value_required, value),
                ];
                Self::Nested(Nesting::Map, pair.into())
            }
        }
    }
}

impl From<Type> for WrittenType {
    fn from(kind: Type) -> Self {
        Self::Nested(match kind {
            Type::Primitive(primitive) => return Self::Primitive(primitive),
            Type::Nested(Nesting::Struct, fields) => WrittenNesting::Struct { fields },
            Type::Nested(Nesting::List, mut fields) => {
                let Field { id, kind, required, .. } = fields.remove(0);
                WrittenNesting::List { element_id: id, element: kind, element_required: required }
            }
            Type::Nested(Nesting::Map, mut fields) => {
                let (key, value) = (fields.remove(0), fields.remove(0));
                WrittenNesting::Map {
                    key_id: key.id,
                    key: key.kind,
                    value_id: value.id,
                    value: value.kind,
                    value_required: value.required,
                }
            }
        })
    }
}
