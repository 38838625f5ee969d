//! A query over whole datasets, for `CustomSql` and for a person at a terminal.

mod mentions;
mod overflow;
mod selected;

use std::ops::ControlFlow;
use std::sync::{Arc, mpsc};
use std::thread;

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, Schema};
use chrono::{DateTime, Utc};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, DataFusionError, Result};
use datafusion::datasource::provider_as_source;
use datafusion::execution::context::SQLOptions;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::Analyzer;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SessionConfig;
use datafusion::sql::planner::SqlToRel;
use datafusion::sql::sqlparser::ast::{Query, Statement};
use futures::StreamExt;
use lakegate_model::{Column, catalog_names, find_column};
use lakegate_reader::{ReadError, Records, arrow_schema};

use self::mentions::{own_names, syntax_tree};
use crate::error::{SqlError, uncapitalized};
use crate::feed::{self, Feed, Request};
use crate::planner::{Catalog, OPTIONS};
use crate::stack::on_deep_stack;
use crate::tree::{NodeMut, rewrite};
use crate::{adapt, decimals};

pub use self::mentions::{TableMention, query_tables, table_names};
pub use self::selected::selected_columns;

/// Past this, sorts and groupings spill to disk, and a join fails.
const MEMORY_BYTES: usize = 512 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    /// Its messages are stored and sent on, so they may not quote a record.
    Rule,
    Person,
}

impl Asker {
    /// The names by which a query knows the columns, which are those of the catalog.
    /// A person also meets system columns, such as `$commit_time`, which keep their sign.
    pub fn column_names(self, records: &Records) -> Vec<String> {
        let columns = &records.schema().columns;
        let names = catalog_names(columns).into_iter().zip(columns);
        let is_kept = |name: &str| self == Self::Person && name.starts_with('$');
        names.map(|(name, column)| if is_kept(&column.name) { column.name.clone() } else { name }).collect()
    }
}

/// The columns of a table as a person's query knows them.
pub fn query_columns(records: &Records) -> Vec<Column> {
    let named = Asker::Person.column_names(records).into_iter().zip(&records.schema().columns);
    named.map(|(name, column)| Column::new(name, column.kind.clone())).collect()
}

/// Gives `receive` an empty batch with the columns of the result, and then the result, until it breaks off.
/// The query can read `tables` and nothing else.
pub fn run(
    asker: Asker,
    sql: &str,
    tables: &[(&str, &Records)],
    now: DateTime<Utc>,
    receive: impl FnMut(RecordBatch) -> ControlFlow<()> + Send,
) -> Result<Result<(), SqlError>, ReadError> {
    let (requests, received) = mpsc::channel();
    let records: Vec<_> = tables.iter().map(|(_, records)| *records).collect();
    thread::scope(|scope| {
        let server = scope.spawn(|| feed::serve(&records, received));
        let outcome = on_deep_stack(sql, move || {
            let mut query = syntax_tree(sql, now)?;
            let own = if asker == Asker::Person { own_names(&query) } else { Vec::new() };
            let spelling = Spelling::of(asker, tables, own);
            rewrite(&mut query, |node| {
                if let NodeMut::Ident(name) = node {
                    name.value = spelling.spell(&name.value);
                }
                Ok(())
            })?;
            let plan =
                plan(asker, query, tables, &requests).map_err(|error| SqlError::of_planning(sql, &error))?;
            execute(asker, sql, &plan, receive)
        });
        server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| outcome)
    })
}

/// Gives each name one spelling, however it was written.
struct Spelling {
    written: Vec<String>,
    in_sql: Vec<String>,
    /// Names that mean something else in this query, however like a column's they are.
    own: Vec<String>,
}

impl Spelling {
    fn of(asker: Asker, tables: &[(&str, &Records)], own: Vec<String>) -> Self {
        let columns = tables.iter().flat_map(|(_, records)| &records.schema().columns);
        Self {
            written: columns.map(|column| column.name.clone()).collect(),
            in_sql: tables.iter().flat_map(|(_, records)| asker.column_names(records)).collect(),
            own,
        }
    }

    fn spell(&self, name: &str) -> String {
        let column = find_column(self.written.iter().map(String::as_str), name);
        // An unquoted name may just as well be a function's, which must stay as it is.
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let may_differ = !is_plain && !self.own.contains(&name.to_lowercase());
        let is_exact = |column: &usize| may_differ || self.written[*column] == name;
        column.filter(is_exact).map_or_else(|| name.to_lowercase(), |column| self.in_sql[column].clone())
    }
}

