use std::collections::BTreeMap;

use lakegate_config::{Dataset, PartitionKey};
use lakegate_context::{DatasetContext, Doc, Error, Result};
use lakegate_ledger::{AttemptId, KeyId, Ledger, Sequence};
use lakegate_model::stored::Versioned;
use lakegate_model::{IcebergCatalog, Migration, Schema, Widened, find_column};
use lakegate_reader::{Dialect, SchemaHints};
use lakegate_store::Version;
use serde::{Deserialize, Serialize};

use crate::glue;
use crate::iceberg::IcebergTable;
use crate::identity::{Folders, check_outputs, check_source, check_vacant};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TableMetadata {
    pub(crate) version: u32,
    pub columns: Schema,
    pub partition_by: Vec<String>,
    /// None for plain Parquet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub iceberg: Option<IcebergCatalog>,
    /// Of the Iceberg table, once it is known to exist.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) table_uuid: Option<String>,
    /// The id of the last conversion that it has taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) conversion: Option<String>,
    /// How the first loaded object was written, and what later ones added. It settles what a short file leaves open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) dialect: Option<Dialect>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_tagged: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_provenance: bool,
    /// Its provenance includes positions in a stream.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_positions: bool,
    /// Whether every `name=value` folder of a landing key is a column, as it has been from the first load.
    #[serde(default)]
    pub(crate) takes_folders: bool,
    /// The Glue table that has been told of every partition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) catalogued_as: Option<String>,
    /// Absent in version 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) folders: Option<Folders>,
    /// The attempt that has made the table. Unless it also makes its commit, none of this counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) founder: Option<Founder>,
    /// The loads of version 1 have claimed their contents.
    #[serde(default)]
    pub has_claims: bool,
    /// The number of the last migration that it has taken.
    #[serde(default)]
    pub migrations: u32,
    /// By run id and generation, the columns that were widened for it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub widenings: BTreeMap<String, Vec<Widened>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Founder {
    pub key_id: KeyId,
    pub sequence: Sequence,
    pub attempt: AttemptId,
}

