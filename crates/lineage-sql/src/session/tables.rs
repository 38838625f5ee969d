use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use crate::Name;
use crate::relation::Relation;

/// The columns of tables, in order. `None` once they are in doubt.
pub(crate) type Catalog = HashMap<Name, Option<Vec<String>>>;

pub(crate) struct Tables<'a> {
    /// From the DDL in other files.
    shared: &'a Catalog,
    pub(crate) defined: Catalog,
    pub(crate) database: Option<String>,
    temporary: HashMap<String, Relation>,
    /// For each temporary table, the statements that have filled it.
    fillers: HashMap<String, Statements>,
    /// Those behind the temporary tables that the current statement has read.
    read: RefCell<Statements>,
    /// The temporary table that it has written.
    written: Option<String>,
    statements: usize,
}

/// By their numbers in the session.
type Statements = BTreeMap<usize, Rc<str>>;

impl<'a> Tables<'a> {
    pub(super) fn new(shared: &'a Catalog) -> Self {
        let (defined, database, temporary, fillers, read, written, statements) = Default::default();
        Self { shared, defined, database, temporary, fillers, read, written, statements }
    }

    /// Ends the current statement. Gives its text, after that of the statements whose rows it has read.
    pub(super) fn end_statement(&mut self, sql: &str) -> String {
        let mut all = self.read.take();
        all.insert(self.statements, sql.into());
        self.statements += 1;
        if let Some(table) = self.written.take() {
            self.fillers.entry(table).or_default().extend(all);
            return String::new();
        }
        let mut texts: Vec<_> = all.values().map(|text| text.trim_end_matches(';')).collect();
        texts.pop();
        texts.push(sql);
        texts.join(";\n")
    }

    pub(crate) fn name(&self, table: &[String]) -> Name {
        crate::name::table(table, self.database.as_deref())
    }

    pub(crate) fn is_temporary(&self, table: &[String]) -> bool {
        self.temporary.contains_key(&temporary_name(table))
    }

    pub(super) fn temporary_mut(&mut self, table: &[String]) -> Option<&mut Relation> {
        self.written = self.is_temporary(table).then(|| temporary_name(table));
        self.temporary.get_mut(&temporary_name(table))
    }

    pub(super) fn create_temporary(&mut self, table: &[String], content: Relation) {
        self.fillers.remove(&temporary_name(table));
        self.written = Some(temporary_name(table));
        self.temporary.insert(temporary_name(table), content);
    }

    pub(super) fn drop_temporary(&mut self, table: &[String]) -> Option<Relation> {
        self.temporary.remove(&temporary_name(table))
    }

    pub(crate) fn columns(&self, table: &[String]) -> Option<Vec<String>> {
        if let Some(content) = self.temporary.get(&temporary_name(table)) {
            return content.names();
        }
        let name = self.name(table);
        self.defined.get(&name).or_else(|| self.shared.get(&name))?.clone()
    }

    /// A temporary table stands for what was put into it, so it never shows in the graph.
    pub(crate) fn read(&self, table: &[String]) -> Relation {
        let temporary = self.temporary.get(&temporary_name(table)).cloned();
        if let Some(fillers) = self.fillers.get(&temporary_name(table)).filter(|_| temporary.is_some()) {
            self.read.borrow_mut().extend(fillers.clone());
        }
        temporary.unwrap_or_else(|| Relation::of(self.name(table), self.columns(table).as_deref()))
    }
}

fn temporary_name(table: &[String]) -> String {
    let name = table.join(".").to_lowercase();
    name.strip_prefix("global_temp.").unwrap_or(&name).to_owned()
}
