use std::sync::Arc;

use arrow::array::RecordBatch;
use lakegate_config::{Config, Dataset, OnOverwrite};
use lakegate_context::{DatasetContext, Environment, Result, run_id, watched};
use lakegate_keys::{Asker, Definitions, KeyIndex};
use lakegate_ledger::{Etag, KeyId, Ledger, Scope};
use lakegate_model::Location;
use lakegate_privacy::{Mask, current_suppressions};
use lakegate_store::Object;
use lakegate_table::{TableState, key_columns};

use crate::annotated::{Keep, RowsOut};
use crate::decision::RunInfo;
use crate::evaluate::Pipeline;
use crate::input::{event_time, known_to, open_data};
use crate::outcome::RunOutcome;
use crate::rule_context::RuleContext;

pub struct Check<'a> {
    /// A file, or a folder whose files are read as one table.
    pub data: &'a Location,
    /// The rules and the settings. Its locations are not used.
    pub dataset: &'a Dataset,
    /// The config that `dataset` comes from, if any. The data is then matched to the stored schema.
    pub config: Option<&'a Config>,
    pub base: &'a Location,
    /// A `.jsonl` or `.parquet` file for every record with its rule outcomes. It is masked as a query is.
    pub rows_out: Option<Location>,
}

impl Check<'_> {
    pub fn run(&self, environment: &Environment) -> Result<RunOutcome> {
        Ok(self.run_keeping(environment, None)?.0)
    }

    /// Also gives a row for each record, in at least one batch, unless the data is held before it is judged.
    pub fn run_keeping(
        &self,
        environment: &Environment,
        keep: Option<Keep>,
    ) -> Result<(RunOutcome, Vec<RecordBatch>)> {
        let Self { data, dataset, config, .. } = *self;
        let store = &environment.store;
        let mut info = RunInfo::new(environment.now(), config.map(|_| dataset), data);
        let mask = Mask::of(environment, dataset);
        // Nothing is stored, so all may be revealed.
        info.mask = mask.clone();
        let opened = open_data(environment, data, dataset)?;
        let objects = opened.objects.clone();
        let rows_out =
            self.rows_out.as_ref().map(|target| RowsOut::check_target(target, &objects)).transpose()?;

        let stamps: Vec<_> = objects.iter().map(|object| object.entry().stamp.as_str()).collect();
        info.run_id = run_id(&dataset.name, &info.source, &stamps.join("\0"));

        let key = dataset.source.key_of(data);
        info.event_time = key.and_then(|key| event_time(dataset, &key, info.started_at));

        let cx = config.map(|config| DatasetContext { environment, config, dataset });
        let erased = cx.map(current_suppressions).transpose()?.flatten();
        let table = cx.map(TableState::load).transpose()?;
        let known = known_to(data, &opened, dataset, table.as_ref());
        let mut keys = objects.iter().filter_map(|object| dataset.source.key_of(&object.entry().location));
        let hold = keys.find_map(|key| key_columns::hold(dataset, &key));
        let keys = cx.map(|cx| keys_beside(cx, data, &objects)).transpose()?.flatten();
        let pipeline = Pipeline {
            rule_context: RuleContext {
                environment,
                config,
                dataset,
                base: self.base.clone(),
                data_time: info.event_time.unwrap_or(info.started_at),
                is_backfill: false,
                replayed: None,
            },
            objects: watched(environment, objects),
            known,
            now: info.started_at,
            hold,
            erased,
            keys: keys.as_ref(),
            selection: None,
            is_loaded: false,
            is_first: table.as_ref().is_none_or(TableState::is_new),
            table: cx.zip(table.as_ref().map(TableState::metadata)),
        };
        let (mut evaluation, mut sink) =
            pipeline.run(|schema, _| RowsOut::new(store, rows_out, keep, schema, &mask))?;

        let kept = sink.as_mut().and_then(|sink| sink.kept.take()).unwrap_or_default();
        let written = sink.map(RowsOut::finish).transpose()?.flatten();
        let samples = std::mem::take(&mut evaluation.samples);
        let result = evaluation.into_result(info, written.iter().map(Location::to_string).collect());
        Ok((RunOutcome { samples, ..RunOutcome::new(result) }, kept))
    }
}

/// The keys that are loaded, but for those of `objects` themselves, and of what they would replace.
fn keys_beside<'a>(
    cx: DatasetContext<'a>,
    data: &Location,
    objects: &[Arc<dyn Object>],
) -> Result<Option<KeyIndex<'a>>> {
    if Definitions::of(cx.dataset).all.is_empty() {
        return Ok(None);
    }
    let mut asker = Asker::default();
    if let Some(delivery) = &cx.dataset.delivery
        && let Some(marker) = cx.dataset.source.key_of(&data.join(&delivery.marker))
    {
        let key_id = KeyId::of(delivery.ledger_key(&marker));
        asker
            .supersedes
            .extend(Ledger::of(cx).key(&key_id)?.published().into_iter().map(|it| (key_id.clone(), it)));
        return KeyIndex::preview(cx, asker);
    }
    for entry in objects.iter().map(|object| object.entry()) {
        let Some(key_id) = cx.dataset.source.key_of(&entry.location).map(|key| KeyId::of(&key)) else {
            continue;
        };
        let state = Ledger::of(cx).key(&key_id)?;
        if let Some(marker) = state.latest_with_etag(&Etag::of(entry)).filter(|_| objects.len() == 1) {
            asker.first_loaded_at = Ledger::of(cx).read(&key_id, marker.sequence)?.first_loaded_at();
        }
        let ended = match state.content_with_etag(&Etag::of(entry)) {
            _ if cx.dataset.on_overwrite == OnOverwrite::Replace => state.published(),
            content => content.map(|content| state.ended_by(Scope::Content, content)).unwrap_or_default(),
        };
        asker.supersedes.extend(ended.into_iter().map(|sequence| (key_id.clone(), sequence)));
    }
    KeyIndex::preview(cx, asker)
}
