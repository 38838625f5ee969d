//! `INSERT`, also into a directory, and Hive's `FROM … INSERT … INSERT …`.

use sqlparser::ast::Query;
use sqlparser::tokenizer::Token;

use super::cursor::Cursor;
use super::{Parsed, Place, Statement};

/// What may follow the select list in a branch of a multi-insert.
const CLAUSES: &str = "lateral where group having window qualify order cluster distribute sort limit";

pub(crate) struct Insert {
    pub(crate) into: Place,
    pub(crate) columns: Vec<String>,
    /// Those that `PARTITION (…)` gives a value, which the query therefore lacks.
    pub(crate) fixed_partitions: Vec<String>,
    /// Those whose values come last in the query.
    pub(crate) dynamic_partitions: Vec<String>,
    pub(crate) by_name: bool,
    pub(crate) query: Box<Query>,
}

impl Insert {
    pub(super) fn into_path(path: String, query: Box<Query>) -> Self {
        let (columns, fixed_partitions, dynamic_partitions) = Default::default();
        Self { into: Place::Path(path), columns, fixed_partitions, dynamic_partitions, by_name: true, query }
    }
}

pub(super) fn parse(cursor: &mut Cursor) -> Parsed<Vec<Statement>> {
    let with = cursor.take_until("from insert");
    let from = cursor.take_until("insert");
    let mut inserts = Vec::new();
    while cursor.eat("insert") {
        let mut branch = if from.is_done() { cursor.take(usize::MAX) } else { cursor.take_until("insert") };
        inserts.extend(insert(&mut branch, &with, &from)?.map(Statement::Insert));
    }
    Ok(inserts)
}

fn insert(cursor: &mut Cursor, with: &Cursor, from: &Cursor) -> Parsed<Option<Insert>> {
    if !cursor.eat_any("into overwrite") {
        return Err(cursor.expected("INTO or OVERWRITE"));
    }
    if cursor.eat("local directory") || cursor.eat("directory") {
        let path = cursor.text()?;
        cursor.take_until("select");
        return Ok(Some(Insert::into_path(path, query(cursor, with, from)?)));
    }
    cursor.eat("table");
    let into = Place::Table(cursor.name()?);
    let (mut columns, mut fixed_partitions, mut dynamic_partitions, mut by_name) =
        (Vec::new(), Vec::new(), Vec::new(), false);
    while !cursor.sees_query() {
        if cursor.eat("partition") {
            for mut key in cursor.list()? {
                let name = key.column()?;
                if key.is_done() { &mut dynamic_partitions } else { &mut fixed_partitions }.push(name);
            }
        } else if *cursor.peek(0) == Token::LParen {
            columns = cursor.list()?.iter_mut().map(Cursor::column).collect::<Parsed<_>>()?;
        } else if cursor.eat("by name") {
            by_name = true;
        } else if cursor.eat("replace where") {
            cursor.take_until("select");
        } else if cursor.eat("default values") {
            return Ok(None);
        } else if !cursor.eat("if not exists") {
            return Err(cursor.expected("a query"));
        }
    }
    let query = query(cursor, with, from)?;
    Ok(Some(Insert { into, columns, fixed_partitions, dynamic_partitions, by_name, query }))
}

/// The query of a branch, with the `WITH` and `FROM` that stood before it put in their usual places.
fn query(cursor: &mut Cursor, with: &Cursor, from: &Cursor) -> Parsed<Box<Query>> {
    let select = cursor.take_until(if from.is_done() { "" } else { CLAUSES });
    let tokens = [with.rest(), select.rest(), from.rest(), cursor.rest()].concat();
    cursor.parse(&tokens, |parser| parser.parse_query())
}
