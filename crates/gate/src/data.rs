//! From a location that a user named to the objects behind it.

use std::sync::Arc;

use lakegate_config::{Config, Dataset, Reference};
use lakegate_engine::Past;
use lakegate_model::{Location, ReadOptions, Schema, is_hidden};
use lakegate_records::{Known, ReadError, Records};
use lakegate_store::{Error, Object, Store};

use crate::Environment;
use crate::catalog::described;
use crate::layout::{Layout, read_document};
use crate::objects::{Deferred, Watched};
use crate::table::{Shape, Table, known_columns};

/// The records of a file or a folder, read by the settings of `dataset`. With the config that it comes from,
/// they are also matched to its stored schema.
pub fn open_records(
    environment: &Environment,
    data: &Location,
    dataset: &Dataset,
    config: Option<&Config>,
) -> crate::Result<Records> {
    let objects = watched(environment, open_data(&environment.store, data)?);
    Ok(Records::open(objects, &dataset.read, &known_to(environment, data, dataset, config)?)?)
}

/// The records that `dataset` has loaded, with the columns that a query engine would see.
pub fn open_curated(environment: &Environment, config: &Config, dataset: &Dataset) -> crate::Result<Records> {
    let objects = watched(environment, objects_at(&environment.store, &dataset.curated)?);
    let stored =
        read_document::<Shape>(&*environment.store, &Layout::new(&config.lake, &dataset.name).table())?;
    let table = stored.map(|(shape, _)| described(dataset, &shape));
    let stored = table.map(|table| Schema { columns: [table.columns, table.partition_keys].concat() });
    let known = Known { stored, root: Some(dataset.curated.clone()), ..Known::default() };
    let options = ReadOptions { limits: dataset.read.limits, ..ReadOptions::default() };
    Ok(Records::open(objects, &options, &known)?)
}

pub(crate) fn watched(environment: &Environment, objects: Vec<Arc<dyn Object>>) -> Vec<Arc<dyn Object>> {
    objects
        .into_iter()
        .map(|object| Arc::new(Watched::new(object, environment).without_hashing()) as _)
        .collect()
}

pub(crate) fn known_to(
    environment: &Environment,
    data: &Location,
    dataset: &Dataset,
    config: Option<&Config>,
) -> crate::Result<Known> {
    let table =
        config.map(|config| Table::load(environment, &Layout::new(&config.lake, &dataset.name), dataset));
    Ok(Known { root: Some(data.clone()), ..known_columns(dataset, table.transpose()?.as_ref()) })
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
    Ok(Deferred::all(store, entries))
}

/// The other data that a dataset's rules may name.
pub(crate) struct Surroundings<'a> {
    pub(crate) environment: &'a Environment,
    pub(crate) config: Option<&'a Config>,
    pub(crate) dataset: &'a Dataset,
    /// What a relative path in a rule starts from.
    pub(crate) base: Location,
}

impl Surroundings<'_> {
    pub(crate) fn reference(&self, alias: &str) -> Result<Option<Records>, ReadError> {
        match (self.dataset.references.get(alias), self.config) {
            (Some(Reference::Path(location)), _) => {
                let objects = open_data(&self.environment.store, location).map_err(ReadError::Store)?;
                // The dialect of the landing files says nothing about a reference.
                let options =
                    ReadOptions { nulls: self.dataset.read.nulls.clone(), ..ReadOptions::default() };
                Records::open(objects, &options, &Known { root: Some(location.clone()), ..Known::default() })
                    .map(Some)
            }
            (Some(Reference::Dataset(name)), Some(config)) if let Some(other) = config.dataset(name) => {
                open_curated(self.environment, config, other).map(Some).map_err(|error| match error {
                    crate::Error::Read(error) => error,
                    crate::Error::Store(error) => ReadError::Store(error),
                    error => {
                        ReadError::Unreadable { source: other.curated.clone(), reason: error.to_string() }
                    }
                })
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn history(&self, limit: usize) -> Result<Vec<Past>, ReadError> {
        let Some(config) = self.config else { return Ok(Vec::new()) };
        let layout = Layout::new(&config.lake, &self.dataset.name);
        crate::history::latest(&*self.environment.store, &layout, limit).map_err(ReadError::Store)
    }

    pub(crate) fn files(&self, path: &str) -> Result<Vec<Arc<dyn Object>>, ReadError> {
        let unreadable = |reason| ReadError::Unreadable { source: self.base.clone(), reason };
        objects_at(&self.environment.store, &self.base.resolve(path).map_err(unreadable)?)
            .map_err(ReadError::Store)
    }
}
