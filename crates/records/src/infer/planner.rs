//! Settles each column's type from the config, the stored schema and the evidence, in that order.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hashbrown::HashMap;
use lakegate_model::text::listed;
use lakegate_model::{Column, ColumnType, OnNewColumn, find_column};

use super::scalars::{MARKS, ORDERS, Scalars};
use super::{Basis, Class, Evidence, Plan, Target, names};
use crate::dialect::{DateOrder, Dialect, Mark};
use crate::values::{Conventions, Style};
use crate::{Known, ReadError};

pub(crate) struct Planned {
    pub(crate) root: Plan,
    pub(crate) notices: Vec<String>,
    /// The top-level columns that the objects were seen to have, in their order.
    pub(crate) source_columns: Vec<usize>,
    /// Whether more values could change the plan only by not fitting it.
    pub(crate) is_stable: bool,
    pub(crate) mark: Option<Mark>,
    pub(crate) marks: BTreeMap<String, Mark>,
    pub(crate) date_orders: BTreeMap<String, DateOrder>,
}

/// `favours_point` holds for JSON and for fields between commas, where `1.234` has one meaning.
pub(crate) fn plan(
    evidence: &Evidence,
    known: &Known,
    conventions: &Conventions,
    favours_point: bool,
) -> Result<Planned, ReadError> {
    // A file with another kind of delimiter has another writer.
    let is_alike =
        |dialect: &&Dialect| dialect.delimiter().is_none_or(|delimiter| delimiter == ',') == favours_point;
    let remembered = known.dialect.as_ref().filter(is_alike).and_then(|dialect| dialect.decimal);
    let votes = evidence.marks();
    let of_file = match &known.set_aside {
        Some(original) => original.decimal,
        None if votes.are_silent() => remembered,
        None => votes.unanimous(MARKS),
    };
    let mut planner = Planner {
        known,
        conventions,
        favours_point,
        file_mark: of_file.filter(|&mark| mark == Mark::Point || !favours_point),
        notices: Vec::new(),
        new_columns: Vec::new(),
        is_stable: true,
        marks: BTreeMap::new(),
        date_orders: BTreeMap::new(),
    };
    let stored =
        known.stored.as_ref().map(|schema| schema.columns.as_slice()).filter(|columns| !columns.is_empty());
    let declared = known.declared.iter().map(|column| (column.path.as_str(), &column.kind)).collect();
    let root = planner.structure(String::new(), evidence, stored, declared)?;

    let Planner { mut notices, new_columns, is_stable, marks, date_orders, .. } = planner;
    if !new_columns.is_empty() {
        let fate = match known.on_new_column {
            OnNewColumn::Add => "new to the dataset",
            OnNewColumn::Ignore => "new, and left out because `on_new_column` is `ignore`",
            OnNewColumn::Hold => return Err(ReadError::NewColumns(new_columns)),
        };
        notices.push(format!("{fate}: {}", listed(&new_columns)));
    }
    let position = |name: &String| match root.targets.get(name) {
        Some(Target::Field(position)) => Some(*position),
        _ => None,
    };
    let source_columns: indexmap::IndexSet<_> = evidence.fields.keys().filter_map(position).collect();
    let source_columns = source_columns.into_iter().collect();
    Ok(Planned {
        root,
        notices,
        source_columns,
        is_stable,
        mark: conventions.mark.or(of_file),
        marks,
        date_orders,
    })
}

/// Declared types by their paths below one column.
type Paths<'a> = Vec<(&'a str, &'a ColumnType)>;

/// What is known of one column before its values are looked at.
#[derive(Default, Clone)]
struct Given<'a> {
    stored: Option<&'a ColumnType>,
    declared: Option<&'a ColumnType>,
    below: Paths<'a>,
}

struct Planner<'a> {
    known: &'a Known,
    conventions: &'a Conventions,
    favours_point: bool,
    file_mark: Option<Mark>,
    notices: Vec<String>,
    new_columns: Vec<String>,
    is_stable: bool,
    marks: BTreeMap<String, Mark>,
    date_orders: BTreeMap<String, DateOrder>,
}

