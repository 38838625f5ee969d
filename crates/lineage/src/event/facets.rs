//! The facets that the graph uses. Each stays raw until it is asked for, so that a bad one spoils no other.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Name;
use crate::facts::DatasetFacts;
use crate::latest::{Latest, Time};
use crate::run::{Airflow, ColumnEdge, Parent, Run};

/// Bytes of a query or a plan. Spark's plans run to megabytes.
const MAX_TEXT: usize = 8 * 1024;

type Facet<'a> = Option<&'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "facets by name")]
pub(super) struct RunFacets<'a> {
    #[serde(borrow, alias = "parentRun")]
    parent: Facet<'a>,
    airflow: Facet<'a>,
    airflow_dag_run: Facet<'a>,
    #[serde(rename = "spark.logicalPlan")]
    plan: Facet<'a>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "facets by name")]
pub(super) struct JobFacets<'a> {
    #[serde(borrow)]
    ownership: Facet<'a>,
    sql: Facet<'a>,
    job_type: Facet<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "facets by name")]
pub(super) struct DatasetFacets<'a> {
    #[serde(borrow)]
    symlinks: Facet<'a>,
    ownership: Facet<'a>,
    schema: Facet<'a>,
    column_lineage: Facet<'a>,
    lifecycle_state_change: Facet<'a>,
    data_quality_assertions: Facet<'a>,
    output_statistics: Facet<'a>,
}

impl RunFacets<'_> {
    pub(super) fn describe(&self, run: Run, time: Time) -> Run {
        let parent = read(self.parent).and_then(|facet| {
            let of = |facet: &Value| {
                let job = Name::new(text(&facet["job"]["namespace"])?, text(&facet["job"]["name"])?);
                Some((job, text(&facet["run"]["runId"])))
            };
            let (job, run_id) = of(&facet)?;
            Some(Parent { job, run_id, root: of(&facet["root"]) })
        });
        let airflow = read(self.airflow.or(self.airflow_dag_run)).map(|facet| Airflow {
            dag: text(&facet["dag"]["dag_id"]),
            task: text(&facet["task"]["task_id"]),
            dag_run: text(&facet["dagRun"]["run_id"]),
        });
        let plan = read(self.plan).and_then(|facet| {
            facet.get("plan").map(|plan| shortened(text(plan).unwrap_or_else(|| plan.to_string())))
        });
        Run {
            parent: Latest::new(time, parent),
            airflow: Latest::new(time, airflow),
            plan: Latest::new(time, plan),
            ..run
        }
    }
}

impl JobFacets<'_> {
    pub(super) fn owners(&self) -> Option<Vec<String>> {
        owners(self.ownership)
    }

    /// Empty if the facet is deleted.
    pub(super) fn query(&self) -> Option<String> {
        read(self.sql).map(|facet| shortened(text(&facet["query"]).unwrap_or_default()))
    }

    pub(super) fn is_snapshot(&self) -> bool {
        read(self.job_type)
            .is_some_and(|facet| facet["emissionPattern"]["eventContentMode"] == "COMPLETE_SNAPSHOT")
    }
}

impl DatasetFacets<'_> {
    pub(super) fn describe(&self, time: Time) -> DatasetFacts {
        let mut facts = DatasetFacts::default();
        for link in read(self.symlinks).iter().flat_map(|facet| items(&facet["identifiers"])) {
            let Some(name) = dataset_name(link) else { continue };
            if link["type"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("table")) {
                facts.tables.insert(name.lowercased());
            } else {
                facts.locations.insert(name);
            }
        }
        let columns = read(self.schema).map(|facet| names(&facet["fields"]));
        let is_dropped =
            read(self.lifecycle_state_change).map(|facet| facet["lifecycleStateChange"] == "DROP");
        let assertions = read(self.data_quality_assertions);
        let [failed, warned] = [false, true].map(|only_warns| {
            let is_warning = |each: &Value| {
                each["severity"].as_str().is_some_and(|it| it.to_lowercase().starts_with("warn"))
            };
            let unmet = items(&assertions.as_ref()?["assertions"]).filter(|each| each["success"] == false);
            Some(unmet.filter(|each| is_warning(each) == only_warns).filter_map(assertion).collect())
        });
        DatasetFacts {
            owners: Latest::new(time, owners(self.ownership)),
            columns: Latest::new(time, columns),
            is_dropped: Latest::new(time, is_dropped),
            failed_assertions: Latest::new(time, failed),
            warned_assertions: Latest::new(time, warned),
            ..facts
        }
    }

    pub(super) fn rows_written(&self) -> Option<u64> {
        read(self.output_statistics)?["rowCount"].as_u64()
    }

    pub(super) fn column_lineage(&self) -> Option<Vec<(Name, Vec<ColumnEdge>)>> {
        let facet = read(self.column_lineage)?;
        let fields = facet["fields"].as_object().into_iter().flatten();
        let to_one =
            fields.flat_map(|(name, field)| items(&field["inputFields"]).map(move |it| (Some(name), it)));
        let to_all = items(&facet["dataset"]).map(|input| (None, input));

        let mut sources = BTreeMap::<Name, BTreeMap<_, ColumnEdge>>::new();
        for (destination, input) in to_one.chain(to_all) {
            let Some((dataset, source)) = dataset_name(input).zip(text(&input["field"])) else { continue };
            let key = (source.clone(), destination);
            let unused = ColumnEdge { source, destination: destination.cloned(), ..Default::default() };
            let edge = sources.entry(dataset).or_default().entry(key).or_insert(unused);
            let steps = || items(&input["transformations"]);
            // Airflow names no transformations, and means that the value is carried over.
            let is_plain = steps().count() == 0 && destination.is_some();
            edge.direct |= is_plain || steps().any(|step| step["type"] == "DIRECT");
            edge.how.extend(steps().filter_map(|step| text(&step["subtype"])));
            edge.how.sort();
            edge.how.dedup();
        }
        Some(sources.into_iter().map(|(dataset, edges)| (dataset, edges.into_values().collect())).collect())
    }
}

/// A deleted facet reads as one that says nothing, which still replaces the one before it.
fn read(facet: Facet) -> Option<Value> {
    let facet: Value = serde_json::from_str(facet?.get()).ok().filter(Value::is_object)?;
    Some(if facet["_deleted"] == true { Value::Null } else { facet })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn names(list: &Value) -> Vec<String> {
    items(list).filter_map(|item| text(&item["name"])).filter(|name| !name.trim().is_empty()).collect()
}

fn owners(facet: Facet) -> Option<Vec<String>> {
    read(facet).map(|facet| names(&facet["owners"]))
}

fn dataset_name(value: &Value) -> Option<Name> {
    Some(Name::dataset(value["namespace"].as_str()?, value["name"].as_str()?))
}

fn assertion(assertion: &Value) -> Option<String> {
    let name = text(&assertion["name"]).or_else(|| text(&assertion["assertion"]))?;
    Some(match assertion["column"].as_str() {
        Some(column) => format!("{name} ({column})"),
        None => name,
    })
}

fn shortened(mut text: String) -> String {
    if text.len() > MAX_TEXT {
        text.truncate(text.floor_char_boundary(MAX_TEXT));
        text.push('…');
    }
    text
}
