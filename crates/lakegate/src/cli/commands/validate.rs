use crate::Validation;
use anyhow::Result;
use clap::Args;
use lakegate_config::JSON_SCHEMA;
use lakegate_model::Diagnostic;
use lakegate_model::text::printable;
use serde_json::{Value, json};

use crate::cli::context::Context;

use crate::cli::{Status, present};

/// Check the config and its rules, or one ruleset
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate validate
  lakegate validate --online      also against the stored schemas of a lake on S3
  lakegate validate --strict      in CI: warnings fail too
  lakegate validate --rules orders.dqdl
  lakegate validate --schema > lakegate.schema.json")]
pub(crate) struct Validate {
    /// Check only this DQDL file, glue://NAME or text; no config is needed
    #[arg(long, value_name = "FILE")]
    rules: Option<String>,
    /// Ask AWS for the stored schemas of a lake on S3; those in a folder are always read
    #[arg(long, conflicts_with_all = ["rules", "schema"])]
    online: bool,
    /// Fail on warnings too
    #[arg(long, conflicts_with = "schema")]
    strict: bool,
    /// Print the JSON Schema of the config, for editors, and check nothing
    #[arg(long, conflicts_with = "rules")]
    schema: bool,
}

impl Validate {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        if self.schema {
            if context.json {
                present::foreign_json(&serde_json::from_str::<Value>(JSON_SCHEMA)?)?;
            } else {
                present::line(JSON_SCHEMA.trim_end())?;
            }
            return Ok(Status::Fine);
        }
        let validation = match &self.rules {
            Some(file) => crate::validate_rules(context, file)?,
            None => crate::validate(context, self.online)?,
        };
        let Validation { summary, findings } = if self.strict { validation.strict() } else { validation };
        if context.json {
            present::failure::keep_findings(&findings);
            let diagnostics: Vec<_> = findings.iter().map(as_json).collect();
            present::json(&json!({"valid": summary.is_some(), "diagnostics": diagnostics}))?;
        } else {
            present::diagnostics(&findings);
            summary.iter().try_for_each(|summary| present::line(&printable(summary)))?;
        }
        Ok(if summary.is_some() { Status::Fine } else { Status::Error })
    }
}

fn as_json(finding: &Diagnostic) -> Value {
    let (line, column) = finding.line_and_column();
    json!({
        "severity": finding.severity,
        "file": finding.source.name,
        "line": line,
        "column": column,
        "message": finding.message,
        "help": finding.help,
    })
}
