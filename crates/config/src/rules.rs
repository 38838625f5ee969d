//! The rule files that a config names.

use std::collections::HashMap;

use lakegate_dqdl::{Bounds, RuleType, Ruleset};
use lakegate_model::Location;

use crate::read;
use crate::toml::{Entry, Fault, Findings, Section, source_text};

/// What precedes the name of a ruleset that is stored in Glue.
pub const GLUE_SCHEME: &str = "glue://";

/// The name in `glue://NAME`.
pub(crate) fn glue_name(text: &str) -> Result<String, Fault> {
    let name = text.strip_prefix(GLUE_SCHEME).filter(|name| !name.trim().is_empty());
    name.map(str::to_owned)
        .ok_or_else(|| Fault::new(format!("`{text}` names no ruleset"), "write `glue://NAME`"))
}

pub(crate) fn detects_anomalies(ruleset: &Ruleset) -> bool {
    let mut checks = ruleset.rules.iter().flat_map(|rule| rule.checks());
    checks.any(|check| check.rule_type == RuleType::DetectAnomalies)
}

pub(crate) type ReadRules<'a> = dyn Fn(&Location) -> Result<Vec<u8>, String> + 'a;

/// Fetches each file once and reports its mistakes once, however many datasets share it.
pub(crate) struct RuleFiles<'a> {
    findings: &'a Findings,
    read: &'a ReadRules<'a>,
    bounds: Bounds,
    parsed: HashMap<Location, Option<Ruleset>>,
}

impl<'a> RuleFiles<'a> {
    pub(crate) fn new(findings: &'a Findings, read: &'a ReadRules<'a>, top: &Section<'_>) -> Self {
        let bound = |key, most| {
            top.read(key, |entry| entry.checked(read::number(key, &entry.integer()?.to_string(), 1..=most)))
        };
        let usual = Bounds::default();
        let bounds = Bounds {
            bytes: bound("max_rules_bytes", 1 << 30).unwrap_or(usual.bytes),
            depth: bound("max_rules_depth", 128).unwrap_or(usual.depth),
        };
        Self { findings, read, bounds, parsed: HashMap::new() }
    }

    /// The ruleset at `location`, which `entry` names.
    pub(crate) fn load(&mut self, entry: &Entry<'_>, location: &Location) -> Option<Ruleset> {
        if let Some(known) = self.parsed.get(location) {
            return known.clone();
        }
        let text = entry.checked(self.fetch(location))?;
        let ruleset = lakegate_dqdl::parse_within(&source_text(location.to_string(), &text), self.bounds)
            .inspect(|ruleset| self.findings.extend(ruleset.warnings.clone()))
            .map_err(|errors| self.findings.extend(errors.0))
            .ok();
        self.parsed.insert(location.clone(), ruleset.clone());
        ruleset
    }

    fn fetch(&self, location: &Location) -> Result<String, Fault> {
        let content = (self.read)(location).map_err(|reason| {
            let help = "name a file of DQDL rules; a relative path starts from the folder of the config";
            Fault::new(format!("cannot read `{location}`: {reason}"), help)
        })?;
        String::from_utf8(content)
            .map_err(|_| Fault::new(format!("`{location}` is not UTF-8 text"), "save it with that encoding"))
    }
}