impl Planner<'_> {
    fn column(&mut self, path: String, evidence: &Evidence, given: Given) -> Result<Plan, ReadError> {
        let Given { stored, declared, mut below } = given;
        let stored = stored.filter(|kind| **kind != ColumnType::Unknown);
        let class = evidence.scalars.only_class().filter(|_| evidence.stated.is_empty());
        let conflict = |declared: &ColumnType, stored: &ColumnType| ReadError::TypeConflict {
            column: path.clone(),
            declared: declared.clone(),
            stored: stored.clone(),
        };
        match (declared, stored) {
            (Some(ColumnType::Struct(_)), Some(ColumnType::Struct(_)))
            | (Some(ColumnType::Array(_)), Some(ColumnType::Array(_))) => {}
            (Some(declared), Some(stored)) if declared != stored => return Err(conflict(declared, stored)),
            _ => {}
        }
        let basis = match (declared, stored) {
            (Some(_), _) => Basis::Declared,
            (None, Some(_)) => Basis::Stored,
            (None, None) => Basis::Inferred,
        };
        let plan = match (declared.or(stored), class) {
            (Some(ColumnType::Array(_)), _) | (None, Some(Class::Array)) => {
                let given =
                    Given { stored: stored.and_then(item_of), declared: declared.and_then(item_of), below };
                let none = Evidence::default();
                let item = self.column(path.clone(), evidence.item.as_deref().unwrap_or(&none), given)?;
                let kind = ColumnType::Array(Box::new(item.kind.clone()));
                Plan {
                    children: vec![Plan { is_observed: evidence.item.is_some(), ..item }],
                    ..leaf(path, kind)
                }
            }
            (Some(ColumnType::Struct(_)), _) | (None, Some(Class::Object)) => {
                let fields = declared.and_then(fields_of).unwrap_or_default();
                below.extend(fields.iter().map(|field| (field.name.as_str(), &field.kind)));
                self.structure(path, evidence, stored.and_then(fields_of), below)?
            }
            (None, _) if !below.is_empty() => {
                return Ok(Plan { basis: Basis::Declared, ..self.structure(path, evidence, None, below)? });
            }
            (fixed, _) => self.scalar(path, evidence, fixed, basis)?,
        };
        Ok(Plan { basis, ..plan })
    }

    fn structure(
        &mut self,
        path: String,
        evidence: &Evidence,
        stored: Option<&[Column]>,
        declared: Paths,
    ) -> Result<Plan, ReadError> {
        let stored_fields = stored.unwrap_or_default();
        let mut names: Vec<_> = stored_fields.iter().map(|field| field.name.as_str()).collect();
        let spellings: Vec<_> = evidence.fields.keys().map(String::as_str).collect();
        let positions = names::assign(&mut names, &spellings, &evidence.twins);
        let mut givens: Vec<_> = stored_fields
            .iter()
            .map(|field| Given { stored: Some(&field.kind), ..Given::default() })
            .collect();
        for (declared_path, kind) in declared {
            let (position, rest) = locate(&mut names, declared_path);
            givens.resize(givens.len().max(position + 1), Given::default());
            match rest {
                Some(rest) => givens[position].below.push((rest, kind)),
                None => givens[position].declared = Some(kind),
            }
        }
        givens.resize(names.len(), Given::default());
        let mut sources = vec![Vec::new(); names.len()];
        for (field, position) in evidence.fields.iter().zip(positions) {
            sources[position].push(field);
        }

        let (mut fields, mut children, mut targets) = (Vec::new(), Vec::new(), HashMap::new());
        for ((name, given), sources) in names.into_iter().zip(givens).zip(sources) {
            let child_path = if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
            let is_new = stored.is_some()
                && given.stored.is_none()
                && given.declared.is_none()
                && given.below.is_empty();
            self.new_columns.extend(is_new.then(|| child_path.clone()));
            let is_ignored = is_new && self.known.on_new_column == OnNewColumn::Ignore;
            let target = if is_ignored { Target::Ignored } else { Target::Field(children.len()) };
            targets.extend(sources.iter().map(|(spelling, _)| ((*spelling).clone(), target)));
            targets.entry(name.to_owned()).or_insert(target);
            if !is_ignored {
                let child = self.column(child_path, &combined(&sources), given)?;
                let spelling = sources.first().map_or(name, |(spelling, _)| spelling).to_owned();
                fields.push(Column::new(name, child.kind.clone()));
                children.push(Plan { spelling, is_observed: !sources.is_empty(), ..child });
            }
        }
        Ok(Plan { children, targets, ..leaf(path, ColumnType::Struct(fields)) })
    }

    fn scalar(
        &mut self,
        path: String,
        evidence: &Evidence,
        fixed: Option<&ColumnType>,
        basis: Basis,
    ) -> Result<Plan, ReadError> {
        let scalars = &evidence.scalars;
        let style = self.style(&path, scalars);
        let kind = fixed.cloned().unwrap_or_else(|| {
            let of_text = scalars.infer(style).unwrap_or_else(|why| {
                self.notices.push(format!("`{path}` is read as text: {why}"));
                self.is_stable = false;
                ColumnType::String
            });
            evidence.stated.iter().fold(of_text, common_type)
        });
        self.account_for(&path, &kind, scalars, style);

        let mut children = Vec::new();
        if let ColumnType::Map(key, value) = &kind {
            for part in [key, value] {
                let given = Given {
                    stored: Some(part),
                    declared: (basis == Basis::Declared).then_some(part),
                    below: Vec::new(),
                };
                children.push(self.column(path.clone(), &Evidence::default(), given)?);
            }
        }
        let has_only_strings = scalars.has_json_string && scalars.only_class() == Some(Class::Text);
        Ok(Plan { style, children, has_only_strings, ..leaf(path, kind) })
    }

    fn style(&self, path: &str, scalars: &Scalars) -> Style {
        let [points, commas] = scalars.marks.only;
        let by_majority =
            (points + commas > 0).then_some(if commas > points { Mark::Comma } else { Mark::Point });
        let remembered = self.remembered_order(path);
        let of_column =
            if scalars.orders.are_silent() { remembered } else { scalars.orders.unanimous(ORDERS) };
        // Records that were set aside mean what they meant among the others.
        let original = self.known.set_aside.as_ref();
        let by_majority = original.map_or(by_majority, |original| {
            original.marks.get(path).copied().or(by_majority.filter(|_| self.file_mark.is_none()))
        });
        let of_column = original.map_or(of_column, |original| original.date_orders.get(path).copied());
        Style {
            mark: self.conventions.mark.or(by_majority).or(self.file_mark),
            order: self.conventions.date_pattern.as_ref().and_then(|pattern| pattern.order()).or(of_column),
        }
    }

    fn remembered_order(&self, path: &str) -> Option<DateOrder> {
        self.known.dialect.as_ref()?.date_orders.get(path).copied()
    }

    /// Remembers and reports the choices that `style` stands for.
    fn account_for(&mut self, path: &str, kind: &ColumnType, scalars: &Scalars, style: Style) {
        match kind {
            ColumnType::Date | ColumnType::Timestamp => {
                if self.remembered_order(path).zip(style.order).is_some_and(|(usual, here)| usual != here)
                    && !scalars.orders.are_silent()
                {
                    self.notices.push(format!("`{path}` has day and month in another order than the dataset's first file; set `date_format` to allow only one"));
                }

                self.date_orders.extend(style.order.map(|order| (path.to_owned(), order)))
            }
            ColumnType::String | ColumnType::Boolean | ColumnType::Binary => {}
            _ => {
                self.marks.extend(
                    style.mark.filter(|_| style.mark != self.file_mark).map(|mark| (path.to_owned(), mark)),
                );
                let is_open = scalars.marks.are_silent()
                    && scalars.marks.ambiguous > 0
                    && (scalars.has_comma || !self.favours_point);
                self.is_stable &= !is_open;
                if is_open && style.mark.is_none() && !scalars.has_comma {
                    self.notices.push(format!("the points in `{path}` are read as decimal marks; if they group thousands, set `decimal` to `,`"));
                } else if self.favours_point && scalars.has_comma && style.mark.is_some() {
                    self.notices.push(format!("`{path}` is read as numbers with commas in them; if it holds lists, declare it as `string`"));
                }
            }
        }
    }
}

