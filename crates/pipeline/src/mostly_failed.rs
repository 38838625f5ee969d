//! The budget of a dataset that sets none: an object whose records nearly all fail was probably misread.

use std::cmp::Reverse;

use indexmap::IndexMap;
use lakegate_model::text::{counted, grouped};
use lakegate_model::{Action, Cause, RowPolicy, Rows, RuleResult};
use lakegate_privacy::without_value;
use lakegate_reader::Rejected;

/// Fewer records than this may all be bad by chance.
const TELLING_RECORDS: u64 = 10;

/// A cause that comes after so many others is unlikely to be the commonest.
const MOST_CAUSES: usize = 256;
const CAUSES_IN_A_RESULT: usize = 5;

#[derive(Default)]
pub(crate) struct Failures {
    /// Rows such as totals. They are quarantined, and count neither for the object nor against it.
    not_records: u64,
    /// Records that `dedupe_by` has dropped, and so no rule has seen.
    pub(crate) copies: u64,
    causes: IndexMap<String, Tally>,
}

struct Tally {
    records: u64,
    is_record: bool,
    first_line: u64,
    /// That of the first, without its value.
    reason: String,
}

impl Failures {
    pub(crate) fn of(rejected: &[Rejected], copies: u64) -> Self {
        let mut failures = Self { copies, ..Self::default() };
        for &Rejected { line, is_record, ref reasons, .. } in rejected {
            failures.not_records += u64::from(!is_record);
            if let Some(reason) = reasons.first().map(|reason| without_value(reason, "…")) {
                failures
                    .count(reason_kind(&reason), Tally { records: 1, is_record, first_line: line, reason });
            }
        }
        failures
    }

    pub(crate) fn merge(&mut self, next: Self) {
        self.not_records += next.not_records;
        self.copies += next.copies;
        next.causes.into_iter().for_each(|(kind, cause)| self.count(kind, cause));
    }

    fn count(&mut self, kind: String, cause: Tally) {
        if let Some(known) = self.causes.get_mut(&kind) {
            known.records += cause.records;
        } else if self.causes.len() < MOST_CAUSES {
            self.causes.insert(kind, cause);
        }
    }

    pub(crate) fn commonest(&self) -> Vec<Cause> {
        let mut causes = IndexMap::<_, u64>::new();
        for Tally { reason, records, .. } in self.causes.values() {
            *causes.entry(without_key(reason)).or_default() += records;
        }
        causes.sort_by_key(|_, records| Reverse(*records));
        let cause = |(reason, records): (String, _)| Cause { column: column_of(&reason), reason, records };
        causes.into_iter().take(CAUSES_IN_A_RESULT).map(cause).collect()
    }

    /// Why the object is to be held. The first one of a dataset may be short, since its reading is remembered.
    pub(crate) fn reason(&self, rows: Rows, rules: &[RuleResult], is_first: bool) -> Option<String> {
        let [records, malformed, quarantined] =
            [rows.read, rows.malformed, rows.quarantined].map(|count| count - self.not_records);
        let is_telling = records >= TELLING_RECORDS;
        let (finding, cause) = if malformed * 2 > records && (is_telling || is_first) {
            let finding = format!(
                "{} of {} could not be parsed or typed",
                grouped(malformed),
                counted(records, "record")
            );
            (finding, self.commonest_type_error())
        } else if is_telling && quarantined > 0 && quarantined + self.copies == records {
            let causes = self.commonest_type_error().into_iter().chain(commonest_violation(rules));
            let finding = format!("none of its {} passed", counted(records, "record"));
            (finding, causes.max_by_key(|(records, _)| *records))
        } else {
            return None;
        };
        let cause = cause.map(|(_, cause)| format!(", most often {cause}")).unwrap_or_default();
        Some(format!("{finding}{cause}. To load such an object as it is, set `hold_above = \"100%\"`"))
    }

    fn commonest_type_error(&self) -> Option<(u64, String)> {
        let Tally { records, first_line, reason, .. } =
            self.causes.values().rev().filter(|cause| cause.is_record).max_by_key(|cause| cause.records)?;
        Some((*records, format!("as in line {}: {reason}", grouped(*first_line))))
    }
}

fn commonest_violation(rules: &[RuleResult]) -> Option<(u64, String)> {
    let may_quarantine = |rule: &&RuleResult| match rule.action {
        Some(action) => action == Action::Quarantine,
        None => rule.labels.get(RowPolicy::KEY).is_none_or(|policy| policy == "quarantine"),
    };
    let rule = rules.iter().rev().filter(may_quarantine).max_by_key(|rule| rule.failed_rows)?;
    let name = if rule.action.is_some() { &rule.name } else { &rule.rule };
    Some((rule.failed_rows, format!("because of `{name}`; fix the file or the rule")))
}

/// A key that no type has may be data, such as an id.
fn without_key(reason: &str) -> String {
    match reason.split_once("` has no field `").zip(reason.rsplit_once("`; ")) {
        Some(((column, _), (_, fix))) => format!("{column}` has a field that its type lacks; {fix}"),
        None => reason.to_owned(),
    }
}

/// A reason that is about one column begins with its name.
fn column_of(reason: &str) -> Option<String> {
    let named = reason.trim_start_matches("`clean` cannot set ").strip_prefix('`')?;
    Some(named.split_once('`')?.0.to_owned())
}

/// What reasons have in common that differ only in a count or a position. Digits in a quoted name are neither.
pub fn reason_kind(reason: &str) -> String {
    let mut is_quoted = false;
    let is_kept = |c: &char| {
        is_quoted ^= *c == '`';
        is_quoted || !c.is_ascii_digit()
    };
    reason.chars().filter(is_kept).collect()
}
