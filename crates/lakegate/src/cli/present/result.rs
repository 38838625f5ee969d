use std::io;

use crate::{RunOutcome, Sample};
use comfy_table::Color;
use console::{StyledObject, style, truncate_str};
use lakegate_model::text::{counted, grouped, printable};
use lakegate_model::{Closed, Outcome, RuleResult, RunResult, State, Widened};

use super::{Table, json, line, note};
use crate::cli::context::Context;

const SAMPLE_WIDTH: usize = 160;
const OUTPUTS_SHOWN: usize = 4;

/// What was done with an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mood {
    /// Nothing: the rules are the point, so all are shown.
    Checked,
    /// The same for a run that is over.
    LookedUp,
    /// It went through the gate, perhaps as one of thousands, so a clean result takes one line.
    Gated,
    Previewed,
    Replayed {
        is_dry: bool,
    },
}

impl Mood {
    fn is_alone(self) -> bool {
        matches!(self, Self::Checked | Self::LookedUp)
    }

    fn is_dry(self) -> bool {
        matches!(self, Self::Previewed | Self::Replayed { is_dry: true })
    }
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
        if mood.is_alone() || !(is_clean || is_no_news || result.closed.is_some()) {
            details(context, gated, mood)?;
        }
    }
    result.notices.iter().for_each(|notice| note(&format!("{}: {notice}", context.short(&result.source))));
    Ok(())
}

/// What has become of the object. `FAILED` would not say: a run that has quarantined one record has loaded the rest.
fn verdict(result: &RunResult, mood: Mood, is_new: bool) -> StyledObject<&'static str> {
    let is_all_bad = result.rows.curated == 0 && result.rows.quarantined > 0;
    let (word, if_dry) = match (result.closed, result.state) {
        _ if result.hold.is_some() => ("HELD", "WOULD HOLD"),
        (Some(Closed::Retracted), _) => return style("RETRACTED"),
        (Some(Closed::Dismissed), _) => return style("DISMISSED"),
        (_, State::Failed) if mood == Mood::Checked => ("FAILED", ""),
        (_, State::Succeeded) if mood == Mood::Checked => ("SUCCEEDED", ""),
        _ if is_all_bad => ("QUARANTINED", "WOULD QUARANTINE"),
        _ => ("LOADED", "WOULD LOAD"),
    };
    let word = style(if mood.is_dry() && is_new { if_dry } else { word });
    match result.state {
        _ if result.hold.is_some() => word.red(),
        State::Failed => word.yellow(),
        State::Succeeded => word.green(),
    }
}

fn headline(context: &Context, RunOutcome { result, is_new, .. }: &RunOutcome, mood: Mood) -> String {
    let state = verdict(result, mood, *is_new);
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
    let failed =
        result.rules.iter().filter(|rule| rule.outcome != Outcome::Pass && !rule.only_warns()).count();
    let failed = match counted(failed as u64, "rule") {
        rules if failed > 0 && result.loaded && mood != Mood::Checked => format!("; {rules} failed"),
        _ => String::new(),
    };
    format!(
        "{}  {}  {}{failed}{earlier}",
        state.bold(),
        printable(&context.short(&result.source)),
        result.rows
    )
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
    if !mood.is_dry() {
        outputs(context, result)?;
    }
    if mood.is_alone() { Ok(()) } else { line("") }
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