fn plan(
    asker: Asker,
    query: Box<Query>,
    tables: &[(&str, &Records)],
    requests: &mpsc::Sender<Request>,
) -> Result<LogicalPlan> {
    let mut catalog = Catalog::default();
    for (table, (name, records)) in tables.iter().enumerate() {
        let fields = arrow_schema(records.schema()).fields().clone();
        let renamed = fields
            .iter()
            .zip(asker.column_names(records))
            .map(|(field, name)| (**field).clone().with_name(name));
        let schema = Arc::new(Schema::new(renamed.collect::<Fields>()));
        let feed = Feed { table, schema, requests: requests.clone(), needed: None };
        catalog.tables.push((name.to_lowercase(), provider_as_source(Arc::new(feed))));
    }
    let plan = SqlToRel::new(&catalog).sql_statement_to_plan(Statement::Query(query))?;
    SQLOptions::new()
        .with_allow_ddl(false)
        .with_allow_dml(false)
        .with_allow_statements(false)
        .verify_plan(&plan)?;
    let analyzed = |plan| Analyzer::new().execute_and_check(plan, &OPTIONS, |_, _| {});
    // `grouping(…)` finds its argument only as it was written, and checked operators may have wider types.
    let plan = analyzed(rewritten(plan, adapt::convert_operands)?)?;
    let plan = rewritten(analyzed(rewritten(plan, overflow::check_operators)?)?, adapt::soften_casts)?;
    Ok(plan.transform_up_with_subqueries(overflow::check_sums)?.data)
}

type Rewrite = fn(Expr, &DFSchema) -> Result<Transformed<Expr>>;

fn rewritten(plan: LogicalPlan, rewrite: Rewrite) -> Result<LogicalPlan> {
    let each = |node| with_expressions(decimals::convert_inputs(node)?, rewrite).map(Transformed::yes);
    Ok(plan.transform_up_with_subqueries(each)?.data)
}

/// Its columns keep their names.
fn with_expressions(node: LogicalPlan, rewrite: Rewrite) -> Result<LogicalPlan> {
    let (schema, names) = (merge_schema(&node.inputs()), NamePreserver::new(&node));
    let column = |expr| {
        let name = names.save(&expr);
        Ok(rewrite(expr, &schema)?.update_data(|expr| name.restore(expr)))
    };
    let node = node.map_expressions(|expr| match expr {
        Expr::GroupingSet(_) => expr.map_children(column),
        _ => column(expr),
    })?;
    node.data.recompute_schema()
}

fn session() -> Result<SessionState> {
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(MEMORY_BYTES, 1.0).build_arc()?;
    // The scans already use every core.
    let config = SessionConfig::from((**OPTIONS).clone()).with_target_partitions(1);
    Ok(SessionStateBuilder::new().with_config(config).with_runtime_env(runtime).build())
}

fn execute(
    asker: Asker,
    sql: &str,
    plan: &LogicalPlan,
    mut receive: impl FnMut(RecordBatch) -> ControlFlow<()>,
) -> Result<(), SqlError> {
    let unplanned = |error| SqlError::of_planning(sql, &error);
    let runtime =
        tokio::runtime::Builder::new_current_thread().build().map_err(|error| unplanned(error.into()))?;
    runtime.block_on(async {
        let session = session().map_err(unplanned)?;
        let plan = session.create_physical_plan(plan).await.map_err(unplanned)?;
        let mut next = Some(Ok(RecordBatch::new_empty(plan.schema())));
        let mut batches = execute_stream(plan, session.task_ctx()).map_err(unplanned)?;
        while let Some(batch) = next {
            if receive(batch.map_err(|error| broken_off(asker, sql, &error))?).is_break() {
                break;
            }
            next = batches.next().await;
        }
        Ok(())
    })
}

fn broken_off(asker: Asker, sql: &str, error: &DataFusionError) -> SqlError {
    let (message, help) = match error.find_root() {
        cause if asker == Asker::Person => return in_full(sql, cause),
        DataFusionError::ResourcesExhausted(_) => (
            "the query ran out of memory or disk",
            "join fewer rows or columns, or use `ReferentialIntegrity`",
        ),
        _ => (
            "the query failed on the data",
            "look for a subquery with several rows, or a value that a function rejects",
        ),
    };
    SqlError::new(0..sql.len(), message).with_help(help)
}

fn in_full(sql: &str, cause: &DataFusionError) -> SqlError {
    let fault = |message: String| SqlError::new(0..sql.len(), message);
    match cause {
        DataFusionError::ResourcesExhausted(_) => fault("the query ran out of memory or disk".into())
            .with_help("join fewer rows or columns, with the smaller table first"),
        _ => fault(format!("the query failed on the data: {}", uncapitalized(&cause.message()))),
    }
}
