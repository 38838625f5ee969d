//! Kinesis, Kafka and Firehose through the gate.

pub use lakegate_config::StreamService;
use lakegate_config::{Dataset, Stream};
use lakegate_ingest::RunOptions;
use lakegate_model::text::printable;
pub use lakegate_model::{Message, Offset};
pub use lakegate_stream::{Batch, Buffer, Consumed, FirehoseRecord, ShardStatus, Transformed, Verdict};

use crate::delivery::{HoldUnread, gate_object};
use crate::{Error, Lake, Result, RunOutcome, Sink};

impl Lake {
    /// Whether a dataset has the stream of this name.
    pub fn takes_stream(&self, service: StreamService, name: &str) -> bool {
        self.readers_of(service, name).is_ok()
    }

    /// Lands the new messages of a batch and gates them, for each dataset that has its stream. After an error, the
    /// same messages have to be given again, in batches of any bounds.
    pub fn consume(&self, batch: &Batch, on_result: Sink<RunOutcome>) -> Result<Consumed> {
        let consume = |(dataset, stream)| {
            lakegate_stream::consume(self.cx(dataset), stream, batch, &mut |object, is_suspect| {
                let options = RunOptions { is_suspect, ..RunOptions::default() };
                let mut gated = gate_object(self.cx(dataset), object, options, HoldUnread::UnlessOutOfTime)?;
                let earlier = std::mem::take(&mut gated.earlier).into_iter().map(RunOutcome::new);
                for mut outcome in earlier.chain([gated]) {
                    self.mask(dataset, &mut outcome.result);
                    on_result(&outcome)?;
                }
                Ok(())
            })
        };
        // One dataset's error does not keep the messages from the others.
        let consumed: Vec<_> =
            self.readers_of(batch.service, &batch.stream)?.into_iter().map(consume).collect();
        consumed.into_iter().try_fold(Consumed::default(), |all, each| {
            let Consumed { landed, repeated } = each?;
            Ok(Consumed { landed: all.landed + landed, repeated: all.repeated + repeated })
        })
    }

    /// Judges the records of a Firehose buffer, and puts the bad ones into quarantine.
    pub fn transform(&self, buffer: &Buffer) -> Result<Transformed> {
        let (dataset, stream) = self.readers_of(StreamService::Firehose, &buffer.stream)?[0];
        let mut transformed = lakegate_stream::transform(self.cx(dataset.valid()?), stream, buffer)?;
        transformed.outcome.iter_mut().for_each(|outcome| self.mask(dataset, &mut outcome.result));
        Ok(transformed)
    }

    fn readers_of(&self, service: StreamService, name: &str) -> Result<Vec<(&Dataset, &Stream)>> {
        let streams =
            self.config.references_first().into_iter().filter_map(|it| Some((it, it.stream.as_ref()?)));
        let readers: Vec<_> = streams.filter(|(_, it)| (it.service, &*it.name) == (service, name)).collect();
        if readers.is_empty() {
            let (key, name) = (service.word(), printable(name));
            return Err(Error::NotFound(format!(
                "no dataset has this stream; add `{key} = \"{name}\"` under `[datasets.NAME.stream]`, and publish the config"
            )));
        }
        Ok(readers)
    }
}
