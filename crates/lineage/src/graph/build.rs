use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use lakegate_config::Consumer;

use super::{Edge, Graph, Job, Kind, Node, NotFound, edges, identity};
use crate::facts::DatasetFacts;
use crate::{ColumnEdge, Facts, Name};

const CONSUMER_NAMESPACE: &str = "consumer";

/// What the config says and no event does.
#[derive(Debug, Default)]
pub struct Declared {
    /// The namespaces whose tables SQL and the config mean.
    pub catalogs: Vec<String>,
    /// The gate's own.
    pub folders: Vec<Folder>,
    /// Readers that send no events.
    pub consumers: Vec<Consumer>,
}

#[derive(Debug)]
pub struct Folder {
    pub name: Name,
    /// What SQL calls it. The first is its label.
    pub tables: Vec<Name>,
    pub kind: Kind,
    /// The dataset.
    pub gate: String,
    pub owner: Option<String>,
}

impl Graph {
    pub fn new(mut facts: Facts, declared: &Declared) -> Self {
        facts.keep_current_runs();
        // Curated is last, so that it keeps its name where it is also another dataset's source.
        let curated = declared.folders.iter().filter(|it| it.kind == Kind::Curated);
        let folders: HashMap<_, _> =
            declared.folders.iter().chain(curated).map(|it| (&it.name, it)).collect();
        let mut nodes: Vec<_> = identity::groups(&facts, declared)
            .into_iter()
            .map(|mut names| {
                // The gate's folder leads, then a path that events use, then a table that they use.
                names.sort_by_cached_key(|name| {
                    let (is_gated, is_used) = (folders.contains_key(name), facts.datasets.contains_key(name));
                    (!is_gated, !is_used, !name.is_path(), name.is_bare_table(), name.clone())
                });
                let (node, dropped_at) = node(&names, &facts, folders.get(&names[0]).copied());
                (node, names, dropped_at)
            })
            .collect();
        nodes.sort_by(|a, b| a.1[0].cmp(&b.1[0]));

        let places = nodes
            .iter()
            .enumerate()
            .flat_map(|(place, (_, names, _))| names.iter().map(move |name| (name, place)));
        let (jobs, edges) = edges::of(&facts, &places.collect());
        let dropped_at: Vec<_> = nodes.iter().map(|(.., dropped_at)| *dropped_at).collect();
        let mut graph = Self { datasets: nodes.into_iter().map(|(node, ..)| node).collect(), jobs, edges };

        let mut writers = BTreeMap::<_, BTreeSet<_>>::new();
        for edge in &graph.edges {
            writers.entry(edge.destination).or_default().extend(&graph.jobs[edge.job].owners);
            let written_at = edge.run.started_at.or(edge.run.ended_at).map(|time| time.timestamp_micros());
            graph.datasets[edge.destination].dropped &= written_at <= dropped_at[edge.destination];
        }
        for (place, owners) in writers {
            let node = &mut graph.datasets[place];
            if node.owners.is_empty() {
                node.owners = owners.into_iter().cloned().collect();
            }
        }
        graph.add_consumers(&declared.consumers);
        graph.make_labels_unique();
        graph
    }

    fn add_consumers(&mut self, consumers: &[Consumer]) {
        let first = self.datasets.len();
        self.datasets.extend(consumers.iter().map(|consumer| Node {
            namespace: CONSUMER_NAMESPACE.to_owned(),
            name: consumer.name.clone(),
            label: consumer.name.clone(),
            kind: Kind::Consumer,
            owners: consumer.owner.iter().cloned().collect(),
            url: consumer.url.clone(),
            ..Node::default()
        }));
        for (destination, consumer) in (first..).zip(consumers) {
            let Node { namespace, name, owners, .. } = self.datasets[destination].clone();
            self.jobs.push(Job { namespace, name, owners, ..Job::default() });
            let job = self.jobs.len() - 1;
            for (input, columns) in &consumer.inputs {
                let used = |column: &String| ColumnEdge { source: column.clone(), ..ColumnEdge::default() };
                for source in self.find_or_add(input).into_iter().filter(|source| *source != destination) {
                    let columns = columns.as_ref().map(|columns| columns.iter().map(used).collect());
                    self.edges.push(Edge {
                        source,
                        destination,
                        job,
                        run: Arc::default(),
                        columns,
                        rows: None,
                    });
                }
            }
        }
    }

    /// A consumer of an ambiguous name had better hear of all that it may mean.
    fn find_or_add(&mut self, name: &str) -> Vec<usize> {
        match self.find(name) {
            Ok(place) => vec![place],
            Err(NotFound { matches, .. }) if !matches.is_empty() => matches,
            Err(_) => {
                let id = Name::parse(name);
                let label = id.to_string();
                self.datasets.push(Node { namespace: id.namespace, name: id.name, label, ..Node::default() });
                vec![self.datasets.len() - 1]
            }
        }
    }

    fn make_labels_unique(&mut self) {
        let mut uses = HashMap::<String, usize>::new();
        self.datasets.iter().for_each(|node| *uses.entry(node.label.clone()).or_default() += 1);
        for node in self.datasets.iter_mut().filter(|node| node.gate.is_none() && uses[&node.label] > 1) {
            node.label = node.id().to_string();
        }
    }
}

/// The node of these names, of which the first leads, and when it was dropped.
fn node(names: &[Name], facts: &Facts, folder: Option<&Folder>) -> (Node, Option<i64>) {
    let lead = &names[0];
    let is_file_inside = |name: &Name| folder.is_some() && name.folders().any(|outer| outer == *lead);
    let mut known = DatasetFacts::default();
    for facts in names.iter().filter(|name| !is_file_inside(name)).filter_map(|name| facts.datasets.get(name))
    {
        known.merge(facts.clone());
    }
    let table = names.iter().find(|name| !name.is_path() || known.tables.contains(name));
    let label = match (folder.and_then(|folder| folder.tables.first()), table) {
        (Some(own), _) => own.name.clone(),
        (None, Some(table)) if table.sql_name() == table.name.to_lowercase() => table.name.clone(),
        (None, Some(table)) => table.sql_name(),
        (None, None) => lead.to_string(),
    };
    let mut owners: BTreeSet<_> = known.owners.get().into_iter().flatten().cloned().collect();
    owners.extend(folder.and_then(|folder| folder.owner.clone()));
    let node = Node {
        namespace: lead.namespace.clone(),
        name: lead.name.clone(),
        label,
        aliases: names[1..].iter().filter(|name| !is_file_inside(name)).cloned().collect(),
        kind: folder.map_or(Kind::Dataset, |folder| folder.kind),
        gate: folder.map(|folder| folder.gate.clone()),
        owners: owners.into_iter().collect(),
        columns: known.columns.get().cloned().unwrap_or_default(),
        failed_assertions: known.failed_assertions.get().cloned(),
        warned_assertions: known.warned_assertions.get().cloned().unwrap_or_default(),
        url: None,
        dropped: known.is_dropped.get() == Some(&true),
    };
    (node, known.is_dropped.time())
}
