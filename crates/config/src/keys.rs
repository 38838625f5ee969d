//! The keys of each table, and those whose feature this version does not have.

use lakegate_model::text::nearest;

use crate::toml::Fault;

/// A kind of table.
#[derive(PartialEq)]
pub(crate) struct Scope {
    /// Empty at the top of the file.
    pub(crate) header: &'static str,
    keys: &'static [&'static str],
}

pub(crate) static TOP: Scope = Scope {
    header: "",
    keys: &[
        "lake",
        "datasets",
        "crawlers",
        "audits",
        "connections",
        "tables",
        "lineage",
        "consumers",
        "max_rules_bytes",
        "max_rules_depth",
    ],
};

#[rustfmt::skip]
pub(crate) static DATASET: Scope = Scope {
    header: "[datasets.NAME]",
    keys: &[
        "source", "curated", "quarantine", "include", "exclude", "rules", "on_row_failure",
        "on_ruleset_failure", "on_overwrite", "on_new_column", "alert_above", "hold_above", "owner", "table",
        "partition_by", "source_layout", "nulls", "read", "columns", "references", "expect", "connection",
        "clean", "dedupe_by", "upsert",
    ],
};

#[rustfmt::skip]
pub(crate) static READ: Scope = Scope {
    header: "[datasets.NAME.read]",
    keys: &[
        "format", "delimiter", "quote", "header", "skip_rows", "encoding", "decimal", "date_format",
        "records_path", "sheet", "max_record_bytes", "max_depth", "max_columns", "max_partitions",
    ],
};

pub(crate) static EXPECTATION: Scope =
    Scope { header: "[[datasets.NAME.expect]]", keys: &["name", "sql", "on_violation"] };

pub(crate) static CRAWLER: Scope = Scope {
    header: "[crawlers.NAME]",
    keys: &["layout", "keep", "since", "timezone", "path", "always_exclude"],
};

#[rustfmt::skip]
pub(crate) static AUDIT: Scope = Scope {
    header: "[audits.NAME]",
    keys: &[
        "dataset", "table", "rules", "references", "owner", "every", "at", "timezone", "engine", "workgroup",
        "query_results",
    ],
};

#[rustfmt::skip]
pub(crate) static UPSERT: Scope = Scope {
    header: "[datasets.NAME.upsert]",
    keys: &[
        "table", "key", "latest_by", "catalog", "location", "every", "at", "timezone", "engine", "workgroup",
        "query_results",
    ],
};

pub(crate) static CONNECTION: Scope =
    Scope { header: "[connections.NAME]", keys: &["aws_role", "external_id"] };

pub(crate) static TARGET: Scope =
    Scope { header: "[tables.\"DATABASE.TABLE\"]", keys: &["partition_by", "columns"] };

pub(crate) static LINEAGE: Scope =
    Scope { header: "[lineage]", keys: &["catalogs", "emit", "namespace", "producer"] };

pub(crate) static CONSUMER: Scope =
    Scope { header: "[consumers.NAME]", keys: &["inputs", "columns", "owner", "url"] };

static SCOPES: [&Scope; 11] = [
    &TOP,
    &DATASET,
    &READ,
    &EXPECTATION,
    &CRAWLER,
    &CONNECTION,
    &TARGET,
    &AUDIT,
    &UPSERT,
    &LINEAGE,
    &CONSUMER,
];

/// What is refused rather than ignored: the table, the key, how its value begins (if only some values are
/// refused), and what to do instead.
#[rustfmt::skip]
static UNSUPPORTED: &[(&Scope, &str, Option<&str>, &str)] = &[
    (&DATASET, "on_overwrite", Some("replace"), "use `hold` or `append`"),
    (&DATASET, "provenance", None, "remove it; each curated file is named after the run that wrote it"),
    (&DATASET, "sensitive", None, "remove it, and limit who may read the quarantine"),
];

impl Scope {
    pub(crate) fn has(&self, key: &str) -> bool {
        self.keys.contains(&key)
    }

    /// Where the keys of this table go.
    pub(crate) fn place(&self) -> String {
        match self.header {
            "" => "at the top of the file, above every `[header]`".to_owned(),
            header => format!("right below `{header}`"),
        }
    }

    /// Why `key`, whose value is `text` if that is a string, cannot be used in this version.
    pub(crate) fn unsupported(&self, key: &str, text: Option<&str>) -> Option<Fault> {
        UNSUPPORTED.iter().filter(|row| row.0 == self && row.1 == key).find_map(|(.., beginning, help)| {
            let subject = match beginning {
                Some(beginning) => {
                    format!("{key} = \"{}\"", text.filter(|text| text.starts_with(beginning))?)
                }
                None => key.to_owned(),
            };
            Some(Fault::new(format!("`{subject}` is not supported in this version of lakegate"), help))
        })
    }

    /// What to say of a `key` that this table does not have.
    pub(crate) fn unknown(&self, key: &str) -> Fault {
        // At the top, `dataset` is a slip for `datasets` rather than an audit's key.
        let is_slip = *self == TOP && key == "dataset";
        if let Some(home) = SCOPES.iter().find(|scope| scope.has(key) && !is_slip) {
            return Fault::new(
                format!("`{key}` is in the wrong table"),
                format!("it belongs {}", home.place()),
            );
        }
        let help = match nearest(key, self.keys.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the keys here are `{}`", self.keys.join("`, `")),
        };
        Fault::new(format!("unknown key `{key}`"), help)
    }
}

#[cfg(test)]
mod tests {
    use lakegate_model::Location;

    use super::*;
    use crate::Config;

    #[test]
    fn every_key_is_read_and_documented() {
        let page = include_str!("../../../docs/configuration.md");
        for scope in SCOPES {
            for key in scope.keys {
                let text = format!("{}\n{key} = 1979-05-27", scope.header);
                let location = Location::Local("/lakegate.toml".into());
                let errors = Config::parse(&location, text, &|_| Ok(Vec::new())).unwrap_err();
                assert!(errors.to_string().contains(&format!("`{key}` must be")), "{key}: {errors}");
                assert!(page.contains(&format!("| `{key}` |")), "{key}");
            }
        }
    }
}
