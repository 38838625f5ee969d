//! The tree that a ruleset parses to. Constants are substituted, and `Display` gives the normal form.

use std::ops::Range;
use std::sync::Arc;

use lakegate_model::{Diagnostic, SourceText};

use crate::{Condition, Number, Ordered, RuleType};

/// Byte offsets into [`Ruleset::source`].
pub type Span = Range<usize>;

#[derive(Debug, Clone)]
pub struct Ruleset {
    pub source: Arc<SourceText>,
    pub rules: Vec<Rule>,
    /// Metrics to record without a verdict: a type with its arguments, and for `Distribution` its options.
    pub analyzers: Vec<Check>,
    /// What is valid, but may not mean what its author thinks.
    pub warnings: Vec<Diagnostic>,
    /// Empty unless it was joined from several texts.
    pub(crate) parts: Vec<Self>,
}

impl Ruleset {
    pub fn empty() -> Self {
        let source = SourceText::new("", "");
        Self { source, rules: Vec::new(), analyzers: Vec::new(), warnings: Vec::new(), parts: Vec::new() }
    }

    /// The rules and analyzers of all `rulesets`, in order.
    pub fn joined(rulesets: impl IntoIterator<Item = Self>) -> Option<Self> {
        rulesets.into_iter().reduce(|mut all, next| {
            all.parts = [all.parts(), next.parts()].concat();
            all.rules.extend(next.rules);
            all.analyzers.extend(next.analyzers);
            all.warnings.extend(next.warnings);
            all
        })
    }

    /// One ruleset for each of its texts. Only within these do spans fit [`Self::source`].
    pub fn parts(&self) -> &[Self] {
        if self.parts.is_empty() { std::slice::from_ref(self) } else { &self.parts }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rule {
    pub kind: RuleKind,
    /// Its own labels; on a top-level rule also the defaults that it does not override.
    pub labels: Vec<Label>,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum RuleKind {
    Check(Box<Check>),
    /// Two or more rules under one connective. A run of the same connective is one flat list.
    Composite(Connective, Vec<Rule>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Connective {
    And,
    Or,
}

impl Rule {
    pub fn label(&self, key: &str) -> Option<&Label> {
        self.labels.iter().find(|label| label.key == key)
    }

    /// The leaves, from left to right.
    pub fn checks(&self) -> Vec<&Check> {
        match &self.kind {
            RuleKind::Check(check) => vec![check],
            RuleKind::Composite(_, parts) => parts.iter().flat_map(Self::checks).collect(),
        }
    }
}

/// A rule that is no composite. Its parts agree with the [`Signature`](crate::Signature) of its type.
#[derive(Debug, Clone, PartialEq)]
pub struct Check {
    pub rule_type: RuleType,
    /// Columns, aliases, paths, a regex or SQL, as the type has it.
    pub arguments: Vec<Argument>,
    /// What the metric, or each value, must meet.
    pub condition: Option<Spanned<Condition>>,
    pub filter: Option<Quoted>,
    pub threshold: Option<Spanned<Ordered<Number>>>,
    /// The other `with` clauses, in written order.
    pub tags: Vec<Tag>,
    pub span: Span,
}

impl Check {
    pub(crate) fn new(rule_type: RuleType, arguments: Vec<Argument>, span: Span) -> Self {
        Self { rule_type, arguments, condition: None, filter: None, threshold: None, tags: Vec::new(), span }
    }

    /// Whether it compares with earlier runs, by `last` or as `DetectAnomalies`.
    pub fn reads_history(&self) -> bool {
        let condition = self.condition.iter().filter_map(|condition| match &condition.value {
            Condition::Number(condition) => Some(condition),
            _ => None,
        });
        let conditions = condition.chain(self.threshold.iter().map(|threshold| &threshold.value));
        self.rule_type == RuleType::DetectAnomalies
            || conditions.flat_map(Ordered::operands).any(Number::reads_history)
    }

    /// The value of the tag `name`; the last, if it is repeated.
    pub fn tag(&self, name: &str) -> Option<&TagValue> {
        self.tags.iter().rfind(|tag| tag.name == name).map(|tag| &tag.value)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Argument {
    /// Its text. Use [`Quoted::sql`] for a name or SQL, and `raw` for a regex.
    pub text: Quoted,
    /// Whether it was written as a word, without quotes.
    pub bare: bool,
}

impl Argument {
    pub fn value(&self) -> String {
        self.text.sql()
    }
}

/// A string as it was written. What its backslashes mean depends on where it stands.
#[derive(Debug, Clone, PartialEq)]
pub struct Quoted {
    /// The text between the quotes, untouched. This is what a regex is.
    pub raw: String,
    /// Where `raw` stands, without the quotes. For a constant, that is in its declaration.
    pub span: Span,
}

impl Quoted {
    /// The text as a value to compare with: a backslash is dropped and the next character kept.
    pub fn unescaped(&self) -> String {
        let mut characters = self.raw.chars();
        let mut text = String::with_capacity(self.raw.len());
        while let Some(c) = characters.next() {
            text.push(if c == '\\' { characters.next().unwrap_or(c) } else { c });
        }
        text
    }

    /// The text as SQL: `\"` becomes `"`, and the rest is untouched.
    pub fn sql(&self) -> String {
        // Each quote in `raw` is escaped, so the backslash before it is never half of a `\\`.
        self.raw.replace("\\\"", "\"")
    }

    /// The place in the ruleset of a byte span of [`Self::sql`].
    pub fn span_of_sql(&self, span: Span) -> Span {
        let in_source = |offset: usize| {
            let escapes = self.raw.match_indices("\\\"").enumerate();
            let dropped = escapes.take_while(|(earlier, (at, _))| at - earlier < offset).count();
            (self.span.start + offset + dropped).min(self.span.end)
        };
        in_source(span.start)..in_source(span.end)
    }
}

/// `with name = value`.
#[derive(Debug, Clone, PartialEq)]
pub struct Tag {
    /// The name, whose letter case counts.
    pub name: String,
    pub value: TagValue,
    /// From `with` to the end of the value.
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TagValue {
    Text(crate::Text),
    Number(Number),
    List(Vec<Quoted>),
    Boolean(bool),
}

impl TagValue {
    /// The string as written, if the value is one.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(crate::Text::String(text)) => Some(&text.raw),
            _ => None,
        }
    }
}

/// One pair of a `labels` list, unescaped.
#[derive(Debug, Clone, PartialEq)]
pub struct Label {
    /// Unique in its rule.
    pub key: String,
    /// May be empty.
    pub value: String,
    pub span: Span,
}
