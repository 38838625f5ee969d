//! What one run reads: an object, or the parts of a delivery.

use std::sync::Arc;

use lakegate_config::Dataset;
use lakegate_context::{DatasetContext, Error, HashingObject, Result};
use lakegate_ledger::{Commit, ContentHash, Etag, KeyId, KeyState, Ledger, Marker};
use lakegate_model::Location;
use lakegate_store::{Entry, Object};

use crate::delivery::{Choice, Folder, Parts, choose};
use crate::discover::{accepted_key, open_if_present, open_landed};
use crate::run::RunOptions;

#[derive(Clone)]
pub(crate) enum Input {
    Object(Arc<HashingObject>),
    Parts(Arc<Parts>),
}

pub(crate) enum Opened<'s> {
    Input(Input),
    /// A delivery with nothing new, and its ETag.
    Settled(&'s Marker, Etag),
}

/// The key of the ledger that has the runs of the object at `location`.
pub fn ledger_key(cx: DatasetContext, location: &Location) -> Result<String> {
    let key = accepted_key(cx.dataset, location)?;
    let Some(delivery) = &cx.dataset.delivery else { return Ok(key) };
    let marker = if cx.dataset.is_marker(&key) { key } else { Folder::marker_of(cx, delivery, &key)? };
    Ok(delivery.ledger_key(&marker).to_owned())
}

/// The ETag of what lies in the place of `commit`'s object or delivery now.
pub(crate) fn current_etag(cx: DatasetContext, commit: &Commit) -> Result<Option<Etag>> {
    let entry = match cx.dataset.delivery.as_ref().filter(|_| cx.dataset.is_marker(commit.landing_key())) {
        Some(delivery) => Folder::at(cx, delivery, commit.landing_key())?.map(|folder| folder.entry()),
        None => cx.store().head(&cx.dataset.source.join(commit.landing_key()))?,
    };
    Ok(entry.as_ref().map(Etag::of))
}

/// Whether landing still has all that the commit of `marker` has loaded.
pub fn is_in_landing(cx: DatasetContext, key: &str, state: &KeyState, marker: &Marker) -> Result<bool> {
    let commit = Ledger::of(cx).read(&KeyId::of(key), marker.sequence)?;
    Ok(Input::of_commit(cx, &commit, state)?.is_some())
}

impl Input {
    /// `state` is that of the [`ledger_key`] of `location`.
    pub(crate) fn open<'s>(
        cx: DatasetContext,
        location: &Location,
        key: &str,
        state: &'s KeyState,
        options: RunOptions,
    ) -> Result<Opened<'s>> {
        let Some(delivery) = &cx.dataset.delivery else {
            let object = match options.forward {
                Some(forward) => Arc::clone(&forward.object),
                None => open_landed(cx, location, options.version_id)?,
            };
            return Ok(Opened::Input(Self::Object(HashingObject::new(object, cx.environment).into())));
        };
        let named = accepted_key(cx.dataset, location)?;
        let folder = Folder::around(cx, delivery, &named)?;
        let waits = |reason| Err(Error::Incomplete(folder.marker.location.parent(), reason));
        if delivery.ledger_key(&folder.key) != key {
            return waits("its marker has only just come".to_owned());
        }
        match choose(cx, delivery, &folder, state, options.reprocess.then_some(&named), None)? {
            Choice::Settled(marker) => Ok(Opened::Settled(marker, Etag::of(&folder.entry()))),
            Choice::Nothing => waits("it has no part that is left to gate".to_owned()),
            Choice::Waits(reason) => waits(reason),
            Choice::Takes(taken) => Ok(Opened::Input(Self::Parts(Parts::open(cx, &folder, taken)?.into()))),
        }
    }

    /// What `commit` was decided on, if landing still has that.
    pub(crate) fn of_commit(cx: DatasetContext, commit: &Commit, state: &KeyState) -> Result<Option<Self>> {
        let location = cx.dataset.source.join(commit.landing_key());
        match &commit.delivery {
            Some(delivery) if commit.result.loaded => {
                Ok(Parts::of_commit(cx, commit, delivery)?.map(|it| Self::Parts(it.into())))
            }
            // Parts that have come since make another run, which has these too.
            Some(_) => match Self::after_hold(cx, commit, state)? {
                Some(input) => Ok((input.content()? == commit.content).then_some(input)),
                None => Ok(None),
            },
            None => {
                let Some(object) = open_if_present(cx, &location)? else { return Ok(None) };
                let etag = Etag::of(object.entry());
                let is_same = etag == commit.etag
                    || state.content_with_etag(&etag) == Some(&commit.content)
                    || ContentHash::of(&object)? == commit.content;
                Ok(is_same.then_some(Self::Object(object)))
            }
        }
    }

    /// What the folder of a held delivery would give, if `commit` had not been made.
    pub(crate) fn after_hold(cx: DatasetContext, commit: &Commit, state: &KeyState) -> Result<Option<Self>> {
        let location = cx.dataset.source.join(commit.landing_key());
        let options = RunOptions { dry_run: true, ..RunOptions::default() };
        match Self::open(cx, &location, &commit.key, &state.without(&commit.content), options) {
            Ok(Opened::Input(input)) => Ok(Some(input)),
            Ok(Opened::Settled(..)) | Err(Error::Incomplete(..)) => Ok(None),
            Err(error) if error.is_missing(&location) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The records that `commit` has in its quarantine `file`.
    pub(crate) fn of_quarantine(
        cx: DatasetContext,
        commit: &Commit,
        file: Arc<HashingObject>,
    ) -> Result<Self> {
        Ok(match &commit.delivery {
            Some(delivery) => Self::Parts(Parts::of_quarantine(cx, commit, delivery, file)?.into()),
            None => Self::Object(file),
        })
    }

    pub(crate) fn entry(&self) -> &Entry {
        match self {
            Self::Object(object) => object.entry(),
            Self::Parts(parts) => &parts.entry,
        }
    }

    pub(crate) fn content(&self) -> Result<ContentHash> {
        match self {
            Self::Object(object) => ContentHash::of(object),
            Self::Parts(parts) => Ok(parts.content.clone()),
        }
    }

    pub(crate) fn objects(&self) -> Vec<Arc<dyn Object>> {
        match self {
            Self::Object(object) => vec![object.clone()],
            Self::Parts(parts) => parts.objects.clone(),
        }
    }

    pub(crate) fn parts(&self) -> Option<&Parts> {
        if let Self::Parts(parts) = self { Some(parts) } else { None }
    }

    /// Where each part of a delivery has landed.
    pub(crate) fn part_locations(&self, dataset: &Dataset) -> Vec<Location> {
        self.parts()
            .iter()
            .flat_map(|it| &it.delivery.parts)
            .map(|part| dataset.source.join(&part.key))
            .collect()
    }
}
