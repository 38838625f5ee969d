//! What one correction and one retraction cost in lakes of different sizes, on a bucket in memory.
//!
//! `make bench-corrections`, or with the sizes as arguments.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use lakegate_config_store::load_config;
use lakegate_context::{Environment, LakeContext, Result};
use lakegate_ingest::{retract, run};
use lakegate_maintenance::recover;
use lakegate_model::Location;
use lakegate_store::memory::{MemoryStore, Transport};
use lakegate_store::{PutMode, Store};

/// As in the binaries.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const CONFIG: &str = "lake = 's3://lake'\n[datasets.d]\non_overwrite = 'replace'";

/// Enough for several checkpoints of the table's log, whose cost is thus part of the mean.
const REPEATS: usize = 64;

fn main() -> Result<()> {
    let sizes: Vec<usize> = std::env::args().filter_map(|size| size.parse().ok()).collect();
    println!("{:>8}  {:<10}  {:>6}  {:>8}", "objects", "work", "ms", "requests");
    if sizes.is_empty() { vec![1_000, 100_000] } else { sizes }.into_iter().try_for_each(measure)
}

fn measure(objects: usize) -> Result<()> {
    let (bucket, requests) = (MemoryStore::default(), Arc::new(AtomicU64::new(0)));
    let counted = Arc::clone(&requests);
    let environment = Environment::new(Arc::new(bucket.through(move |_| {
        counted.fetch_add(1, Ordering::Relaxed);
        Transport::Delivered
    })));
    let put = |key: String, content: String| {
        let object = Location::S3 { bucket: "lake".to_owned(), key };
        bucket.put(&object, content.into(), PutMode::Overwrite).map(|()| object)
    };
    let config = load_config(&environment, &put("lakegate.toml".to_owned(), CONFIG.to_owned())?)?;
    let cx = LakeContext { environment: &environment, config: &config }.dataset(&config.datasets[0]);
    let gate = |number, total| {
        run(cx, &put(format!("landing/d/{number}.csv"), format!("id,total\n{number},{total}\n"))?)
    };

    let runs = (0..objects).map(|number| Ok(gate(number, 1)?.result.run_id)).collect::<Result<Vec<_>>>()?;
    let time = |name: &str, work: &dyn Fn(usize) -> Result<()>| {
        recover(cx)?.into_iter().try_for_each(|outcome| outcome.map(drop))?;
        let (started, before) = (Instant::now(), requests.load(Ordering::Relaxed));
        (0..REPEATS).try_for_each(work)?;
        let milliseconds = started.elapsed().as_secs_f64() * 1000.0 / REPEATS as f64;
        let made = (requests.load(Ordering::Relaxed) - before) as f64 / REPEATS as f64;
        println!("{objects:>8}  {name:<10}  {milliseconds:>6.2}  {made:>8.1}");
        Result::<()>::Ok(())
    };
    time("correction", &|number| gate(number, 2).map(drop))?;
    time("retraction", &|number| retract(cx, &runs[REPEATS + number][..12], false).map(drop))
}
