//! What a name in an expression can stand for.

use crate::Name;
use crate::relation::{Column, How, Origins, Relation, through};

pub(super) struct Source {
    /// Its alias, or else its dotted name.
    pub(super) qualifier: Vec<String>,
    pub(super) relation: Relation,
    /// The stored table, which may have gained columns since its DDL was written.
    pub(super) stored: Option<Name>,
    /// The far side of a semi or anti join gives `*` nothing.
    pub(super) is_hidden: bool,
}

impl Source {
    fn stored_column(&self, name: &str) -> Origins {
        self.stored.iter().flat_map(|table| Relation::of(table.clone(), None).guess(name)).collect()
    }

    fn column(&self, name: &str) -> Origins {
        self.relation.listed(name).unwrap_or_else(|| &self.relation.guess(name) | &self.stored_column(name))
    }
}

#[derive(Default)]
pub(crate) struct Scope<'a> {
    pub(super) sources: Vec<Source>,
    /// The columns of `USING`, which belong to both sides.
    pub(super) shared: Vec<String>,
    /// The columns of the select list so far.
    pub(super) aliases: Vec<Column>,
    /// From `GROUP BY` on, a name that is an alias means it.
    pub(super) prefers_aliases: bool,
    pub(super) outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    pub(super) fn within(outer: Option<&'a Scope<'a>>) -> Self {
        Self { outer, ..Self::default() }
    }

    pub(super) fn add(&mut self, qualifier: Vec<String>, relation: Relation) {
        self.sources.push(Source { qualifier, relation, stored: None, is_hidden: false });
    }

    pub(super) fn source(&self, qualifier: &[String]) -> Option<&Source> {
        let answers =
            |own: &[String]| !own.is_empty() && (own.ends_with(qualifier) || qualifier.ends_with(own));
        let exact = self.sources.iter().find(|source| source.qualifier == qualifier);
        exact
            .or_else(|| self.sources.iter().find(|source| answers(&source.qualifier)))
            .or_else(|| self.outer?.source(qualifier))
    }

    /// `column`, `table.column` or `database.table.column`, and then perhaps the fields of a struct.
    pub(super) fn resolve(&self, path: &[String]) -> Origins {
        let qualified =
            (1..path.len()).find_map(|at| Some((self.source(&path[..at])?.column(&path[at]), at)));
        let (origins, at) = qualified.unwrap_or_else(|| (self.column(&path[0]), 0));
        if at + 1 < path.len() { through(origins, How::Transformation).collect() } else { origins }
    }

    /// Unless the text says whose column it is, it is that of every table that may have it.
    fn column(&self, name: &str) -> Origins {
        let aliased = self.aliases.iter().filter(|alias| alias.name == name);
        let is_alias = aliased.clone().next().is_some();
        let mut origins: Origins = aliased.flat_map(|alias| alias.origins.clone()).collect();
        let relations = self.sources.iter().map(|source| &source.relation);
        let listed: Vec<_> = relations.clone().filter_map(|relation| relation.listed(name)).collect();
        let is_settled = !listed.is_empty() || (is_alias && self.prefers_aliases);
        origins.extend(listed.into_iter().flatten());
        if !is_settled || self.shared.iter().any(|shared| shared == name) {
            origins.extend(relations.flat_map(|relation| relation.column(name)));
        }
        if !is_settled {
            origins.extend(self.outer.iter().flat_map(|outer| outer.column(name)));
            if origins.is_empty() && !is_alias {
                origins.extend(self.sources.iter().flat_map(|source| source.stored_column(name)));
            }
        }
        origins
    }

    /// `*`, or `qualifier.*`.
    pub(super) fn star(&self, qualifier: Option<&[String]>) -> Relation {
        if let Some(qualifier) = qualifier {
            return self.source(qualifier).map_or_else(
                // The fields of a struct, whose names are not known.
                || Relation { influences: self.resolve(qualifier), ..Relation::default() },
                |source| source.relation.clone(),
            );
        }
        let mut all = Relation::default();
        for relation in self.sources.iter().filter(|source| !source.is_hidden).map(|source| &source.relation)
        {
            all.columns
                .extend(relation.columns.iter().filter(|each| !self.shared.contains(&each.name)).cloned());
            all.unlisted.extend(relation.unlisted.iter().cloned());
        }
        let shared = self.shared.iter().map(|name| Column { name: name.clone(), origins: self.column(name) });
        all.columns.splice(0..0, shared);
        all
    }
}
