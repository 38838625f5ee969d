use lakegate_config::{Config, Dataset};
use lakegate_context::{Error, LakeContext, Result};
use lakegate_model::text::nearest;
use lakegate_pipeline::open_quarantine;
use lakegate_privacy::Mask;
use lakegate_reader::Records;
use lakegate_sql::TimeTravel;
use lakegate_upsert::UpsertTable;

use crate::monitoring;
use crate::sql::history;

#[derive(Clone, Copy)]
pub(crate) enum Table<'a> {
    Curated(&'a Dataset),
    /// Its upsert table, if lakegate keeps that.
    Latest(&'a Dataset),
    Snapshots(&'a Dataset),
    Quarantine(&'a Dataset),
    Monitoring(&'static str),
}

impl<'a> Table<'a> {
    /// Of two tables with one name, the first has it.
    pub(crate) fn all(config: &'a Config) -> impl Iterator<Item = (String, Self)> {
        let datasets = config.datasets.iter();
        let curated = datasets.clone().map(|dataset| (dataset.name.clone(), Self::Curated(dataset)));
        let quarantined = datasets
            .clone()
            .map(|dataset| (format!("quarantine.{}", dataset.name), Self::Quarantine(dataset)));
        let snapshots =
            datasets.clone().map(|dataset| (format!("snapshots.{}", dataset.name), Self::Snapshots(dataset)));
        let merged = datasets
            .clone()
            .filter_map(|dataset| Some((dataset, dataset.upsert.as_ref().filter(|it| it.is_local())?)));
        let latest = merged.flat_map(|(dataset, upsert)| {
            let names = [format!("latest.{}", dataset.name)]
                .into_iter()
                .chain(upsert.table().map(ToString::to_string));
            names.map(|name| (name, Self::Latest(dataset)))
        });
        let catalogued = datasets
            .filter_map(|dataset| Some((dataset.table.as_ref()?.to_string(), Self::Curated(dataset))));
        let monitoring =
            monitoring::TABLES.map(|name| (format!("system.monitoring.{name}"), Self::Monitoring(name)));
        curated.chain(quarantined).chain(catalogued).chain(latest).chain(snapshots).chain(monitoring)
    }

    /// The table, or else a message and the fix. Any catalog may stand before a dataset's `table`.
    pub(crate) fn named(config: &'a Config, name: &str) -> Result<Self, (String, String)> {
        let (_, name) = TimeTravel::split(name);
        let find = |name: &str| Self::all(config).find(|(known, _)| known.eq_ignore_ascii_case(name));
        let without_catalog =
            || find(name.split_once('.').map(|(_, rest)| rest).filter(|rest| rest.contains('.'))?);
        find(name).or_else(without_catalog).map(|(_, table)| table).ok_or_else(|| {
            let names: Vec<_> = Self::all(config).map(|(name, _)| name).collect();
            let guess = nearest(name, names.iter().map(String::as_str))
                .map(|near| format!("did you mean `{near}`? "));
            let help = format!("{}`SHOW TABLES` lists all that SQL can read", guess.unwrap_or_default());
            (format!("there is no table `{name}`"), help)
        })
    }

    pub(crate) fn kind(self) -> &'static str {
        match self {
            Self::Curated(_) => "curated",
            Self::Quarantine(_) => "quarantine",
            Self::Latest(_) => "upsert",
            Self::Snapshots(_) => "snapshots",
            Self::Monitoring(_) => "monitoring",
        }
    }

    pub(crate) fn dataset(self) -> Option<&'a Dataset> {
        match self {
            Self::Curated(dataset) | Self::Latest(dataset) | Self::Quarantine(dataset) => Some(dataset),
            Self::Snapshots(_) | Self::Monitoring(_) => None,
        }
    }

    /// Values are masked here, so that no expression ever sees one.
    pub(crate) fn open(self, lake: LakeContext, travel: Option<TimeTravel>) -> Result<Records> {
        match self {
            Self::Curated(dataset) => history::masked_records(lake.dataset(dataset), travel),
            _ if travel.is_some() => {
                Err(Error::Invalid("only a dataset's own table has earlier versions".into()))
            }
            Self::Latest(dataset) => {
                let table = UpsertTable::of(lake.dataset(dataset));
                let table = table
                    .ok_or_else(|| Error::NotFound(format!("`{}` has no upsert table", dataset.name)))?;
                Ok(Mask::of(lake.environment, dataset).records(&table.records()?))
            }
            Self::Snapshots(dataset) => history::snapshots(lake.dataset(dataset)),
            Self::Quarantine(dataset) => {
                Ok(Mask::of(lake.environment, dataset).records(&open_quarantine(lake.dataset(dataset))?))
            }
            Self::Monitoring(name) => monitoring::table(lake, name)?
                .map(|records| super::masking::masked(lake, name, records))
                .ok_or_else(|| Error::NotFound(format!("there is no table `system.monitoring.{name}`"))),
        }
    }
}
