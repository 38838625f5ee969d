//! `UPDATE`, `DELETE` and `MERGE`: the table that changes, and what flows into it.

use sqlparser::ast::{
    Assignment, AssignmentTarget, Delete, FromTable, Merge, MergeAction, MergeInsertKind, MergeUpdateKind,
    Statement, TableFactor, Update, UpdateTableFromKind,
};

use super::scope::Scope;
use super::{Analyzer, last_part, parts};
use crate::relation::{Column, How, Relation};

impl Analyzer<'_> {
    pub(crate) fn change(&mut self, statement: &Statement) -> Option<(Vec<String>, Relation)> {
        let (table, mut relation) = match statement {
            Statement::Update(update) => self.update(update),
            Statement::Delete(delete) => self.delete(delete),
            Statement::Merge(merge) => self.merge(merge),
            _ => None,
        }?;
        relation.forget_lookups_in(&self.tables.name(&table));
        Some((table, relation))
    }

    fn update(&mut self, update: &Update) -> Option<(Vec<String>, Relation)> {
        let (mut result, mut scope) = (Relation::default(), Scope::default());
        self.join(&update.table, &mut scope, &mut result);
        if let Some(UpdateTableFromKind::BeforeSet(from) | UpdateTableFromKind::AfterSet(from)) = &update.from
        {
            from.iter().for_each(|tables| self.join(tables, &mut scope, &mut result));
        }
        self.assign(&update.assignments, &scope, &mut result);
        self.influence(&update.selection, How::Filter, &scope, &mut result);
        Some((table_name(&update.table.relation)?, result))
    }

    fn delete(&mut self, delete: &Delete) -> Option<(Vec<String>, Relation)> {
        let (mut result, mut scope) = (Relation::default(), Scope::default());
        let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
        from.iter()
            .chain(delete.using.iter().flatten())
            .for_each(|tables| self.join(tables, &mut scope, &mut result));
        self.influence(&delete.selection, How::Filter, &scope, &mut result);
        Some((table_name(&from.first()?.relation)?, result))
    }

    fn merge(&mut self, merge: &Merge) -> Option<(Vec<String>, Relation)> {
        let table = table_name(&merge.table)?;
        let (mut result, mut both, mut source) = (Relation::default(), Scope::default(), Scope::default());
        self.factor(&merge.table, &mut both, &mut result);
        self.factor(&merge.source, &mut both, &mut result);
        self.factor(&merge.source, &mut source, &mut result);
        self.influence(&merge.on, How::Join, &both, &mut result);
        if merge.clauses.is_empty() {
            result.absorb(source.star(None).placed_in(self.tables.columns(&table).as_deref()));
        }
        for clause in &merge.clauses {
            self.influence(&clause.predicate, How::Filter, &both, &mut result);
            match &clause.action {
                MergeAction::Update(update) => match &update.kind {
                    MergeUpdateKind::Set(assignments) => self.assign(assignments, &both, &mut result),
                    MergeUpdateKind::Wildcard => result.absorb(source.star(None)),
                },
                MergeAction::Insert(insert) => match &insert.kind {
                    MergeInsertKind::Values(values) => {
                        let names: Vec<_> = insert.columns.iter().map(last_part).collect();
                        let names = if names.is_empty() { self.tables.columns(&table) } else { Some(names) };
                        let row = self.body(&sqlparser::ast::SetExpr::Values(values.clone()), Some(&source));
                        result.absorb(row.placed_in(names.as_deref()));
                    }
                    MergeInsertKind::Row | MergeInsertKind::Wildcard => result.absorb(source.star(None)),
                },
                MergeAction::Delete { .. } | MergeAction::DoNothing { .. } => {}
            }
        }
        Some((table, result))
    }

    fn assign(&mut self, assignments: &[Assignment], scope: &Scope<'_>, result: &mut Relation) {
        for Assignment { target, value } in assignments {
            let origins = self.value(value, scope, result);
            let names = match target {
                AssignmentTarget::ColumnName(name) => std::slice::from_ref(name),
                AssignmentTarget::Tuple(names) => names,
            };
            let columns = names.iter().map(|name| Column { name: last_part(name), origins: origins.clone() });
            result.absorb(Relation { columns: columns.collect(), ..Relation::default() });
        }
    }
}

fn table_name(factor: &TableFactor) -> Option<Vec<String>> {
    match factor {
        TableFactor::Table { name, .. } => Some(parts(name)),
        _ => None,
    }
}
