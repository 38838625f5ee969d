//! One value, with its key and its place.

use toml_edit::{ArrayOfTables, Item, Table, TableLike, Value};

use super::{Fault, Findings, Section, Span, StringMap, choose};
use crate::keys::Scope;

/// The value of a key, or one item of its list.
#[derive(Clone)]
pub(crate) struct Entry<'a> {
    pub(super) findings: &'a Findings,
    pub(crate) key: &'a str,
    pub(crate) key_span: Span,
    node: Node<'a>,
    is_item: bool,
}

#[derive(Clone, Copy)]
enum Node<'a> {
    Value(&'a Value),
    Table(&'a Table),
    Tables(&'a ArrayOfTables),
}

impl<'a> Entry<'a> {
    /// The entries of `table`, in written order.
    pub(super) fn all_of(findings: &'a Findings, table: &'a dyn TableLike) -> Vec<Self> {
        let entry = |(key, item): (&'a str, &'a Item)| {
            let node = match item {
                Item::None => return None,
                Item::Value(value) => Node::Value(value),
                Item::Table(table) => Node::Table(table),
                Item::ArrayOfTables(tables) => Node::Tables(tables),
            };
            let key_span = table.key(key).and_then(|key| key.span()).unwrap_or_default();
            Some(Self { findings, key, key_span, node, is_item: false })
        };
        table.iter().filter_map(entry).collect()
    }

    /// Where the value stands; for a table, its header.
    pub(crate) fn span(&self) -> Span {
        let span = match self.node {
            Node::Value(value) => value.span(),
            Node::Table(table) if self.is_item => table.span(),
            Node::Table(_) | Node::Tables(_) => None,
        };
        span.unwrap_or_else(|| self.key_span.clone())
    }

    fn as_written(&self) -> &'a str {
        &self.findings.source.text[self.span()]
    }

    /// Reports `fault` at the value.
    pub(crate) fn error(&self, fault: Fault) {
        self.findings.error(self.span(), fault);
    }

    /// Reports `fault` at the key.
    pub(crate) fn key_error(&self, fault: Fault) {
        self.findings.error(self.key_span.clone(), fault);
    }

    /// Reports `fault` at the bytes `span` of the string.
    pub(crate) fn error_within(&self, span: Span, fault: Fault) {
        self.findings.error(self.string_map().locate(span), fault);
    }

    pub(crate) fn warn(&self, fault: Fault) {
        self.findings.warn(self.span(), fault);
    }

    /// The value of `result`, or `None` once its fault is reported.
    pub(crate) fn checked<T>(&self, result: Result<T, Fault>) -> Option<T> {
        result.map_err(|fault| self.error(fault)).ok()
    }

    /// The value if it is no table. Reports nothing.
    pub(crate) fn value(&self) -> Option<&'a Value> {
        if let Node::Value(value) = self.node { Some(value) } else { None }
    }

    fn table(&self) -> Option<&'a dyn TableLike> {
        match self.node {
            Node::Table(table) => Some(table),
            Node::Value(Value::InlineTable(table)) => Some(table),
            _ => None,
        }
    }

    pub(crate) fn is_table(&self) -> bool {
        self.table().is_some()
    }

    pub(crate) fn string(&self) -> Option<&'a str> {
        self.value().and_then(Value::as_str).or_else(|| match self.value() {
            None | Some(Value::Array(_) | Value::InlineTable(_)) => {
                self.mistyped("a string", "write one value, in quotes")
            }
            Some(_) => self.mistyped("a string", &format!("put it in quotes: `\"{}\"`", self.as_written())),
        })
    }

    /// A string that is not blank.
    pub(crate) fn text(&self) -> Option<&'a str> {
        let text = self.string()?;
        if text.trim().is_empty() {
            self.error(Fault::new(format!("{} is empty", self.subject()), "fill it in, or remove it"));
            return None;
        }
        Some(text)
    }

    pub(crate) fn parsed<T>(&self, parse: impl FnOnce(&'a str) -> Result<T, Fault>) -> Option<T> {
        self.checked(parse(self.text()?))
    }

    pub(crate) fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        self.checked(choose(self.key, self.string()?, choices))
    }

    pub(crate) fn boolean(&self) -> Option<bool> {
        let help = "write `true` or `false`, without quotes";
        self.value().and_then(Value::as_bool).or_else(|| self.mistyped("a boolean", help))
    }

    pub(crate) fn integer(&self) -> Option<i64> {
        let help = "write only digits, without quotes";
        self.value().and_then(Value::as_integer).or_else(|| self.mistyped("a whole number", help))
    }

    /// The items of a list of values.
    pub(crate) fn items(&self) -> Vec<Self> {
        let help = match self.value() {
            Some(Value::Array(items)) => {
                return items.iter().map(|item| self.item(Node::Value(item))).collect();
            }
            Some(Value::String(_)) => format!("put it in brackets: `[{}]`", self.as_written()),
            _ => format!(r#"write `{} = ["a", "b"]`"#, self.key),
        };
        self.mistyped("a list", &help).unwrap_or_default()
    }

    /// The entries of a table whose keys the user chooses.
    pub(crate) fn entries(&self) -> Vec<Self> {
        self.expect_table().map(|table| Self::all_of(self.findings, table)).unwrap_or_default()
    }

    /// The values of such a table under their dotted names. To TOML, `a.b = 1` is a table within the table;
    /// here it means the same as `"a.b" = 1`.
    pub(crate) fn leaves(&self) -> Vec<(String, Self)> {
        let mut leaves = Vec::new();
        for entry in self.entries() {
            if entry.table().is_some_and(|table| !table.is_empty()) {
                leaves.extend(
                    entry.leaves().into_iter().map(|(name, leaf)| (format!("{}.{name}", entry.key), leaf)),
                );
            } else {
                leaves.push((entry.key.to_owned(), entry));
            }
        }
        leaves
    }

    /// A table with the keys of `scope`.
    pub(crate) fn section(&self, scope: &'static Scope) -> Option<Section<'a>> {
        Some(Section::new(self.findings, self.expect_table()?, self.span(), scope))
    }

    /// A list of tables with the keys of `scope`.
    pub(crate) fn sections(&self, scope: &'static Scope) -> Vec<Section<'a>> {
        let items = match self.node {
            Node::Tables(tables) => tables.iter().map(|table| self.item(Node::Table(table))).collect(),
            Node::Value(Value::Array(_)) => self.items(),
            _ => {
                let help = format!("begin each with double brackets: `{}`", scope.header);
                self.mistyped("a list of tables", &help).unwrap_or_default()
            }
        };
        items.iter().filter_map(|item| item.section(scope)).collect()
    }

    /// Where each character of the string stands in the file.
    pub(crate) fn string_map(&self) -> StringMap {
        let value = self.value().and_then(Value::as_str).unwrap_or_default();
        StringMap::new(value, self.as_written(), self.span().start)
    }

    fn expect_table(&self) -> Option<&'a dyn TableLike> {
        let help = match self.node {
            Node::Tables(_) => "write its header with single brackets",
            _ => "give it a `[header]` of its own, or write `{ key = value }`",
        };
        self.table().or_else(|| self.mistyped("a table", help))
    }

    fn item(&self, node: Node<'a>) -> Self {
        Self { node, is_item: true, ..self.clone() }
    }

    fn subject(&self) -> String {
        format!("{}`{}`", if self.is_item { "an item of " } else { "" }, self.key)
    }

    /// Reports that the value is not what is `wanted`.
    pub(crate) fn mistyped<T>(&self, wanted: &str, help: &str) -> Option<T> {
        let found = match self.node {
            Node::Value(Value::String(_)) => "a string",
            Node::Value(Value::Integer(_)) => "a number",
            Node::Value(Value::Float(_)) => "a fraction",
            Node::Value(Value::Boolean(_)) => "a boolean",
            Node::Value(Value::Datetime(_)) => "a date or a time",
            Node::Value(Value::Array(_)) => "a list",
            Node::Value(Value::InlineTable(_)) | Node::Table(_) => "a table",
            Node::Tables(_) => "a list of tables",
        };
        self.error(Fault::new(format!("{} must be {wanted}, not {found}", self.subject()), help));
        None
    }
}
