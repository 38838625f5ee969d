//! One try at the next commit of a key: evaluate, stage, and grow the schema.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use lakegate_config::{Dataset, DedupeWithin, DeliveryMode, OnDuplicate, OnOverwrite, OnWiderValue};
use lakegate_context::{DatasetContext, Error, Result, run_id};
use lakegate_keys::{Asker, KeyIndex};
use lakegate_ledger::{
    Action, AttemptId, Claim, Commit, ContentHash, Control, Disposition, Etag, KeyId, KeyState, Ledger,
    Marker, Removal, Scope, Staging, control,
};
use lakegate_model::services::ServiceError;
use lakegate_model::{Hold, HoldCause, Location, Rows, RunResult};
use lakegate_pipeline::{
    Evaluation, Origin, Pipeline, RowFilter, RuleContext, RunInfo, event_time, with_ill_typed,
};
use lakegate_privacy::{Mask, Sample, SuppressionList, scrub_metrics, suppressions};
use lakegate_reader::SchemaHints;
use lakegate_store::Object;
use lakegate_table::{Founder, TableState, Withdrawal, key_columns, known_columns};

use crate::delivery::claim_parts;
use crate::discover::landing_time;
use crate::duplicate;
use crate::input::Input;
use crate::keys::{self, Keys};
use crate::migrate::{finish_migration, migrate};
use crate::quarantine::EarlyRun;
use crate::run::RunOptions;
use crate::sink::{Destination, Finished, StagingSink};

pub(crate) struct Attempt<'a> {
    pub(crate) cx: DatasetContext<'a>,
    /// That of its ledger.
    pub(crate) key: &'a str,
    pub(crate) state: &'a KeyState,
    pub(crate) control: &'a Control,
    pub(crate) input: Input,
    pub(crate) mode: Mode<'a>,
    pub(crate) options: RunOptions<'a>,
}

/// Why an attempt is made. Each has the last commit on the same content, even if that has been superseded.
#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    Load(Option<&'a Commit>),
    Reprocess(Option<&'a Commit>),
    Replay(&'a Commit, ReplaySource<'a>),
}

#[derive(Clone, Copy)]
pub(crate) enum ReplaySource<'a> {
    /// All of the landing object, of which nothing has been released.
    Object,
    RowsOfObject(&'a RowFilter),
    Quarantine,
}

pub(crate) enum Prepared {
    Ready(Box<Commit>, Vec<Sample>),
    /// Another attempt has changed the schema or loaded some of the same keys, so the records have to be read again.
    Outdated,
    /// As the object is read today, it does not have the selected records.
    OtherRecords,
}

impl<'a> Mode<'a> {
    pub(crate) fn prior(self) -> Option<&'a Commit> {
        match self {
            Self::Load(prior) | Self::Reprocess(prior) => prior,
            Self::Replay(prior, _) => Some(prior),
        }
    }

    /// The commit whose work is done again, as opposed to one on content that has come back.
    fn repeated(self) -> Option<&'a Commit> {
        self.prior().filter(|prior| {
            !matches!(self, Self::Load(_)) || prior.marker().disposition == Disposition::Reopened
        })
    }

    /// The load whose quarantined records are being tried again, if that is all.
    fn load_to_extend(self) -> Option<&'a Commit> {
        if let Self::Replay(prior, _) = self { prior.result.loaded.then_some(prior) } else { None }
    }
}