impl Founder {
    /// None while its number is free.
    fn has_committed(&self, cx: DatasetContext) -> Result<Option<bool>> {
        match Ledger::of(cx).entry(&self.key_id, self.sequence) {
            Ok(commit) => Ok(Some(commit.is_some_and(|commit| commit.attempt == self.attempt))),
            Err(Error::Store(lakegate_store::Error::NotFound(_))) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Versioned for TableMetadata {
    const VERSION: u32 = 2;
}

impl TableMetadata {
    pub fn document(cx: DatasetContext<'_>) -> Doc<'_, Self> {
        Doc::new(cx.store(), cx.paths().table())
    }

    /// None until a load has committed.
    pub fn stored(cx: DatasetContext) -> Result<Option<Self>> {
        Self::document(cx).get()?.map_or(Ok(None), |stored| stored.founded(cx))
    }

    /// As it is stored, unless its founder has not committed.
    pub fn founded(self, cx: DatasetContext) -> Result<Option<Self>> {
        let is_founded = self.founder.as_ref().map_or(Ok(Some(true)), |founder| founder.has_committed(cx))?;
        Ok((is_founded == Some(true)).then_some(self))
    }

    pub(crate) fn migrate(&mut self, migration: &Migration) {
        migration.apply_to(&mut self.columns);
        self.version = Self::VERSION;
        self.partition_by = migration.partition_by.clone().unwrap_or_else(|| self.partition_by.clone());
        self.widenings.extend(migration.widening.clone());
        if migration.reshapes() || migration.layout.is_some() {
            self.catalogued_as = None;
        }
        if let Some(conversion) = &migration.conversion {
            (self.iceberg, self.conversion) = (conversion.to.clone(), Some(conversion.id.clone()));
            self.folders.get_or_insert_with(Folders::unknown).curated = conversion.to_folder.clone().into();
        }
        self.table_uuid.take_if(|_| migration.conversion.is_some() || migration.is_from_landing);
        if migration.is_from_landing {
            (self.dialect, self.is_tagged, self.has_provenance, self.takes_folders) =
                (None, false, false, true);
            self.has_positions = false;
            self.widenings.clear();
        }
    }

    /// Whether this top-level column, or a field or a period of it, names folders.
    pub(crate) fn is_partitioned_by(&self, column: &str) -> bool {
        let mut keys = self.partition_by.iter().map(|key| PartitionKey::from(key.as_str()));
        keys.any(|key| {
            let paths =
                key.column().into_iter().flat_map(|path| [path, path.split('.').next().unwrap_or(path)]);
            find_column(paths, column).is_some()
        })
    }

    pub(crate) fn check_partitioning(&self, dataset: &Dataset) -> Result<()> {
        if self.partition_by == partition_by(dataset) {
            return Ok(());
        }
        Err(Error::PartitioningChanged { dataset: dataset.name.clone(), stored: self.partition_by.clone() })
    }
}

pub(crate) fn partition_by(dataset: &Dataset) -> Vec<String> {
    dataset.partition_by.iter().map(|key| key.to_string().to_lowercase()).collect()
}

pub struct TableState<'a> {
    cx: DatasetContext<'a>,
    stored: Option<TableMetadata>,
    /// Of the document, with the founder that it names. It may exist although nothing counts as stored.
    read: Option<(Version, Option<Founder>)>,
    /// What it begins as, while nothing is stored.
    initial: TableMetadata,
}

impl<'a> TableState<'a> {
    /// It is an error if the config contradicts the table, or would load it twice.
    pub fn load(cx: DatasetContext<'a>) -> Result<Self> {
        let (document, version) = TableMetadata::document(cx).read()?.unzip();
        let read = version.map(|version| (version, document.as_ref().and_then(|it| it.founder.clone())));
        let stored = document.map(|document| document.founded(cx)).transpose()?.flatten();
        match &stored {
            Some(stored) => {
                stored.check_partitioning(cx.dataset)?;
                check_outputs(cx, stored)?;
                stored.folders.iter().try_for_each(|folders| check_source(cx, folders))?;
            }
            None => check_vacant(cx)?,
        }
        let catalogued_as = glue::of(cx.environment, cx.dataset).map(|(_, name)| name.to_string());
        let (iceberg, columns) = match &stored {
            None => glue::beginning(cx)?,
            Some(metadata) if metadata.iceberg.is_some() || metadata.catalogued_as == catalogued_as => {
                Default::default()
            }
            // A table of plain Parquet has no place in another catalog.
            Some(_) if cx.dataset.catalog.is_some() => Default::default(),
            Some(_) => (None, glue::existing_columns(cx.environment, cx.dataset)?),
        };
        let initial = TableMetadata {
            version: TableMetadata::VERSION,
            columns,
            partition_by: partition_by(cx.dataset),
            iceberg,
            table_uuid: None,
            conversion: None,
            dialect: None,
            is_tagged: false,
            has_provenance: cx.dataset.provenance,
            has_positions: cx.dataset.provenance && cx.dataset.stream.is_some(),
            takes_folders: true,
            catalogued_as,
            folders: Some(Folders::of(cx)),
            founder: None,
            has_claims: true,
            migrations: 0,
            widenings: BTreeMap::new(),
        };
        Ok(Self { cx, stored, read, initial })
    }

    pub fn metadata(&self) -> &TableMetadata {
        self.stored.as_ref().unwrap_or(&self.initial)
    }

    pub fn is_new(&self) -> bool {
        self.stored.is_none()
    }

    /// The Iceberg table as a load finds it, or as it would begin. None for plain Parquet.
    pub fn iceberg(&self) -> Result<Option<lakegate_iceberg::Metadata>> {
        IcebergTable::of(self.cx, self.metadata())?.map(|table| table.draft()).transpose()
    }

    /// Stores that every load has claimed its content, and where the table lies.
    pub fn mark_claimed(&self) -> Result<()> {
        self.store(TableMetadata { has_claims: true, ..self.metadata().clone() }, None).map(drop)
    }

    fn store(&self, metadata: TableMetadata, founder: Option<Founder>) -> Result<bool> {
        let folders = self.initial.folders.clone();
        let metadata = TableMetadata { version: TableMetadata::VERSION, folders, founder, ..metadata };
        TableMetadata::document(self.cx)
            .swap(&metadata, self.read.as_ref().map(|(version, _)| version.clone()))
    }

    /// Whether [`Self::grow_to`] would leave the table as it is.
    pub fn has_room_for(&self, columns: &Schema, dialect: Option<&Dialect>, is_tagged: bool) -> bool {
        let current = self.metadata();
        !self.is_new()
            && current.founder.is_none()
            && self.is_enough(current, columns, self.dialect_after(dialect).as_ref(), is_tagged)
    }

    fn dialect_after(&self, later: Option<&Dialect>) -> Option<Dialect> {
        let first = self.metadata().dialect.as_ref();
        first.zip(later).map(|(first, later)| first.completed_by(later)).or_else(|| first.or(later).cloned())
    }

    fn is_enough(
        &self,
        metadata: &TableMetadata,
        columns: &Schema,
        dialect: Option<&Dialect>,
        is_tagged: bool,
    ) -> bool {
        metadata.columns == *columns
            && metadata.partition_by == self.metadata().partition_by
            && metadata.iceberg == self.metadata().iceberg
            && metadata.dialect.as_ref().zip(dialect).is_none_or(|(stored, own)| stored.agrees_with(own))
            && metadata.folders == self.initial.folders
            && (metadata.is_tagged || !is_tagged)
            && (metadata.has_provenance || !self.initial.has_provenance)
            && (metadata.has_positions || !self.initial.has_positions)
    }

    /// Makes `columns` the table's schema. False if another attempt has changed it in another way,
    /// in which case the records have to be typed again.
    pub fn grow_to(
        &self,
        columns: &Schema,
        dialect: Option<&Dialect>,
        is_tagged: bool,
        by: Founder,
    ) -> Result<bool> {
        if self.has_room_for(columns, dialect, is_tagged) {
            return Ok(true);
        }
        let (current, dialect) = (self.metadata(), self.dialect_after(dialect));
        if let (None, Some((_, Some(rival)))) = (&self.stored, &self.read) {
            if rival.has_committed(self.cx)?.is_none() {
                Ledger::of(self.cx).void(&rival.key_id, rival.sequence)?;
            }
            if rival.has_committed(self.cx)? == Some(true) {
                return Ok(false);
            }
        }
        let grown = TableMetadata {
            columns: columns.clone(),
            dialect: dialect.clone(),
            is_tagged: is_tagged || current.is_tagged,
            has_provenance: self.initial.has_provenance || current.has_provenance,
            has_positions: self.initial.has_positions || current.has_positions,
            ..current.clone()
        };
        if self.store(grown, self.is_new().then_some(by))? {
            return Ok(true);
        }
        Ok(TableMetadata::stored(self.cx)?
            .is_some_and(|winner| self.is_enough(&winner, columns, dialect.as_ref(), is_tagged)))
    }
}

pub fn known_columns(dataset: &Dataset, table: Option<&TableState>) -> SchemaHints {
    let metadata = table.map(TableState::metadata);
    SchemaHints {
        stored: metadata.map(|metadata| metadata.columns.clone()),
        declared: dataset.columns.clone(),
        aliases: dataset.aliases.clone(),
        ignored: dataset.ignore_columns.clone(),
        times: dataset.arriving_times(),
        on_new_column: dataset.on_new_column,
        rejects_tombstones: dataset.upsert.is_some() && dataset.delete_when().is_none(),
        dialect: metadata.and_then(|metadata| metadata.dialect.clone()),
        ..SchemaHints::default()
    }
}

/// The columns that the dataset's loads have stored. It is an error if its `partition_by` contradicts them.
pub fn stored_schema(cx: DatasetContext) -> Result<Option<Schema>> {
    if cx.store().head(&cx.paths().table())?.is_none() {
        return check_vacant(cx).map(|()| None);
    }
    Ok(TableState::load(cx)?.stored.map(|metadata| metadata.columns))
}
