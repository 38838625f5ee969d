//! Writing an object whose size is not known: one put if it stays small, else parts in the background.

use std::collections::VecDeque;
use std::io::{self, Write};

use aws_sdk_s3::types::CompletedPart;
use lakegate_store::{PutMode, Upload};

use super::multipart::Multipart;
use super::spool::Spool;
use super::{Address, Result};
use crate::failure::Failure;
use crate::runtime::{Task, block_on};

const PART_BYTES: usize = 8 << 20;
/// Parts grow after every so many, which lets S3's 10,000 hold 800 GiB.
const PARTS_OF_ONE_SIZE: usize = 500;

impl Address {
    pub(crate) fn upload(self) -> Box<dyn Upload> {
        Box::new(S3Upload {
            spool: Spool::new(self.s3.blocks.clone()),
            target: self,
            multipart: None,
            sent: Vec::new(),
            sending: VecDeque::new(),
            failure: None,
        })
    }
}

struct S3Upload {
    target: Address,
    spool: Spool,
    multipart: Option<Multipart>,
    sent: Vec<CompletedPart>,
    sending: VecDeque<Task<Result<CompletedPart, Failure>>>,
    /// Once a part is lost, the object must never be finished.
    failure: Option<Failure>,
}

impl S3Upload {
    fn part_count(&self) -> usize {
        self.sent.len() + self.sending.len()
    }

    fn append(&mut self, content: &[u8]) -> Result<usize, Failure> {
        if self.spool.len() >= PART_BYTES * (1 + self.part_count() / PARTS_OF_ONE_SIZE) {
            self.send_part()?;
        }
        self.spool.append(content).map_err(spool_failure)
    }

    /// Waits for a free place among the parts in flight, which holds back a writer that outruns the network.
    fn send_part(&mut self) -> Result<(), Failure> {
        let multipart = match &self.multipart {
            Some(started) => started.clone(),
            None => self.multipart.insert(block_on(Multipart::start(&self.target))?).clone(),
        };
        let place = block_on(self.target.s3.parts_in_flight.clone().acquire_owned());
        while let Some(done) = self.sending.pop_front_if(|part| part.is_finished()) {
            self.sent.push(done.wait()?);
        }
        let (number, content) = (self.part_count() as i32 + 1, self.spool.take().map_err(spool_failure)?);
        self.sending.push_back(Task::spawn(async move {
            let _place = place;
            multipart.send_part(number, content).await
        }));
        Ok(())
    }

    fn complete(&mut self, multipart: &Multipart) -> Result<(), Failure> {
        if self.spool.len() > 0 {
            self.send_part()?;
        }
        while let Some(part) = self.sending.pop_front() {
            self.sent.push(part.wait()?);
        }
        block_on(multipart.complete(std::mem::take(&mut self.sent)))?;
        self.multipart = None;
        Ok(())
    }
}

impl Write for S3Upload {
    fn write(&mut self, content: &[u8]) -> io::Result<usize> {
        let appended = self.failure.take().map_or_else(|| self.append(content), Err);
        appended.map_err(|failure| self.target.failed("write", self.failure.insert(failure).clone()).into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for S3Upload {
    fn finish(mut self: Box<Self>) -> Result<()> {
        if let Some(failure) = self.failure.take() {
            return Err(self.target.failed("write", failure));
        }
        if let Some(multipart) = self.multipart.clone() {
            return self.complete(&multipart).map_err(|failure| self.target.failed("write", failure));
        }
        let content = self.spool.take().map_err(|error| self.target.failed("write", spool_failure(error)))?;
        block_on(self.target.put(content, PutMode::Overwrite))
    }
}

impl Drop for S3Upload {
    fn drop(&mut self) {
        self.sending.clear();
        if let Some(unfinished) = &self.multipart {
            block_on(unfinished.abort());
        }
    }
}

fn spool_failure(error: io::Error) -> Failure {
    let folder = std::env::temp_dir();
    Failure::transient(format!(
        "cannot buffer it in `{}` ({error}); make room there, or set `TMPDIR`",
        folder.display()
    ))
}