impl Attempt<'_> {
    pub(crate) fn staging(&self, attempt: AttemptId) -> Staging {
        let folder = Ledger::of(self.cx).staging_folder(&KeyId::of(self.key), self.state.next_sequence());
        Staging::new(self.cx, &folder, attempt, self.options.dry_run)
    }

    /// Only a commit that is ready leaves anything in `staging`.
    pub(crate) fn prepare(&self, staging: &Staging) -> Result<Prepared> {
        let asker = || self.asker(staging);
        let Keys::Ready(keys) = keys::open(self.cx, self.control, asker, self.options.dry_run)? else {
            return Ok(Prepared::Outdated);
        };
        let prepared =
            match self.evaluate(staging, keys.as_deref(), suppressions(self.cx, self.control)?, None) {
                Err(error)
                    if !self.options.dry_run && keys.is_some_and(|keys| keys.is_outdated_by(&error)) =>
                {
                    Ok(Prepared::Outdated)
                }
                prepared => prepared,
            };
        if !matches!(&prepared, Ok(Prepared::Ready(commit, _)) if commit.result.loaded) {
            staging.discard();
        }
        prepared
    }

    /// A commit that holds the object, which is hashed but not parsed.
    pub(crate) fn refuse(&self, staging: &Staging, hold: Hold) -> Result<Prepared> {
        self.evaluate(staging, None, None, Some(hold))
    }

    fn evaluate(
        &self,
        staging: &Staging,
        keys: Option<&KeyIndex>,
        erased: Option<Arc<SuppressionList>>,
        refusal: Option<Hold>,
    ) -> Result<Prepared> {
        let Self { cx, key, mode, options, .. } = *self;
        let (dataset, source) = (cx.dataset, cx.dataset.source.join(self.landing_key()));
        let parts = self.input.parts();
        let (mut info, landed_at) = self.begin(&source);
        let table = TableState::load(cx)?;
        let shorter = self.shorter_version()?;
        let pipeline =
            Pipeline { keys, ..self.pipeline(&table, &info, landed_at, erased.clone(), shorter.is_some())? };
        let is_iceberg = table.metadata().iceberg.is_some();
        let id_of_run = || Ok::<_, Error>(run_id(&dataset.name, key, self.content()?.as_str()));
        let newer = parts.and_then(|parts| parts.newer.as_deref());
        let (mut evaluation, sink) = match refusal.or(newer.map(duplicate::hold)).or_else(|| parts?.hold()) {
            Some(hold) => (Evaluation::broken_off(hold, Rows::default()), None),
            None => {
                // Each row has the id of its run, so the object is hashed before it is read.
                let with_run = |metadata| Ok::<_, Error>((metadata, id_of_run()?));
                let iceberg = table.iceberg()?.map(with_run).transpose()?;
                let destination = Destination {
                    dataset,
                    table: &table,
                    iceberg,
                    key: self.landing_key(),
                    parts: self.input.part_locations(dataset),
                    landed_at,
                    forward: options.forward,
                    run: EarlyRun {
                        id: &id_of_run,
                        source: info.source.clone(),
                        object_bytes: self.input.entry().size,
                    },
                };
                pipeline.run(|schema, tags| StagingSink::new(staging, &destination, schema, tags))?
            }
        };
        match mode {
            Mode::Replay(_, ReplaySource::RowsOfObject(filter)) if filter.count() != evaluation.rows.read => {
                return Ok(Prepared::OtherRecords);
            }
            Mode::Replay(_, ReplaySource::Quarantine) => evaluation.notices.push(
                "the quarantined text was evaluated without the rest of its object, which a rule such as `IsUnique` \
                 then does not see"
                    .into(),
            ),
            _ => {}
        }
        if let Some(hold) = parts.and_then(|parts| parts.miscount(&evaluation)) {
            evaluation = Evaluation::broken_off(hold, evaluation.rows);
        }
        let mut delivery = parts.map(|parts| parts.delivery.clone());
        for part in delivery.iter_mut().flat_map(|it| &mut it.parts) {
            part.dialect = evaluation.other_dialects.remove(&dataset.source.join(&part.key));
        }
        let (entry, content) = (self.input.entry(), self.content()?);
        let (etag, size) = match mode {
            Mode::Replay(prior, _) => (prior.etag.clone(), prior.size),
            _ => (Etag::of(entry), Some(entry.size)),
        };
        info.run_id = run_id(&dataset.name, key, content.as_str());

        let mut passed_at = None;
        if let Some(turn) = options.turn {
            let is_tagged = sink.as_ref().is_some_and(StagingSink::is_tagged);
            let is_routine = mode.prior().is_none()
                && !self.state.has_loaded_records()
                && evaluation.widening.is_none()
                && (evaluation.hold.is_some()
                    || table.has_room_for(&evaluation.schema, evaluation.dialect.as_ref(), is_tagged));
            let Some(time) = turn.pass(is_routine.then_some(&content)) else { return Ok(Prepared::Outdated) };
            passed_at = Some(time);
        }

        let own = Claim { key: key.to_owned(), sequence: self.state.next_sequence() };
        let appends = dataset.delivery.as_ref().is_some_and(|it| it.mode == DeliveryMode::Append);
        if let Some(delivery) = delivery.as_ref().filter(|_| appends && mode.load_to_extend().is_none())
            && !options.dry_run
            && !claim_parts(cx, delivery, &own)?
        {
            return Ok(Prepared::Outdated);
        }
        let original = self.original(&table, &content, &own, &evaluation)?;
        if let Some(original) = &original {
            evaluation = Evaluation::broken_off(duplicate::hold(original), evaluation.rows);
        }

        // A later replay of the run has widened nothing.
        let widens_for = format!("{}-{}", info.run_id, info.generation);
        if let Some(mut widening) = evaluation.widening.take_if(|_| !options.dry_run)
            && evaluation.hold.is_none()
        {
            widening.widening.iter_mut().for_each(|(run, _)| run.clone_from(&widens_for));
            staging.discard();
            return match migrate(cx, self.control.migrations_done(), &widening) {
                Ok(_) => Ok(Prepared::Outdated),
                // As when a value that was loaded just now does not fit. The wider ones then wait in quarantine.
                Err(Error::Invalid(_) | Error::Catalog(ServiceError { is_transient: false, .. })) => {
                    let dataset = &Dataset { on_wider_value: OnWiderValue::Quarantine, ..dataset.clone() };
                    let (cx, control) = (DatasetContext { dataset, ..cx }, &finish_migration(cx)?);
                    Attempt { cx, control, input: self.input.clone(), ..*self }.prepare(staging)
                }
                Err(error) => Err(error),
            };
        }

        if let Some(clash) = sink.as_ref().and_then(StagingSink::clash)
            && evaluation.hold.is_none()
            && evaluation.widening.is_none()
        {
            // A migration changes the table before it changes the stored schema.
            if control(cx)?.migrations > self.control.migrations {
                return Ok(Prepared::Outdated);
            }
            evaluation = Evaluation::broken_off(clash, evaluation.rows);
        }

        let (mut action, mut withdrawn, mut outputs, mut precedents) =
            (Action::Hold, None, Vec::new(), Vec::new());
        if let Some(sink) = sink.filter(|_| evaluation.hold.is_none()) {
            let Finished { curated, quarantine, is_tagged } = sink.finish(&info, &mut evaluation)?;
            let dialect = evaluation.dialect.as_ref();
            // Each round knows more of the object's records than the one before, so this ends.
            if let Some(erased) = erased.as_ref().filter(|_| evaluation.rows.malformed > 0)
                && let Some(quarantine) = &quarantine
                && let Some(file) = staging.open(&quarantine.file)?
                && let Some(widened) = with_ill_typed(
                    cx,
                    erased,
                    file,
                    Origin { key, dialect, parts: delivery.as_ref().map_or(&[], |it| &it.parts) },
                )?
            {
                staging.discard();
                return self.evaluate(staging, keys, Some(widened), None);
            }
            // Until a record is curated nothing depends on the types, and a bad first object should not fix them.
            let grows = evaluation.rows.curated > 0 && !options.dry_run;
            let founder = Founder {
                key_id: KeyId::of(key),
                sequence: self.state.next_sequence(),
                attempt: staging.attempt(),
            };
            if grows && !table.grow_to(&evaluation.schema, dialect, is_tagged, founder)? {
                return Ok(Prepared::Outdated);
            }
            let removal = self.removal(&content, shorter, &mut evaluation)?;
            outputs = match &removal.superseded {
                // Its files may be merged with those of other runs.
                _ if is_iceberg => Vec::from_iter(curated.first().map(|_| dataset.curated.clone())),
                Some(superseded) => {
                    Withdrawal::plan(cx, superseded, &removal.files, &curated)?.targets(cx).collect()
                }
                None => curated.iter().map(|output| output.target(dataset)).collect(),
            };
            outputs.extend(quarantine.iter().map(|quarantine| quarantine.file.target(dataset)));
            // Last, since a rival with one of these keys now waits for the commit.
            if !keys.map_or(Ok(true), |keys| keys.claim(std::mem::take(&mut evaluation.new_keys)))? {
                return Ok(Prepared::Outdated);
            }
            precedents = std::mem::take(&mut evaluation.precedents);
            action =
                Action::Load { curated, quarantine, removes: removal.files, supersedes: removal.superseded };
            withdrawn = removal.withdrawn;
        }

        let samples = std::mem::take(&mut evaluation.samples).into_iter();
        let shown = Mask::of(cx.environment, dataset).location(&source);
        let samples = samples
            .map(|sample| if parts.is_some() { sample } else { Sample { source: shown.clone(), ..sample } })
            .collect();
        let has_released = mode.load_to_extend().is_some_and(|load| load.has_released)
            || (evaluation.hold.is_none() && evaluation.rows.curated + evaluation.rows.dropped > 0);
        let outputs = outputs.iter().map(Location::to_string).collect();
        let mut result = RunResult { withdrawn, ..evaluation.into_result(info, outputs) };
        if let Some(widened) = table.metadata().widenings.get(&widens_for).filter(|_| result.loaded) {
            result.widened.clone_from(widened);
        }
        if let Some(original) = original.filter(|_| dataset.on_duplicate == OnDuplicate::Skip) {
            (action, result) = (
                Action::Dismiss,
                duplicate::skipped(result, &format!("the same bytes are loaded as `{original}`")),
            );
        }
        if let Some(newer) = newer {
            let newer = Mask::for_storage(dataset).path(newer);
            (action, result) =
                (Action::Dismiss, duplicate::skipped(result, &format!("the snapshot of `{newer}` is newer")));
        }
        if let Some(erased) = erased.filter(|_| self.control.is_erasing()) {
            scrub_metrics(&erased, &mut result);
        }
        let commit = Commit {
            key: key.to_owned(),
            delivery,
            sequence: self.state.next_sequence(),
            content,
            etag,
            size,
            attempt: staging.attempt(),
            committed_at: passed_at.unwrap_or_else(Utc::now),
            erasures: self.control.erasures,
            migrations: self.control.migrations_done(),
            key_epoch: self.control.keys.number,
            precedents,
            loaded_before: mode.repeated().and_then(Commit::first_loaded_at),
            has_released,
            action,
            result,
        };
        Ok(Prepared::Ready(Box::new(commit), samples))
    }

    fn content(&self) -> Result<ContentHash> {
        if let Mode::Replay(prior, _) = self.mode { Ok(prior.content.clone()) } else { self.input.content() }
    }

    pub(crate) fn landing_key(&self) -> &str {
        self.input.parts().map_or(self.key, |parts| &parts.delivery.marker)
    }

    fn on_overwrite(&self) -> OnOverwrite {
        self.input.parts().map_or(self.cx.dataset.on_overwrite, |parts| parts.on_overwrite)
    }

    /// All that is known of the run before its object is read, and when that landed.
    fn begin(&self, source: &Location) -> (RunInfo, DateTime<Utc>) {
        let Self { cx, mode, .. } = *self;
        let repeated = mode.repeated().map(|prior| &prior.result);
        let landed_at = repeated
            .and_then(|result| result.landed_at)
            .unwrap_or_else(|| landing_time(cx, self.input.entry()));
        let started_at = self.options.turn.map_or_else(|| cx.now(), |turn| turn.started_at);
        let mut info = RunInfo::new(started_at, Some(cx.dataset), source);
        info.is_backfill = self.options.is_backfill || repeated.is_some_and(|result| result.backfill);
        info.event_time = event_time(cx.dataset, self.landing_key(), landed_at);
        info.landed_at = Some(landed_at);
        info.generation = mode.prior().map_or(0, Commit::next_generation);
        (info, landed_at)
    }

    fn pipeline<'s>(
        &'s self,
        table: &'s TableState,
        info: &RunInfo,
        landed_at: DateTime<Utc>,
        erased: Option<Arc<SuppressionList>>,
        has_grown: bool,
    ) -> Result<Pipeline<'s>> {
        let Self { cx: DatasetContext { environment, config, dataset }, mode, .. } = *self;
        let (quarantine_dialect, selection) = match mode {
            Mode::Replay(prior, ReplaySource::Quarantine) => (prior.quarantine_dialect().cloned(), None),
            Mode::Replay(_, ReplaySource::RowsOfObject(filter)) => (None, Some(filter)),
            _ => (None, None),
        };
        let (objects, parts) = (self.input.objects(), self.input.parts());
        // In a replay from quarantine, what is read of a single object lies elsewhere.
        let key_of = |location| {
            dataset.source.key_of(location).filter(|_| parts.is_some()).unwrap_or_else(|| self.key.to_owned())
        };
        let keys: Vec<_> =
            objects.iter().map(|it| (it.entry().location.clone(), key_of(&it.entry().location))).collect();
        let in_keys = keys
            .iter()
            .map(|(at, key)| (at.clone(), key_columns::values(dataset, Some(table.metadata()), key)))
            .collect();
        let other_dialects = parts.map(|parts| parts.dialects.clone()).unwrap_or_default();
        Ok(Pipeline {
            rule_context: RuleContext {
                environment,
                config: Some(config),
                dataset,
                base: config.location.parent(),
                data_time: info.event_time.unwrap_or(landed_at),
                is_backfill: info.is_backfill,
                replayed: mode.prior().map(|prior| prior.result.run_id.as_str()),
            },
            objects,
            known: SchemaHints {
                quarantine_dialect,
                other_dialects,
                in_keys,
                ..known_columns(dataset, Some(table))
            },
            now: info.started_at,
            hold: self
                .overwrite_hold()
                .filter(|_| !has_grown)
                .or(self.dedupe_hold()?)
                .or_else(|| keys.iter().find_map(|(_, key)| key_columns::hold(dataset, key))),
            erased,
            keys: None,
            selection,
            is_loaded: mode.load_to_extend().is_some(),
            // Nothing is learnt from how a batch is written.
            is_first: table.is_new() && !dataset.is_batch(self.key),
            table: Some((self.cx, table.metadata())),
        })
    }

    /// The key under which the same rows are loaded already. Otherwise this attempt has claimed them.
    fn original(
        &self,
        table: &TableState,
        content: &ContentHash,
        own: &Claim,
        evaluation: &Evaluation,
    ) -> Result<Option<String>> {
        if evaluation.hold.is_some() || evaluation.rows.read == 0 || self.state.has_loaded(content) {
            return Ok(None);
        }
        duplicate::original_of(self.cx, table.metadata(), content, own, self.options.dry_run)
    }

    /// The load of this local file from before more was written to its end.
    fn shorter_version(&self) -> Result<Option<&Marker>> {
        let Input::Object(object) = &self.input else { return Ok(None) };
        let entry = object.entry();
        let may_have_grown = matches!(entry.location, Location::Local(_))
            && self.cx.dataset.on_overwrite != OnOverwrite::Replace
            && self.mode.load_to_extend().is_none();
        let last_load = self.state.latest_markers().rfind(|marker| marker.disposition.has_loaded());
        let Some(marker) = last_load.filter(|_| may_have_grown) else { return Ok(None) };
        match Ledger::of(self.cx).read(&KeyId::of(self.key), marker.sequence)?.size {
            Some(size) if size < entry.size => {
                Ok((ContentHash::of_beginning(&**object, size)? == marker.content).then_some(marker))
            }
            _ => Ok(None),
        }
    }

    /// What a load of `content` takes the place of.
    fn removal(
        &self,
        content: &ContentHash,
        shorter: Option<&Marker>,
        evaluation: &mut Evaluation,
    ) -> Result<Removal> {
        if let Some(load) = self.mode.load_to_extend() {
            let files =
                Vec::from_iter(load.action.quarantine().map(|quarantine| quarantine.file.place.clone()));
            return Ok(Removal { files, ..Removal::default() });
        }
        // An export that fails often leaves an empty file.
        if self.on_overwrite() == OnOverwrite::Replace
            && evaluation.rows.read == 0
            && !matches!(self.mode, Mode::Reprocess(_))
        {
            let notice =
                "it has no records, and so replaces nothing; `lakegate retract` takes the earlier ones out";
            evaluation.notices.extend(self.state.has_loaded_records().then(|| notice.to_owned()));
            return Ok(Removal::default());
        }
        let Some((scope, content)) = self.scope(content, shorter) else { return Ok(Removal::default()) };
        let mut removal = Ledger::of(self.cx).supersede(&KeyId::of(self.key), self.state, scope, content)?;
        let outdates =
            self.input.parts().is_some_and(|parts| parts.outdates) && !self.state.has_loaded(content);
        removal.withdrawn.iter_mut().for_each(|it| it.outdated = outdates);
        removal
            .withdrawn
            .iter_mut()
            .try_for_each(|it| keys::note_duplicates(self.cx, self.control, self.key, it))?;
        Ok(removal)
    }

    /// Which commits a first load or a reprocess of `content` ends: those of the key, or those on some content.
    fn scope<'s>(
        &self,
        content: &'s ContentHash,
        shorter: Option<&'s Marker>,
    ) -> Option<(Scope, &'s ContentHash)> {
        let is_reprocess = matches!(self.mode, Mode::Reprocess(_));
        match (self.on_overwrite(), shorter) {
            (OnOverwrite::Replace, _) => Some((Scope::Key, content)),
            (_, Some(shorter)) => Some((Scope::Extends(shorter.sequence), &shorter.content)),
            (OnOverwrite::Hold, _) if is_reprocess && !self.state.has_loaded(content) => {
                Some((Scope::Key, content))
            }
            _ => is_reprocess.then_some((Scope::Content, content)),
        }
    }

    /// An object is no duplicate of what it takes the place of.
    fn asker(&self, staging: &Staging) -> Result<Asker> {
        let key_id = KeyId::of(self.key);
        let mut asker = Asker {
            attempt: Some((key_id.clone(), self.state.next_sequence(), staging.attempt())),
            extends: self.mode.load_to_extend().map(|load| load.result.run_id.clone()),
            first_loaded_at: self.mode.repeated().and_then(Commit::first_loaded_at),
            ..Asker::default()
        };
        if asker.extends.is_none() && self.state.has_loaded_records() {
            let content = self.content()?;
            let ended = self
                .scope(&content, self.shorter_version()?)
                .map(|(scope, content)| self.state.ended_by(scope, content));
            asker.supersedes.extend(ended.into_iter().flatten().map(|sequence| (key_id.clone(), sequence)));
        }
        Ok(asker)
    }

    fn overwrite_hold(&self) -> Option<Hold> {
        let is_in_doubt = self.on_overwrite() == OnOverwrite::Hold
            && self.state.has_loaded_records()
            && !matches!(self.mode, Mode::Reprocess(_))
            && self.mode.load_to_extend().is_none();
        let reason = "this key was loaded before with other content; set `on_overwrite` to `replace` if the new \
                      content is a correction, or to `append` if it is more data, and run again";
        is_in_doubt.then(|| Hold { cause: HoldCause::Overwrite, reason: reason.to_owned() })
    }

    fn has_only_firsts(&self) -> Result<bool> {
        let objects = self.input.objects();
        objects
            .iter()
            .try_fold(true, |all, lines| Ok(all && RowFilter::of(&**lines, &[], true)?.has_only_firsts()))
    }

    /// Without its object, nothing says whether a record that `dedupe_by` never saw has a duplicate in curated.
    fn dedupe_hold(&self) -> Result<Option<Hold>> {
        let is_in_doubt = matches!(self.mode, Mode::Replay(prior, ReplaySource::Quarantine) if prior.has_released)
            && !self.cx.dataset.dedupe_by.is_empty()
            && self.cx.dataset.dedupe_within == DedupeWithin::Object
            && !self.has_only_firsts()?;
        let reason = "`dedupe_by` cannot tell whether a copy of these records was loaded, since their object is \
                      gone or reads differently; restore it, or replay without `dedupe_by`";
        Ok(is_in_doubt.then(|| Hold { cause: HoldCause::CannotJudge, reason: reason.to_owned() }))
    }
}
