use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use chrono::{DateTime, Utc};
use lakegate_config::Dataset;
use lakegate_context::Result;
use lakegate_iceberg::Metadata;
use lakegate_ledger::{Output, Quarantine, Staging};
use lakegate_model::{Hold, Location, Schema};
use lakegate_pipeline::{Evaluation, RoutedBatch, RunInfo, Sink};
use lakegate_table::{
    CuratedFiles, IcebergLayout, Partitioner, Partitions, Projection, TableState, check_type_lengths,
    provenance,
};

use crate::forward::{Forward, Shape, Verdicts};
use crate::quarantine::{self, EarlyRun, QuarantineFile};

pub(crate) struct StagingSink<'a> {
    staging: &'a Staging,
    dataset: &'a Dataset,
    /// The error matters only once there is a record to curate: an empty file has no columns to partition by.
    plan: Result<Plan, Hold>,
    parts: Arc<HashMap<Location, usize>>,
    is_tagged: bool,
    hold: Option<Hold>,
    curated: CuratedFiles<'a>,
    quarantine: QuarantineFile,
    run: EarlyRun<'a>,
    forward: Option<(&'a Forward, Shape, Verdicts)>,
}

/// Where an object's records go.
pub(crate) struct Destination<'a> {
    pub(crate) dataset: &'a Dataset,
    pub(crate) table: &'a TableState<'a>,
    /// An Iceberg table, with the id of the run, which each of its rows has.
    pub(crate) iceberg: Option<(Metadata, String)>,
    pub(crate) key: &'a str,
    /// Of a delivery.
    pub(crate) parts: Vec<Location>,
    pub(crate) landed_at: DateTime<Utc>,
    /// Takes the place of the table.
    pub(crate) forward: Option<&'a Forward>,
    pub(crate) run: EarlyRun<'a>,
}

#[derive(Clone)]
pub(crate) struct Plan {
    partitioner: Partitioner,
    projection: Projection,
    iceberg: Option<(IcebergLayout, String)>,
}

pub(crate) struct Finished {
    pub(crate) curated: Vec<Output>,
    pub(crate) quarantine: Option<Quarantine>,
    pub(crate) is_tagged: bool,
}

pub(crate) struct Encoded {
    curated: Option<Result<(RecordBatch, Partitions), Hold>>,
    quarantine: Vec<u8>,
    verdicts: Option<Verdicts>,
}

impl<'a> StagingSink<'a> {
    pub(crate) fn new(
        staging: &'a Staging,
        destination: &Destination<'a>,
        schema: &Schema,
        tags: bool,
    ) -> Self {
        let Destination { dataset, table, ref iceberg, key, ref parts, landed_at, forward, ref run } =
            *destination;
        let plan = Partitioner::new(dataset, schema, key, landed_at).and_then(|partitioner| {
            check_type_lengths(dataset, &table.metadata().columns, schema)?;
            if dataset.provenance || table.metadata().has_provenance {
                provenance::check_names(schema, dataset.provenance)?;
            }
            let source = dataset.provenance.then(|| provenance::Source {
                object: parts.is_empty().then(|| dataset.source.join(key).to_string()),
                has_positions: dataset.stream.is_some(),
            });
            let in_folders = if iceberg.is_some() { Vec::new() } else { partitioner.columns() };
            let projection = Projection::curated(schema, &in_folders, tags, source)?;
            let layout = |(table, run_id)| {
                Ok((IcebergLayout::grown(partitioner.clone(), &projection.columns, table)?, run_id))
            };
            Ok(Plan { iceberg: iceberg.clone().map(layout).transpose()?, partitioner, projection })
        });
        let curated = match iceberg {
            Some(_) => CuratedFiles::for_iceberg(staging, dataset),
            None => CuratedFiles::new(staging, dataset),
        };
        Self {
            staging,
            dataset,
            plan,
            parts: Arc::new(parts.iter().cloned().zip(0..).collect()),
            is_tagged: tags,
            hold: None,
            curated,
            quarantine: QuarantineFile::default(),
            run: run.clone(),
            forward: forward.map(|it| (it, Shape::of(dataset, schema, tags), Verdicts::default())),
        }
    }

    pub(crate) fn is_tagged(&self) -> bool {
        self.is_tagged
    }

    /// See [`IcebergLayout::clash`].
    pub(crate) fn clash(&self) -> Option<Hold> {
        self.plan.as_ref().ok()?.iceberg.as_ref()?.0.clash.clone()
    }

    pub(crate) fn finish(self, info: &RunInfo, evaluation: &mut Evaluation) -> Result<Finished> {
        evaluation.notices.extend(self.plan.iter().flat_map(|plan| plan.partitioner.notices()));
        self.forward.into_iter().for_each(|(forward, _, verdicts)| forward.set(verdicts));
        let curated = self.curated.finish(&info.file_stem())?;
        let quarantine =
            self.quarantine.finish(self.staging, self.dataset, info, evaluation.dialect.as_ref())?;
        Ok(Finished { curated, quarantine, is_tagged: self.is_tagged })
    }
}

impl Sink for StagingSink<'_> {
    type Encoder = (Result<Plan, Hold>, Arc<HashMap<Location, usize>>, Option<Shape>);
    type Encoded = Encoded;

    fn encoder(&self) -> Self::Encoder {
        (self.plan.clone(), Arc::clone(&self.parts), self.forward.as_ref().map(|(_, shape, _)| shape.clone()))
    }

    fn encode((plan, parts, shape): &Self::Encoder, routed: &RoutedBatch) -> Result<Encoded> {
        let curated = match plan {
            _ if shape.is_some() || routed.curated.count_set_bits() == 0 => None,
            Ok(Plan { partitioner, projection, iceberg }) => {
                let (records, selected) = (&routed.batch.records, &routed.curated);
                let rows = projection.select(routed.batch, || routed.outcomes.tag_columns(), selected)?;
                Some(Ok(match iceberg {
                    Some((layout, run_id)) => {
                        layout.shape(records, selected, &rows, IcebergLayout::run(run_id, rows.num_rows()))?
                    }
                    None => (rows, partitioner.split(records, selected)?),
                }))
            }
            Err(hold) => Some(Err(hold.clone())),
        };
        Ok(Encoded {
            curated,
            quarantine: quarantine::encode(routed, parts.get(routed.batch.source()).copied())?,
            verdicts: shape.as_ref().map(|shape| Verdicts::of(routed, shape)).transpose()?,
        })
    }

    fn write(&mut self, encoded: Encoded) -> Result<()> {
        if self.hold.is_none() {
            self.hold = match encoded.curated {
                Some(Ok((batch, partitions))) => self.curated.write(batch, partitions)?,
                Some(Err(hold)) => Some(hold),
                None => None,
            };
            self.quarantine.write(&encoded.quarantine)?;
            self.quarantine.begin_if_long(self.staging, self.dataset, &self.run)?;
            self.forward.iter_mut().zip(encoded.verdicts).for_each(|((.., all), next)| all.add(next));
        }
        Ok(())
    }

    fn hold(&self) -> Option<Hold> {
        self.hold.clone()
    }
}
