use std::num::NonZero;

use crate::{Checked, Rechecked, Verdict};
use anyhow::{Context as _, Result, bail};
use clap::Args;
use lakegate_model::State;
use lakegate_model::text::{counted, grouped};
use serde_json::json;

use crate::cli::Status;
use crate::cli::context::Context;
use crate::cli::data::Data;
use crate::cli::flags::{DataFlags, SampleFlags};
use crate::cli::page::{self, ReportFlags};
use crate::cli::present::{self, Mood};

/// Evaluate data against rules, and store nothing
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate check orders.csv --rules orders.dqdl
  lakegate check orders.jsonl --expect \"customer.address.country = 'USA'\" --expect 'total > 0'
  lakegate check - --rules 'Rules = [ IsUnique \"id\" ]' < orders.arrow
  lakegate check exports/ --rules orders.dqdl --reference customers=customers.parquet
  lakegate check orders.csv --rules orders.dqdl --rows-out rows.jsonl
  lakegate check new.csv --dataset orders      what `run` would do with this file
  lakegate check orders.csv --rules orders.dqdl --report orders.html
  lakegate check orders.csv --rules orders.dqdl --junit quality.xml
  lakegate check big.csv --rules orders.dqdl --sample random:1%      can only find faults
  lakegate check --recent 10      what this config would change for the last 10 objects of each dataset

The exit status is 1 if the state is FAILED, or with --recent if a verdict changes.")]
pub(crate) struct Check {
    /// A file, a folder, an s3:// URI, or - for stdin. With --recent, datasets [default: all]
    #[arg(required_unless_present = "recent")]
    data: Vec<String>,
    /// Judge the last N gated objects of each dataset again, and show the verdicts that change
    #[arg(
        long,
        value_name = "N",
        conflicts_with_all = [
            "rules", "expect", "reference", "rows_out", "junit", "dataset", "sensitive",
            "ReadFlags", "SampleFlags", "ReportFlags",
        ]
    )]
    recent: Option<NonZero<usize>>,
    /// A DQDL ruleset: a file, glue://NAME, or the text itself
    #[arg(long, value_name = "FILE")]
    rules: Option<String>,
    /// A SQL predicate that every record must meet; may be repeated
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    expect: Vec<String>,
    /// Other data that rules may name; may be repeated
    #[arg(long, value_name = "ALIAS=DATA")]
    reference: Vec<String>,
    /// Write every record, in order, with Glue's four DataQuality* columns (.jsonl or .parquet)
    #[arg(long, value_name = "FILE")]
    rows_out: Option<String>,
    /// Also write JUnit XML for a CI server: a test case for each rule, and no record values (.xml)
    #[arg(long, value_name = "FILE", value_parser = page::xml_name)]
    junit: Option<String>,
    #[command(flatten)]
    flags: DataFlags,
    #[command(flatten)]
    sampling: SampleFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Check {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        match (self.recent, &self.data[..]) {
            (Some(count), datasets) => recent(context, datasets, count.get()),
            (None, [data]) => self.check(context, &Data::open(data)?),
            (None, _) => bail!("`check` takes one file or folder; name the folder that holds them all"),
        }
    }

    fn check(&self, context: &Context, data: &Data) -> Result<Status> {
        let aliased = |reference: &String| {
            let (alias, data) = reference.split_once('=').with_context(|| {
                format!("`--reference {reference}` lacks an alias; write `ALIAS={reference}`")
            })?;
            Ok((alias.to_owned(), data.to_owned()))
        };
        let check = crate::Check {
            rules: self.rules.clone(),
            expect: (1..).map(|number| format!("expect_{number}")).zip(self.expect.iter().cloned()).collect(),
            references: self.reference.iter().map(aliased).collect::<Result<_>>()?,
            rows_out: self.rows_out.clone(),
            keep: None,
        };
        let Checked { mut gated, malformed, .. } =
            crate::check(context, &data.path, &self.flags.sampled(&self.sampling), &check)?;
        data.name_in(context, &mut gated);
        let data = data.name();
        present::gated(context, &gated, Mood::Checked)?;
        if let Some(file) = &self.junit {
            let xml = lakegate_report::junit(data, &gated.result, malformed)?;
            page::write(context, "--junit", file, data, xml)?;
        }
        self.report.write(context, data, |options| lakegate_report::check_page(data, &gated, options))?;
        Ok(Status::failed_if(gated.result.state == State::Failed))
    }
}

fn recent(context: &Context, datasets: &[String], count: usize) -> Result<Status> {
    let (mut tried, mut changed) = (0, 0);
    context.lake()?.check_recent(datasets, count, &mut |Rechecked { before, gated, has_changed }| {
        (tried, changed) = (tried + 1, changed + u64::from(*has_changed));
        let result = &gated.result;
        if context.json {
            present::json(&json!({
                "dataset": result.dataset,
                "source": result.source,
                "changed": has_changed,
                "before": before,
                "after": Verdict::of(result),
                "result": result,
            }))?;
        } else if *has_changed {
            present::gated(context, gated, Mood::Previewed)?;
            present::line(&format!("\n Before: {before}\n"))?;
        }
        Ok(())
    })?;
    if !context.json {
        present::line(&format!("{} of {} would change", grouped(changed), counted(tried, "verdict")))?;
    }
    Ok(Status::failed_if(changed > 0))
}
