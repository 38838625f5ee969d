//! Records from memory. They land as an object first, so that all that holds for files holds for them.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use lakegate_config::OnOverwrite;
use lakegate_model::Format;
use lakegate_reader::write_arrow_stream;
use lakegate_store::Error::Conflict;
use lakegate_store::PutMode;

use crate::error::reject;
use crate::{Lake, Result, Run, RunOutcome};

impl Lake {
    /// Lands the records as `KEY.arrow` in the dataset's source, and gates that. The same records under the same key
    /// give the stored result again.
    pub fn load(
        &self,
        dataset: &str,
        key: &str,
        schema: &SchemaRef,
        batches: &[RecordBatch],
    ) -> Result<RunOutcome> {
        let (dataset, name) = (self.dataset(dataset)?, format!("{key}.arrow"));
        if dataset.delivery.is_some() {
            reject!(
                "`{}` takes whole deliveries; write the parts and their marker to its source",
                dataset.name
            );
        }
        if dataset.read.format.is_some_and(|format| format != Format::Arrow) {
            reject!(
                "`{}` takes only files of its `format`; remove that setting, or land such a file",
                dataset.name
            );
        }
        if key.split(['/', '\\']).any(|part| matches!(part, "" | "." | "..")) || !dataset.accepts(&name) {
            reject!(
                "`{}` would not take an object named `{name}`; choose a key such as `2026-01-31`, and see `include`",
                dataset.name
            );
        }
        let (store, target, mut content) = (&self.environment.store, dataset.source.join(&name), Vec::new());
        write_arrow_stream(schema, batches, &mut content)?;
        let content = content.into();
        match store.put(&target, Clone::clone(&content), PutMode::Create) {
            Err(Conflict(_)) if store.get(&target)?.is_some_and(|(landed, _)| landed == content) => {}
            // The object in landing may be the only copy of records that are held.
            Err(Conflict(_)) if dataset.on_overwrite == OnOverwrite::Hold => {
                reject!("the key `{key}` has other records already; choose another, or set `on_overwrite`")
            }
            Err(Conflict(_)) => store.put(&target, content, PutMode::Overwrite)?,
            put => put?,
        }
        let run =
            Run { dataset: Some(dataset.name.clone()), objects: vec![target.to_string()], ..Run::default() };
        let mut outcome = None;
        let mut summary = self.run(&run, &mut |gated| {
            outcome = Some(gated.clone());
            Ok(())
        })?;
        match (summary.errors.pop(), outcome) {
            (Some(error), _) => Err(error),
            (None, Some(outcome)) => Ok(outcome),
            (None, None) => {
                reject!("`{}` is paused; the records have landed, and wait for `resume`", dataset.name)
            }
        }
    }
}
