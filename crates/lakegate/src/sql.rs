use std::io::{self, ErrorKind};
use std::ops::ControlFlow;

use arrow::array::RecordBatch;
use lakegate_model::text::listed;
use lakegate_model::{Diagnostics, Location, SourceText};
use lakegate_query::Query;
use lakegate_query::statements::{self, Edit, Statement};

use crate::error::reject;
use crate::{Lake, Options, Result, schedule};

/// What statements give, in order.
#[derive(Debug)]
pub enum SqlOutput<'a> {
    /// The config was changed as described.
    Changed(&'a str),
    /// Rows of a query. A batch may be empty.
    Rows(RecordBatch),
    /// The query has no more rows.
    End,
}

type SqlSink<'a> = &'a mut (dyn FnMut(SqlOutput<'_>) -> io::Result<()> + Send);

/// Runs the queries and the config edits in `script`, which messages call `name`. If `output` fails with
/// [`ErrorKind::BrokenPipe`], that query ends and the next statement follows.
pub fn sql(options: &Options, name: &str, script: &str, output: SqlSink) -> Result<()> {
    let script = parse(name, script)?;
    if script.is_empty() {
        reject!("there is no statement; begin with `lakegate sql 'SHOW TABLES'`");
    }
    // Edits that follow one another are stored together or not at all.
    let mut edits = Vec::new();
    for statement in &script {
        options.check_cancelled()?;
        match statement {
            Statement::Edit(edit) => edits.push(edit),
            Statement::Query(query) => {
                apply(options, &std::mem::take(&mut edits), output)?;
                run_query(&Lake::open(options)?, query, output)?;
            }
        }
    }
    apply(options, &edits, output)
}

/// Runs a script that is one query, for a caller that writes its rows to `target`. That must not lie in a table.
pub fn export(options: &Options, name: &str, script: &str, target: &Location, output: SqlSink) -> Result<()> {
    let script = parse(name, script)?;
    let [Statement::Query(query)] = &script[..] else {
        reject!("a file takes the rows of one query; run other statements by themselves");
    };
    let lake = Lake::open(options)?;
    let tables = lake.config.datasets.iter().flat_map(|dataset| {
        let upsert = dataset.upsert.as_ref().and_then(|upsert| upsert.location());
        [&dataset.curated, &dataset.quarantine].into_iter().chain(upsert)
    });
    if let Some(folder) = tables.chain([&lake.config.lake.join("_lakegate")]).find(|it| it.contains(target)) {
        reject!("only the gate writes to `{}`; put the file elsewhere", options.short(folder));
    }
    run_query(&lake, query, output)
}

fn parse(name: &str, script: &str) -> Result<Vec<Statement>> {
    let source = SourceText::new(name, script.trim_start_matches('\u{feff}'));
    Ok(statements::parse(&source).map_err(Diagnostics::from)?)
}

fn apply(options: &Options, edits: &[&Edit], output: SqlSink) -> Result<()> {
    if edits.is_empty() {
        return Ok(());
    }
    // A snapshot that is due shows the expectations as they were. An invalid config may be about to be fixed.
    if let Ok(lake) = Lake::open_quietly(options) {
        schedule::try_maintenance(&lake);
    }
    let applied = statements::apply(&options.environment(), &options.config, edits)?;
    applied.changes.iter().try_for_each(|change| output(SqlOutput::Changed(change)))?;
    applied.notes.iter().for_each(|note| options.note(note));
    Ok(())
}

fn run_query(lake: &Lake, query: &Query, output: SqlSink) -> Result<()> {
    // Which columns are masked may depend on any dataset's SQL.
    lake.config.require_valid()?;
    schedule::try_maintenance(lake);
    // Without a word, a search for a masked value would seem to say that there is none.
    let masked = query.masked_columns(lake.context());
    if !masked.is_empty() {
        lake.options.note(&format!(
            "the query sees tokens in place of {}; `--reveal` gives it the values",
            listed(masked)
        ));
    }
    let mut taken = Ok(());
    query.run(lake.context(), |batch| {
        taken = output(SqlOutput::Rows(batch));
        if taken.is_ok() && !lake.options.cancel.is_cancelled() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    lake.options.check_cancelled()?;
    match taken.and(output(SqlOutput::End)) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
