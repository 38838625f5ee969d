//! A lake in a bucket in memory, with one dataset `d` whose first column is the number `id`.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use bytes::Bytes;
use lakegate_config::Config;
use lakegate_config_store::load_config;
use lakegate_context::{DatasetContext, Environment, Error, LakeContext, Result};
use lakegate_model::{Location, RunResult};
use lakegate_store::memory::{MemoryStore, Transport, WriteRequest};
use lakegate_store::{PutMode, Store};
use lakegate_table::Table;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::RowAccessor;

use crate::lake::{files_of, in_format, run_all};

/// The first column of the files that have been read, by their ETags. A reader looks very often.
static READ: LazyLock<Mutex<HashMap<String, Vec<u64>>>> = LazyLock::new(Mutex::default);
static CONFIGS: LazyLock<Mutex<HashMap<String, Arc<Config>>>> = LazyLock::new(Mutex::default);

/// Every bucket has these rules as `unique.dqdl`.
pub(crate) const UNIQUE_IN_DATASET: &str = r#"Rules = [IsUnique "k" labels=["scope"="dataset"]]"#;

pub(crate) type Bucket = BucketOf<false>;

pub(crate) struct BucketOf<const ICEBERG: bool> {
    pub(crate) store: MemoryStore,
    config: Mutex<Arc<Config>>,
}

pub(crate) fn at(key: &str) -> Location {
    Location::S3 { bucket: "lake".to_owned(), key: key.to_owned() }
}

fn config_of(settings: &str) -> Arc<Config> {
    let load = || {
        let (store, text) = (MemoryStore::default(), format!("lake = 's3://lake'\n[datasets.d]\n{settings}"));
        store.put(&at("lakegate.toml"), text.into(), PutMode::Create).unwrap();
        store.put(&at("unique.dqdl"), UNIQUE_IN_DATASET.into(), PutMode::Create).unwrap();
        Arc::new(load_config(&Environment::new(Arc::new(store)), &at("lakegate.toml")).unwrap())
    };
    Arc::clone(CONFIGS.lock().unwrap().entry(settings.to_owned()).or_insert_with(load))
}

impl<const ICEBERG: bool> BucketOf<ICEBERG> {
    /// `settings` is the body of `[datasets.d]`.
    pub(crate) fn new(settings: &str) -> Self {
        Self { store: MemoryStore::default(), config: Mutex::new(config_of(&in_format(ICEBERG, settings))) }
    }

    pub(crate) fn configure(&self, settings: &str) {
        *self.config.lock().unwrap() = config_of(&in_format(ICEBERG, settings));
    }

    pub(crate) fn land(&self, key: &str, content: &str) -> Location {
        let object = at(&format!("landing/d/{key}"));
        self.store.put(&object, content.to_owned().into(), PutMode::Overwrite).unwrap();
        object
    }

    /// Lands an object, and delivers its event.
    #[track_caller]
    pub(crate) fn gate(&self, key: &str, content: &str) -> RunResult {
        let object = self.land(key, content);
        self.operate(|cx| lakegate_ingest::run(cx, &object)).result
    }

    pub(crate) fn with<T>(&self, client: MemoryStore, work: impl FnOnce(DatasetContext) -> T) -> T {
        self.within(&Environment::new(Arc::new(client)), work)
    }

    pub(crate) fn within<T>(&self, environment: &Environment, work: impl FnOnce(DatasetContext) -> T) -> T {
        let config = Arc::clone(&self.config.lock().unwrap());
        work(LakeContext { environment, config: &config }.dataset(&config.datasets[0]))
    }

    /// The same without faults, for work that must succeed.
    #[track_caller]
    pub(crate) fn operate<T>(&self, work: impl FnOnce(DatasetContext) -> Result<T>) -> T {
        self.with(self.store.clone(), work).unwrap()
    }

    #[track_caller]
    pub(crate) fn run(&self) {
        self.operate(run_all);
    }

    /// What the hourly function does.
    #[track_caller]
    pub(crate) fn recover(&self) {
        self.operate(|cx| lakegate_maintenance::Job::Recover(cx.dataset).run(cx.lake()));
    }

    /// A client that calls `hook` before each request, with its number, and the count of its requests.
    pub(crate) fn client(
        &self,
        hook: impl Fn(usize, Option<&WriteRequest>) -> Transport + Send + Sync + 'static,
    ) -> (MemoryStore, impl Fn() -> usize + 'static) {
        let sent = Arc::new(AtomicUsize::new(0));
        let counted = Arc::clone(&sent);
        let client = self.store.through(move |write| hook(counted.fetch_add(1, Ordering::Relaxed), write));
        (client, move || sent.load(Ordering::Relaxed))
    }

    /// The records in curated as a query engine finds them, in order.
    pub(crate) fn curated(&self) -> Vec<u64> {
        self.numbers_in(self.curated_files(), first_column)
    }

    /// The same in every Parquet file of that folder, whether or not a query reads it.
    pub(crate) fn stored_ids(&self) -> Vec<u64> {
        self.ids_below(&["curated/d"])
    }

    pub(crate) fn ids_below(&self, folders: &[&str]) -> Vec<u64> {
        let files = folders.iter().flat_map(|folder| self.files_in(folder));
        self.numbers_in(files.filter(|file| file.name().ends_with(".parquet")).collect(), first_column)
    }

