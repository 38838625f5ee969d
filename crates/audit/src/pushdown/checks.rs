//! What the engine has to count for each rule type.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use lakegate_dqdl::{Check, Condition, Connective, Rule, RuleKind, RuleType, TagValue, Text, Textual};
use lakegate_model::ColumnType::{self, Double};
use lakegate_rules::pushdown::{Pushdown, PushdownError, Task};

use crate::pushdown::cast::{Term, is_nested, is_number, is_text};
use crate::pushdown::census::Key;
use crate::pushdown::matching::Reference;
use crate::pushdown::spark::{Select, Translator};
use crate::pushdown::{quote, values};

pub(crate) struct Plan {
    pub(crate) probes: Vec<Result<Probe, PushdownError>>,
    pub(crate) verdict: Option<Verdict>,
}

pub(crate) enum Verdict {
    /// They are those for which this is false.
    Complies(String),
    /// They follow from how often the keys of its one probe occur.
    ByKeys,
}

/// The SQL for one check. All but `number` and `unpairable` are expressions on one record.
#[derive(Clone, Default)]
pub(crate) struct Probe {
    pub(crate) filter: Option<String>,
    pub(crate) complies: Option<String>,
    /// A window function or a subquery with an alias, which `complies` names.
    pub(crate) window: Option<String>,
    pub(crate) extremes_of: Option<String>,
    pub(crate) totals_of: [Option<Term>; 2],
    pub(crate) spread_of: Option<[String; 2]>,
    pub(crate) key: Option<Key>,
    pub(crate) number: Option<String>,
    pub(crate) unpairable: Option<[String; 2]>,
}

impl Probe {
    fn testing(complies: String) -> Self {
        Self { complies: Some(complies), ..Self::default() }
    }

    pub(crate) fn selects(&self) -> &str {
        self.filter.as_deref().unwrap_or("true")
    }

    /// Aggregates can contain neither windows nor joins, so the test becomes a column.
    pub(crate) fn test_by_column(&mut self, check: &Check, window: &str) {
        let alias = quote::name(&format!("lakegate {}", check.span.start));
        self.window = Some(format!("{window} AS {alias}"));
        self.complies = Some(alias);
    }
}

pub(crate) struct Compiler<'a> {
    pub(crate) pushdown: &'a Pushdown<'a>,
    pub(crate) now: DateTime<Utc>,
    /// By alias.
    pub(crate) references: BTreeMap<String, Reference<'a>>,
}

