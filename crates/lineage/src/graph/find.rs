use lakegate_model::text::{listed, nearest};

use super::{Graph, Node};
use crate::Name;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct NotFound {
    pub(super) message: String,
    /// The datasets that it may mean. Empty unless the name is ambiguous.
    pub matches: Vec<usize>,
}

impl Graph {
    /// The dataset with this label, URI, path or table name, or with a name that ends so. The closest kind of
    /// match decides.
    pub fn find(&self, text: &str) -> Result<usize, NotFound> {
        let (parsed, lower) = (Name::parse(text), text.to_lowercase());
        let bare = text.trim_matches('/');
        let ends_so = |name: &str| {
            name.strip_suffix(&lower).is_some_and(|start| start.is_empty() || start.ends_with(['/', '.']))
        };
        let any_name =
            |node: &Node, test: &dyn Fn(&Name) -> bool| test(&node.id()) || node.aliases.iter().any(test);
        let tests: [&dyn Fn(&Node) -> bool; 6] = [
            &|node| node.label == text,
            &|node| any_name(node, &|name| *name == parsed || name.to_string() == text),
            &|node| any_name(node, &|name| name.name.trim_matches('/') == bare),
            &|node| any_name(node, &|name| name.sql_name() == lower),
            &|node| node.gate.is_some() && parsed.folders().any(|folder| folder == node.id()),
            &|node| any_name(node, &|name| ends_so(&name.sql_name())),
        ];
        for test in tests {
            let matches: Vec<_> =
                (0..self.datasets.len()).filter(|place| test(&self.datasets[*place])).collect();
            match matches[..] {
                [] => {}
                [only] => return Ok(only),
                _ => {
                    let names = listed(matches.iter().map(|place| self.datasets[*place].id().to_string()));
                    return Err(NotFound {
                        message: format!("`{text}` may mean {names}; name one of them"),
                        matches,
                    });
                }
            }
        }
        let help = match nearest(text, self.datasets.iter().map(|node| node.label.as_str())) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`lakegate lineage graph` lists all that it has".to_owned(),
        };
        Err(NotFound { message: format!("the lineage has no dataset `{text}`; {help}"), matches: Vec::new() })
    }

    /// Refuses a column that the dataset is known not to have, since "nothing depends on it" would mislead.
    pub fn check_column(&self, dataset: usize, column: &str) -> Result<(), NotFound> {
        let node = &self.datasets[dataset];
        let mut known: Vec<_> = node.columns.iter().map(String::as_str).collect();
        for edge in &self.edges {
            let columns = edge.columns.iter().flatten();
            known.extend(columns.clone().filter(|_| edge.source == dataset).map(|it| it.source.as_str()));
            known.extend(
                columns.filter(|_| edge.destination == dataset).filter_map(|it| it.destination.as_deref()),
            );
        }
        let filters = self.edges.iter().any(|edge| edge.source == dataset && edge.may_filter_by(column));
        if filters || node.columns.is_empty() || known.iter().any(|known| super::overlaps(known, column)) {
            return Ok(());
        }
        let help = match nearest(column, known) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("it has {}", listed(&node.columns)),
        };
        Err(NotFound {
            message: format!("`{}` has no column `{column}`; {help}", node.label),
            matches: Vec::new(),
        })
    }
}
