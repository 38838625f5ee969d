use std::io;

use crate::{RunOutcome, Sample};
use comfy_table::Color;
use console::{style, truncate_str};
use lakegate_model::text::{counted, grouped, printable};
use lakegate_model::{Closed, Outcome, RuleResult, RunResult, State, Widened};

use super::{Table, json, line, note};
use crate::cli::context::Context;

const SAMPLE_WIDTH: usize = 160;
const OUTPUTS_SHOWN: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mood {
    /// Nothing: the rules are the point, so all are shown.
    Checked,
    /// It went through the gate, perhaps as one of thousands, so a clean result takes one line.
    Gated,
    Previewed,
    Replayed {
        is_dry: bool,
    },
}

/// A result that has no samples, with all its rules.
pub(crate) fn result(context: &Context, result: &RunResult) -> io::Result<()> {
    gated(context, &RunOutcome::new(result.clone()), Mood::Checked)
}

pub(crate) fn gated(context: &Context, gated: &RunOutcome, mood: Mood) -> io::Result<()> {
    let result = &gated.result;
    if context.json {
        json(result)?;
    } else {
        line(&headline(context, gated, mood))?;
        let is_clean =
            result.state == State::Succeeded && result.rules.iter().all(|rule| rule.failed_rows == 0);
        let is_no_news = matches!(mood, Mood::Replayed { .. }) && !gated.is_new && result.hold.is_none();
        if let Some(earlier) = result.withdrawn.as_ref().filter(|_| gated.is_new) {
            let records = counted(earlier.curated + earlier.quarantined, "record");
            line(&format!(" in place of {records} from run {}", earlier.runs.join(", ")))?;
            super::duplicates(context, earlier)?;
        }
        for Widened { column, from, to } in &result.widened {
            line(&printable(&format!(" widens `{column}` from `{from}` to `{to}`")))?;
        }
        if mood == Mood::Checked || !(is_clean || is_no_news || result.closed.is_some()) {
            details(context, gated, mood)?;
        }
    }
    result.notices.iter().for_each(|notice| note(&format!("{}: {notice}", context.short(&result.source))));
    Ok(())
}

fn headline(context: &Context, RunOutcome { result, is_new, .. }: &RunOutcome, mood: Mood) -> String {
    let state = match result.state {
        _ if result.hold.is_some() => style("HELD").red(),
        _ if result.closed == Some(Closed::Retracted) => style("RETRACTED"),
        _ if result.closed == Some(Closed::Dismissed) => style("DISMISSED"),
        State::Failed => style("FAILED").yellow(),
        State::Succeeded => style("SUCCEEDED").green(),
    };
    if let Some(audit) = &result.audit {
        let (table, records) =
            (printable(&context.short(&result.source)), counted(result.rows.read, "record"));
        return format!("{}  {audit}  {table}  {records}", state.bold());
    }
    let earlier = match mood {
        _ if *is_new => "",
        Mood::Replayed { .. } => " (no change)",
        _ => " (gated before)",
    };
    format!("{}  {}  {}{earlier}", state.bold(), printable(&context.short(&result.source)), result.rows)
}

fn details(
    context: &Context,
    RunOutcome { result, samples: failing, .. }: &RunOutcome,
    mood: Mood,
) -> io::Result<()> {
    if let Some(hold) = &result.hold {
        line(&format!(" {}", printable(&hold.reason)))?;
        if let Some(dataset) =
            result.dataset.as_ref().filter(|_| mood == Mood::Gated && result.was_evaluated())
        {
            line(&format!(" After a change to the config, try it again with `lakegate replay {dataset}`"))?;
        }
    }
    rules(&result.rules).print()?;
    let mut analyzers = Table::new(["analyzer", "value"]).with_numbers_in(1);
    result.analyzers.iter().for_each(|(name, value)| analyzers.push([name.clone(), value.to_string()]));
    analyzers.print()?;
    samples(context, "Failing", failing, result.rows.quarantined + result.rows.dropped)?;
    if !matches!(mood, Mood::Previewed | Mood::Replayed { is_dry: true }) {
        outputs(context, result)?;
    }
    if mood == Mood::Checked { Ok(()) } else { line("") }
}

fn rules(rules: &[RuleResult]) -> Table {
    let mut table = Table::new(["", "failing", "rule"]).with_numbers_in(1);
    for rule in rules {
        let (mark, colour) = match rule.outcome {
            Outcome::Pass => ("PASS", Color::Green),
            Outcome::Fail if rule.only_warns() => ("WARN", Color::Yellow),
            Outcome::Fail => ("FAIL", Color::Red),
            Outcome::Error => ("ERROR", Color::Magenta),
        };
        let failing = (rule.failed_rows > 0).then(|| grouped(rule.failed_rows));
        let text = rule.rule.split_whitespace().collect::<Vec<_>>().join(" ");
        let text = rule.action.map_or(text.clone(), |action| format!("{} ({action}): {text}", rule.name));
        // An expectation's failure is told by its count.
        let message = rule.message.iter().filter(|_| rule.action.is_none() || rule.outcome == Outcome::Error);
        let lines = [text].into_iter().chain(message.map(|message| format!("  {message}")));
        table.push_marked(mark, colour, [failing.into_iter().collect(), lines.collect()]);
    }
    table
}

pub(crate) fn samples(context: &Context, adjective: &str, samples: &[Sample], total: u64) -> io::Result<()> {
    if samples.is_empty() {
        return Ok(());
    }
    let more = if total > samples.len() as u64 {
        format!(" (the first {} of {})", samples.len(), grouped(total))
    } else {
        String::new()
    };
    line(&format!("\n {}", style(format!("{adjective} records{more}")).bold()))?;
    for sample in samples {
        let place = format!("{}:{}", context.short(&sample.source), sample.line);
        line(&format!(" {}  {}", style(printable(&place)).cyan(), printable(&sample.failed.join("; "))))?;
        line(&format!("   {}", style(truncate_str(&printable(&sample.text), SAMPLE_WIDTH, "…")).dim()))?;
    }
    Ok(())
}

fn outputs(context: &Context, result: &RunResult) -> io::Result<()> {
    let mut outputs: Vec<_> = result.outputs.iter().map(|output| printable(&context.short(output))).collect();
    if outputs.len() > OUTPUTS_SHOWN {
        // The last one is kept, since that is where quarantine is.
        let hidden = OUTPUTS_SHOWN - 2..outputs.len() - 1;
        outputs.splice(hidden.clone(), [format!("… and {} more", grouped(hidden.len() as u64))]);
    }
    if outputs.is_empty() {
        Ok(())
    } else {
        line(&format!("\n {}\n {}", style("Wrote").bold(), outputs.join("\n ")))
    }
}