impl Compiler<'_> {
    pub(crate) fn plan(&self, task: &Task) -> Plan {
        let mut probes: Vec<_> = task.checks.iter().map(|check| self.probe(check)).collect();
        let rule = task.row_level.filter(|_| probes.iter().all(Result::is_ok));
        let verdict = rule.and_then(|rule| {
            if let [Ok(Probe { key: Some(_), .. })] = &probes[..] {
                return Some(Verdict::ByKeys);
            }
            for (probe, check) in probes.iter_mut().flatten().zip(&task.checks) {
                if let Some(window) = probe.key.as_ref().map(Key::occurs_once) {
                    probe.test_by_column(check, &window);
                }
            }
            combined(rule, &mut probes.iter().flatten()).map(Verdict::Complies)
        });
        Plan { probes, verdict }
    }

    fn probe(&self, check: &Check) -> Result<Probe, PushdownError> {
        use RuleType::*;
        let filter =
            check.filter.as_ref().map(|filter| self.translator().filter(&filter.sql())).transpose()?;
        let names: Vec<_> = check.arguments.iter().map(|argument| argument.value()).collect();
        let name = |place: usize| names.get(place).map_or("", String::as_str);
        let column = |place| Term::column(self.pushdown, name(place));
        let condition = check.condition.as_ref().map(|condition| &condition.value);
        let mut probe = Probe::default();
        match check.rule_type {
            RowCountMatch | SchemaMatch if name(0).eq_ignore_ascii_case("primary") => {
                return Err(local_only("a match of the table with itself"));
            }
            RowCount | RowCountMatch | SchemaMatch | ColumnCount | ColumnExists | ColumnNamesMatchPattern => {
            }
            Completeness | IsComplete => {
                probe = Probe::testing(format!("({} IS NOT NULL)", column(0)?.sql));
            }
            ColumnLength => probe = lengths(&column(0)?, condition)?,
            ColumnValues => probe = self.values(&column(0)?, condition)?,
            ColumnDataType => {
                let Some(Condition::Textual(Textual::Equals { negated, operand: Text::String(kind) })) =
                    condition
                else {
                    return Err(odd_condition());
                };
                let format = check.tag("format").and_then(TagValue::as_str);
                let casts = values::castable(&column(0)?, &kind.unescaped(), format)?;
                probe = Probe::testing(format!("({casts} != {negated})"));
            }
            DataFreshness => {
                let Some(Condition::Duration(ages)) = condition else { return Err(odd_condition()) };
                probe = Probe::testing(values::fresh(&column(0)?, ages, self.now.timestamp_micros())?);
            }
            Uniqueness | IsUnique | IsPrimaryKey | UniqueValueRatio | DistinctValuesCount | Entropy => {
                let parts: Vec<_> = (0..names.len()).map(column).collect::<Result<_, _>>()?;
                probe.key = Some(Key::new(&parts, filter.as_deref(), check.rule_type == IsPrimaryKey));
            }
            Mean | Sum => probe.totals_of[0] = Some(self.numbers(name(0))?),
            StandardDeviation | Variance | ColumnCorrelation => {
                let [x, y] =
                    [0, names.len().saturating_sub(1)].map(|place| self.numbers(name(place))?.cast(&Double));
                probe.spread_of = Some([x?, y?]);
            }
            AggregateMatch => probe.totals_of = [self.aggregated(name(0))?, self.aggregated(name(1))?],
            CustomSql => match (self.translator().query(name(0))?, self.pushdown.wants_number(check)) {
                (Select::Number(number), true) => probe.number = Some(number),
                (Select::Records(window), false) => probe.test_by_column(check, &window),
                (Select::Number(_), false) => return Err(local_only("an aggregate with no condition")),
                (Select::Records(_), true) => return Err(local_only("a number that is no aggregate")),
            },
            ReferentialIntegrity | DatasetMatch => probe = self.matching(check)?,
            DetectAnomalies | AllStatistics => {
                return Err(PushdownError::Unfit(format!("`{}` is not supported here", check.rule_type)));
            }
            Distribution | FileFreshness | FileSize | FileUniqueness | FileMatch => {
                return Err(local_only(&format!("`{}`", check.rule_type)));
            }
        }
        Ok(Probe { filter, ..probe })
    }

    fn translator(&self) -> Translator<'_> {
        Translator::new(self.pushdown, self.now)
    }

    fn values(&self, column: &Term, condition: Option<&Condition>) -> Result<Probe, PushdownError> {
        let extremes_of = |column: &Term| column.cast(&Double).map(Some);
        Ok(Probe::testing(match condition {
            None if is_number(&column.kind) => {
                return Ok(Probe { extremes_of: extremes_of(column)?, ..Probe::default() });
            }
            None => {
                column.such(|kind| !is_nested(kind))?;
                return lengths(&Term::new(column.cast(&ColumnType::String)?, ColumnType::String), None);
            }
            Some(Condition::Number(condition)) => {
                let probe = Probe::testing(values::number(column, condition)?);
                return Ok(Probe { extremes_of: extremes_of(column)?, ..probe });
            }
            Some(Condition::Textual(Textual::Matches { negated, pattern })) => {
                values::matches(column, &pattern.raw, *negated)?
            }
            Some(Condition::Textual(Textual::Equals { negated, operand })) => {
                values::among(column, std::slice::from_ref(operand), *negated)?
            }
            Some(Condition::Textual(Textual::In { negated, items })) => {
                values::among(column, items, *negated)?
            }
            Some(Condition::Moment(condition)) => {
                values::moment(column, &self.pushdown.instants(condition)?)?
            }
            Some(Condition::Duration(_) | Condition::Size(_)) => return Err(odd_condition()),
        }))
    }

    fn numbers(&self, name: &str) -> Result<Term, PushdownError> {
        let column = Term::column(self.pushdown, name)?;
        column.such(is_number)?;
        Ok(column)
    }

    /// The column in `sum(column)` or `avg(column)`. `None` if it is a reference's, which is added up locally.
    fn aggregated(&self, call: &str) -> Result<Option<Term>, PushdownError> {
        let path = call.trim().trim_end_matches(')').split_once('(').map_or("", |(_, path)| path.trim());
        match path.rsplit_once('.') {
            Some((alias, name)) if alias.eq_ignore_ascii_case("primary") => self.numbers(name).map(Some),
            Some((alias, _)) if self.pushdown.is_reference(alias) => Ok(None),
            _ => self.numbers(path).map(Some),
        }
    }
}

fn lengths(column: &Term, condition: Option<&Condition>) -> Result<Probe, PushdownError> {
    let length = Term::new(format!("coalesce(length({}), 0)", column.such(is_text)?), ColumnType::BigInt);
    let complies = match condition {
        Some(Condition::Number(condition)) => Some(values::number(&length, condition)?),
        Some(_) => return Err(odd_condition()),
        None => None,
    };
    Ok(Probe { complies, extremes_of: Some(length.cast(&Double)?), ..Probe::default() })
}

/// A record that a leaf's `where` skips complies with that leaf.
fn combined<'a>(rule: &Rule, probes: &mut impl Iterator<Item = &'a Probe>) -> Option<String> {
    match &rule.kind {
        RuleKind::Check(_) => {
            let probe = probes.next()?;
            Some(format!("(NOT {} OR {})", probe.selects(), probe.complies.as_ref()?))
        }
        RuleKind::Composite(connective, parts) => {
            let parts: Option<Vec<_>> = parts.iter().map(|part| combined(part, probes)).collect();
            Some(format!("({})", parts?.join(if *connective == Connective::And { " AND " } else { " OR " })))
        }
    }
}

fn odd_condition() -> PushdownError {
    PushdownError::Unfit("the rule cannot take this condition".to_owned())
}

pub(crate) fn local_only(what: &str) -> PushdownError {
    PushdownError::Unsupported(format!(
        "{what} cannot be compiled to SQL; put the rule in an audit with `engine = \"local\"`"
    ))
}
