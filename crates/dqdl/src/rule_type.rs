use std::ops::RangeInclusive;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConditionKind {
    Number,
    Textual,
    Moment,
    Duration,
    Size,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Signature {
    pub arguments: RangeInclusive<usize>,
    /// The kinds of condition that it accepts; empty if it takes none.
    pub conditions: &'static [ConditionKind],
    pub example: &'static str,
    pub takes_where: bool,
    pub takes_threshold: bool,
    pub is_rule: bool,
    pub is_analyzer: bool,
}

const WHERE: u8 = 1;
const THRESHOLD: u8 = 1 << 1;
const RULE: u8 = 1 << 2;
const ANALYZER: u8 = 1 << 3;
const BOTH: u8 = RULE | ANALYZER;
const MANY: usize = usize::MAX;

macro_rules! rule_types {
    ($($name:ident: $arguments:expr, [$($kind:ident),*], $flags:expr, $example:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum RuleType {
            $(#[doc = concat!("`", $example, "`")] $name,)*
        }

        impl RuleType {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }

            pub fn signature(self) -> Signature {
                match self {
                    $(Self::$name => Signature {
                        arguments: $arguments,
                        conditions: &[$(ConditionKind::$kind),*],
                        example: $example,
                        takes_where: $flags & WHERE != 0,
                        takes_threshold: $flags & THRESHOLD != 0,
                        is_rule: $flags & RULE != 0,
                        is_analyzer: $flags & ANALYZER != 0,
                    },)*
                }
            }
        }
    };
}

rule_types! {
    RowCount: 0..=0, [Number], BOTH | WHERE, "RowCount > 0";
    ColumnCount: 0..=0, [Number], BOTH, "ColumnCount = 12";
    ColumnExists: 1..=1, [], RULE, r#"ColumnExists "id""#;
    ColumnNamesMatchPattern: 1..=1, [], RULE, r#"ColumnNamesMatchPattern "^[a-z_]+$""#;
    Completeness: 1..=1, [Number], BOTH | WHERE, r#"Completeness "email" > 0.9"#;
    IsComplete: 1..=1, [], RULE | WHERE, r#"IsComplete "id""#;
    Uniqueness: 1..=MANY, [Number], BOTH | WHERE, r#"Uniqueness "email" > 0.9"#;
    IsUnique: 1..=MANY, [], RULE | WHERE, r#"IsUnique "id""#;
    IsPrimaryKey: 1..=MANY, [], RULE | WHERE, r#"IsPrimaryKey "id""#;
    UniqueValueRatio: 1..=1, [Number], BOTH | WHERE, r#"UniqueValueRatio "email" > 0.5"#;
    DistinctValuesCount: 1..=1, [Number], BOTH | WHERE, r#"DistinctValuesCount "state" <= 50"#;
    Entropy: 1..=1, [Number], BOTH | WHERE, r#"Entropy "rating" > 1"#;
    Mean: 1..=1, [Number], BOTH | WHERE, r#"Mean "price" between 10 and 20"#;
    Sum: 1..=1, [Number], BOTH | WHERE, r#"Sum "total" > 0"#;
    StandardDeviation: 1..=1, [Number], BOTH | WHERE, r#"StandardDeviation "price" < 5"#;
    Variance: 1..=1, [Number], BOTH | WHERE, r#"Variance "price" < 25"#;
    ColumnCorrelation: 2..=2, [Number], BOTH | WHERE, r#"ColumnCorrelation "height" "weight" > 0.8"#;
    ColumnLength: 1..=1, [Number], BOTH | WHERE | THRESHOLD, r#"ColumnLength "zip" = 5"#;
    ColumnValues: 1..=1, [Textual, Number, Moment], BOTH | WHERE | THRESHOLD, r#"ColumnValues "qty" > 0"#;
    ColumnDataType: 1..=1, [Textual], BOTH | WHERE | THRESHOLD, r#"ColumnDataType "day" = "DATE""#;
    DataFreshness: 1..=1, [Duration], BOTH | WHERE, r#"DataFreshness "updated" <= 24 hours"#;
    CustomSql: 1..=1, [Number], BOTH | THRESHOLD, r#"CustomSql "select count(*) from primary" > 0"#;
    ReferentialIntegrity: 2..=2, [Number], BOTH | WHERE, r#"ReferentialIntegrity "zip" "reference.zip" = 1"#;
    DatasetMatch: 2..=3, [Number], BOTH, r#"DatasetMatch "reference" "id" >= 0.9"#;
    SchemaMatch: 1..=1, [Number], BOTH, r#"SchemaMatch "reference" = 1"#;
    RowCountMatch: 1..=1, [Number], BOTH, r#"RowCountMatch "reference" >= 0.9"#;
    AggregateMatch: 2..=2, [Number], BOTH, r#"AggregateMatch "sum(total)" "sum(reference.total)" = 1"#;
    DetectAnomalies: 1..=MANY, [], RULE, r#"DetectAnomalies "RowCount""#;
    AllStatistics: 1..=1, [], ANALYZER, r#"AllStatistics "price""#;
    Distribution: 1..=1, [], ANALYZER, r#"Distribution "price" with bins = 10, rebin = false"#;
    FileFreshness: 0..=1, [Moment], BOTH | THRESHOLD, "FileFreshness > (now() - 24 hours)";
    FileSize: 0..=1, [Size], BOTH | THRESHOLD, "FileSize > 2 MB";
    FileUniqueness: 0..=1, [Number], BOTH, "FileUniqueness = 1";
    FileMatch: 0..=2, [Textual], BOTH, r#"FileMatch "s3://bucket/a.csv" "s3://bucket/b.csv""#;
}

impl RuleType {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        // Glue's documentation uses both spellings.
        let name = if name == "CustomSQL" { "CustomSql" } else { name };
        Self::ALL.iter().copied().find(|rule_type| rule_type.name() == name)
    }

    /// The tags, besides `threshold`, that mean something to it.
    pub fn tags(self) -> &'static [&'static str] {
        match self {
            Self::ColumnDataType => &["format"],
            Self::Distribution => &["bins", "rebin"],
            Self::FileFreshness => &["recentFiles", "uriRegex", "filterOrder", "failFast", "timeZone"],
            Self::FileSize => &["recentFiles", "uriRegex", "filterOrder", "failFast"],
            Self::FileUniqueness => &["recentFiles", "uriRegex", "filterOrder", "matchFileName"],
            Self::FileMatch => &["recentFiles", "uriRegex", "filterOrder", "matchFileName", "hashAlgorithm"],
            _ => &[],
        }
    }
}