fn leaf(path: String, kind: ColumnType) -> Plan {
    Plan {
        path,
        kind,
        basis: Basis::Inferred,
        style: Style::default(),
        children: Vec::new(),
        targets: HashMap::new(),
        spelling: String::new(),
        is_observed: false,
        has_only_strings: false,
    }
}

/// The column that a declared path begins with, which is appended if there is none, and the rest of the path.
fn locate<'a>(names: &mut Vec<&'a str>, path: &'a str) -> (usize, Option<&'a str>) {
    let whole = names.iter().position(|name| *name == path);
    let find = |name| find_column(names.iter().copied(), name);
    // The dots of `No.` and `Disc. %` end a short word, and lead to no field.
    let leads_on =
        |(name, rest): &(&str, &str)| !name.is_empty() && rest.starts_with(|c| c != ' ' && c != '.');
    let mut splits =
        path.match_indices('.').map(|(dot, _)| (&path[..dot], &path[dot + 1..])).filter(leads_on);
    let nested = || splits.clone().find_map(|(name, rest)| Some((find(name)?, Some(rest))));
    let found = whole.map(|position| (position, None)).or_else(nested).or_else(|| Some((find(path)?, None)));
    found.unwrap_or_else(|| {
        let (name, rest) = splits.next().map_or((path, None), |(name, rest)| (name, Some(rest)));
        names.push(name);
        (names.len() - 1, rest)
    })
}

fn combined<'a>(sources: &[(&String, &'a Evidence)]) -> Cow<'a, Evidence> {
    if let [(_, only)] = sources {
        return Cow::Borrowed(only);
    }
    let mut all = Evidence::default();
    sources.iter().for_each(|(_, source)| all.add((*source).clone()));
    Cow::Owned(all)
}

fn item_of(kind: &ColumnType) -> Option<&ColumnType> {
    if let ColumnType::Array(item) = kind { Some(item) } else { None }
}

fn fields_of(kind: &ColumnType) -> Option<&[Column]> {
    if let ColumnType::Struct(fields) = kind { Some(fields) } else { None }
}

/// A type that holds the values of both.
fn common_type(one: ColumnType, other: &ColumnType) -> ColumnType {
    use ColumnType::{BigInt, Date, Double, Float, Int, SmallInt, String, Timestamp, TinyInt, Unknown};
    match (&one, other) {
        (Unknown, _) => other.clone(),
        _ if one == *other => one,
        (TinyInt | SmallInt | Int | BigInt, TinyInt | SmallInt | Int | BigInt) => BigInt,
        (TinyInt | SmallInt | Int | Float | Double, TinyInt | SmallInt | Int | Float | Double) => Double,
        (Date | Timestamp, Date | Timestamp) => Timestamp,
        _ => String,
    }
}