    fn curated_files(&self) -> Vec<Location> {
        files_of(&Environment::new(Arc::new(self.store.clone())), &at("curated/d"))
    }

    fn files_in(&self, folder: &str) -> Vec<Location> {
        self.store.list(&at(folder)).unwrap().into_iter().map(|entry| entry.location).collect()
    }

    pub(crate) fn quarantined(&self) -> Vec<u64> {
        let number = |line: &str| {
            let line: serde_json::Value = serde_json::from_str(line).unwrap();
            line["raw"].as_str().unwrap().split(',').next().unwrap().parse().unwrap()
        };
        self.numbers_in(self.files_in("quarantine/d"), |file| {
            str::from_utf8(&file).unwrap().lines().map(number).collect()
        })
    }

    fn numbers_in(&self, files: Vec<Location>, read: impl Fn(Bytes) -> Vec<u64>) -> Vec<u64> {
        let of_file = |location| {
            let Some((content, version)) = self.store.get(&location).unwrap() else { return Vec::new() };
            READ.lock().unwrap().entry(version.0).or_insert_with(|| read(content)).clone()
        };
        let mut numbers: Vec<_> = files.into_iter().flat_map(of_file).collect();
        numbers.sort_unstable();
        numbers
    }

    /// The types that the curated files have for a column.
    pub(crate) fn types_of(&self, column: &str) -> BTreeSet<String> {
        let files = self.curated_files().into_iter();
        let type_in = |file: Location| {
            let reader = SerializedFileReader::new(self.store.get(&file).unwrap().unwrap().0).unwrap();
            let columns = reader.metadata().file_metadata().schema_descr().columns();
            Some(columns.iter().find(|it| it.name() == column)?.physical_type().to_string())
        };
        files.filter_map(type_in).collect()
    }

    /// The records as `lakegate sql` finds them.
    pub(crate) fn queried(&self) -> Vec<u64> {
        let mut numbers = Vec::new();
        self.operate(|cx| {
            Table::of(cx).snapshot()?.records()?.scan(Ok::<_, Error>, |batch| {
                let first =
                    batch.records.column_by_name("id").map(|column| column.as_primitive::<Int64Type>());
                numbers.extend(first.into_iter().flatten().flatten().map(|number| number as u64));
                Ok(())
            })
        });
        numbers.sort_unstable();
        numbers
    }

    /// What `reconcile` and `status` find wrong or unfinished.
    pub(crate) fn complaints(&self) -> Vec<String> {
        let books =
            self.operate(|cx| lakegate_maintenance::reconcile(cx, Some(chrono::DateTime::UNIX_EPOCH)));
        let unfinished = self.operate(lakegate_ingest::status).unfinished.into_iter();
        books
            .differences
            .iter()
            .map(|it| format!("{it:?}"))
            .chain(unfinished.map(|it| format!("{it:?}")))
            .collect()
    }

    /// The objects outside landing that have `text` in the clear.
    pub(crate) fn traces(&self, text: &str) -> Vec<Location> {
        let objects = self.store.list(&at("")).unwrap().into_iter().map(|entry| entry.location);
        let has_text = |object: &Location| {
            String::from_utf8_lossy(&self.store.get(object).unwrap().unwrap().0).contains(text)
        };
        objects.filter(|object| !at("landing").contains(object)).filter(has_text).collect()
    }
}

/// A file of position deletes has none.
fn first_column(file: Bytes) -> Vec<u64> {
    let reader = SerializedFileReader::new(file).unwrap();
    if reader.metadata().file_metadata().schema_descr().column(0).name() == "file_path" {
        return Vec::new();
    }
    reader.get_row_iter(None).unwrap().map(|row| row.unwrap().get_long(0).unwrap() as u64).collect()
}

pub(crate) type Rival<const ICEBERG: bool = false> = fn(&BucketOf<ICEBERG>) -> Transport;

/// Does `work` on the bucket that `prepare` gives, once for each of its requests. Before that request `rival` acts,
/// and says what becomes of it and of the later ones. `check` gets the outcome, and the request's number.
pub(crate) fn at_each_request<T, const ICEBERG: bool>(
    prepare: impl Fn() -> BucketOf<ICEBERG>,
    work: impl Fn(DatasetContext) -> Result<T>,
    rival: Rival<ICEBERG>,
    check: impl Fn(&BucketOf<ICEBERG>, Result<T>, usize),
) {
    for chosen in 0.. {
        let (bucket, fate) = (Arc::new(prepare()), Mutex::new(Transport::Delivered));
        let shared = Arc::clone(&bucket);
        let (client, sent) = bucket.client(move |request, _| {
            let mut fate = fate.lock().unwrap();
            if request == chosen {
                *fate = on_own_thread(|| rival(&shared));
            }
            *fate
        });
        let outcome = bucket.with(client, &work);
        if sent() <= chosen {
            return assert!(chosen > 3, "the work makes only {chosen} requests");
        }
        check(&bucket, outcome, chosen);
    }
}

/// For what a client's hook does under a lock. A worker of `par_map` that waited for another would meanwhile take up
/// its next request, and so come back to that lock.
pub(crate) fn on_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub(crate) fn crash<const ICEBERG: bool>(_: &BucketOf<ICEBERG>) -> Transport {
    Transport::RequestLost
}
