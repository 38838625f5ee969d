//! Between files and tables: `COPY`, `LOAD DATA` and `UNLOAD`.

use sqlparser::tokenizer::Token;

use super::cursor::Cursor;
use super::{Insert, Parsed, Place, Statement};

pub(super) fn copy(cursor: &mut Cursor) -> Parsed<Vec<Statement>> {
    cursor.expect("copy")?;
    if cursor.eat("analyze") {
        return Ok(Vec::new());
    }
    cursor.eat("into");
    let to = Place::Table(cursor.name()?);
    if *cursor.peek(0) == Token::LParen {
        cursor.brackets()?;
    }
    cursor.expect("from")?;
    Ok(vec![Statement::Move { from: Place::Path(cursor.text()?), to, keeps_names: false }])
}

pub(super) fn load(cursor: &mut Cursor) -> Parsed<Vec<Statement>> {
    cursor.expect("load data")?;
    cursor.eat("local");
    cursor.expect("inpath")?;
    let from = Place::Path(cursor.text()?);
    cursor.eat("overwrite");
    cursor.expect("into table")?;
    Ok(vec![Statement::Move { from, to: Place::Table(cursor.name()?), keeps_names: false }])
}

/// Athena takes the query as it is, and Redshift takes it in quotes.
pub(super) fn unload(cursor: &mut Cursor) -> Parsed<Vec<Statement>> {
    cursor.expect("unload")?;
    let mut inside = cursor.brackets()?;
    let query = match inside.text() {
        Ok(quoted) => Cursor::new(quoted.trim().trim_end_matches(';'), cursor.grammar)?.query()?,
        Err(_) => inside.query()?,
    };
    cursor.expect("to")?;
    Ok(vec![Statement::Insert(Insert::into_path(cursor.text()?, query))])
}
