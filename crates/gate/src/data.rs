//! From a location that a user named to the objects behind it.

use std::sync::Arc;

use lakegate_config::{Config, Dataset, Reference};
use lakegate_engine::Past;
use lakegate_model::{Location, ReadOptions, is_hidden};
use lakegate_records::{Known, ReadError, Records};
use lakegate_store::{Error, Object, Store};

use crate::Environment;
use crate::layout::Layout;
use crate::objects::{Deferred, Watched};
use crate::table::{Table, known_columns};

/// The records of a file or a folder, read by the settings of `dataset`. With the config that it comes from,
/// they are also matched to its stored schema.
pub fn open_records(
    environment: &Environment,
    data: &Location,
    dataset: &Dataset,
    config: Option<&Config>,
) -> crate::Result<Records> {
    let objects = watched(environment, open_data(&environment.store, data)?);
    Ok(Records::open(objects, &dataset.read, &known_to(environment, dataset, config)?)?)
}

pub(crate) fn watched(environment: &Environment, objects: Vec<Arc<dyn Object>>) -> Vec<Arc<dyn Object>> {
    objects.into_iter().map(|object| Watched::without_hashing(object, &environment.progress)).collect()
}

pub(crate) fn known_to(
    environment: &Environment,
    dataset: &Dataset,
    config: Option<&Config>,
) -> crate::Result<Known> {
    let table = config
        .map(|config| Table::load(&*environment.store, &Layout::new(&config.lake, &dataset.name), dataset));
    Ok(known_columns(dataset, table.transpose()?.as_ref()))
}

/// The object at `location`, or else every object below it that is not hidden.
pub(crate) fn open_data(
    store: &Arc<dyn Store>,
    location: &Location,
) -> lakegate_store::Result<Vec<Arc<dyn Object>>> {
    let objects = objects_at(store, location)?;
    if objects.is_empty() { Err(Error::NotFound(location.clone())) } else { Ok(objects) }
}

fn objects_at(store: &Arc<dyn Store>, location: &Location) -> lakegate_store::Result<Vec<Arc<dyn Object>>> {
    if store.head(location)?.is_some() {
        return Ok(vec![store.open(location)?]);
    }
    let mut entries = store.list(location)?;
    entries.retain(|entry| location.key_of(&entry.location).is_some_and(|key| !is_hidden(&key)));
    Ok(entries.into_iter().map(|entry| Arc::new(Deferred::new(store, entry)) as _).collect())
}

/// The other data that a dataset's rules may name.
pub(crate) struct Surroundings<'a> {
    pub(crate) store: &'a Arc<dyn Store>,
    pub(crate) config: Option<&'a Config>,
    pub(crate) dataset: &'a Dataset,
    /// What a relative path in a rule starts from.
    pub(crate) base: Location,
}

impl Surroundings<'_> {
    pub(crate) fn reference(&self, alias: &str) -> Result<Option<Records>, ReadError> {
        let objects = match self.dataset.references.get(alias) {
            Some(Reference::Path(location)) => open_data(self.store, location),
            Some(Reference::Dataset(name)) => match self.config.and_then(|config| config.dataset(name)) {
                Some(other) => objects_at(self.store, &other.curated),
                None => return Ok(None),
            },
            None => return Ok(None),
        };
        // The dialect of the landing files says nothing about a reference.
        let options = ReadOptions { nulls: self.dataset.read.nulls.clone(), ..ReadOptions::default() };
        Records::open(objects.map_err(ReadError::Store)?, &options, &Known::default()).map(Some)
    }

    pub(crate) fn history(&self, limit: usize) -> Result<Vec<Past>, ReadError> {
        let Some(config) = self.config else { return Ok(Vec::new()) };
        let layout = Layout::new(&config.lake, &self.dataset.name);
        crate::history::latest(&**self.store, &layout, limit).map_err(ReadError::Store)
    }

    pub(crate) fn files(&self, path: &str) -> Result<Vec<Arc<dyn Object>>, ReadError> {
        let unreadable = |reason| ReadError::Unreadable { source: self.base.clone(), reason };
        objects_at(self.store, &self.base.resolve(path).map_err(unreadable)?).map_err(ReadError::Store)
    }
}
