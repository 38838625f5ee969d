//! Which record of each key wins. Candidates are spread over temporary files by key, and each file is sorted in memory.

use std::io::{self, BufWriter, IntoInnerError, Read, Seek, Write};

use lakegate_rules::keys::Key;
use tempfile::SpooledTempFile;

use crate::source::{Address, Origin};

/// With so many shares, a billion candidates take 300 MB at a time.
const SHARES: usize = 256;
const SHARE_BYTES_IN_MEMORY: usize = 128 << 10;
const KEY_BYTES: usize = size_of::<Key>();
/// The rank of a run, a line, an address, and whether it is a delete.
const PLACE_BYTES: usize = 4 + 8 + 9 + 1;

/// Each is its key, its `latest_by`, its place and its placeholders, so that their bytes sort them.
#[derive(Default)]
pub(crate) struct Candidates {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Candidate<'b>(&'b [u8]);

pub(crate) struct Contest(Vec<BufWriter<SpooledTempFile>>);

impl Candidates {
    pub(crate) fn push(
        &mut self,
        key: Key,
        order: &[u8],
        (rank, line): (u32, u64),
        Address { origin, file, row }: Address,
        is_delete: bool,
        placeholders: impl Iterator<Item = usize>,
    ) {
        let parts: [&[u8]; _] = [
            &key.to_be_bytes(),
            order,
            &rank.to_be_bytes(),
            &line.to_be_bytes(),
            &[origin as u8],
            &file.to_be_bytes(),
            &row.to_be_bytes(),
            &[is_delete.into()],
        ];
        parts.into_iter().for_each(|part| self.bytes.extend_from_slice(part));
        let start = self.bytes.len();
        self.bytes.extend(placeholders.flat_map(|column| (column as u32).to_be_bytes()));
        self.bytes.extend(((self.bytes.len() - start) as u32).to_be_bytes());
        self.ends.push(self.bytes.len());
    }
}

fn number(bytes: &[u8]) -> u32 {
    bytes.first_chunk().map_or(0, |number| u32::from_be_bytes(*number))
}

impl<'b> Candidate<'b> {
    /// Its `latest_by`, its place and its placeholders.
    fn parts(self) -> [&'b [u8]; 3] {
        let (rest, length) = self.0.split_at(self.0.len() - 4);
        let (rest, placeholders) = rest.split_at(rest.len() - number(length) as usize);
        let (order, place) = rest[KEY_BYTES..].split_at(rest.len() - KEY_BYTES - PLACE_BYTES);
        [order, place, placeholders]
    }

    pub(crate) fn order(self) -> &'b [u8] {
        self.parts()[0]
    }

    pub(crate) fn address(self) -> Address {
        let address = &self.parts()[1][12..];
        let origin = [Origin::Tombstones, Origin::Table, Origin::Log][usize::from(address[0])];
        Address { origin, file: number(&address[1..]), row: number(&address[5..]) }
    }

    pub(crate) fn is_delete(self) -> bool {
        self.parts()[1][PLACE_BYTES - 1] == 1
    }

    /// The columns whose values it lacks.
    pub(crate) fn placeholders(self) -> impl Iterator<Item = usize> {
        self.parts()[2].chunks(4).map(|column| number(column) as usize)
    }
}

impl Contest {
    pub(crate) fn new() -> Self {
        Self((0..SHARES).map(|_| BufWriter::new(SpooledTempFile::new(SHARE_BYTES_IN_MEMORY))).collect())
    }

    pub(crate) fn enter(&mut self, candidates: &Candidates) -> io::Result<()> {
        let mut start = 0;
        for end in &candidates.ends {
            let candidate = &candidates.bytes[std::mem::replace(&mut start, *end)..*end];
            let share = &mut self.0[usize::from(candidate[0])];
            share.write_all(&(candidate.len() as u32).to_be_bytes())?;
            share.write_all(candidate)?;
        }
        Ok(())
    }

    /// Gives the candidates of each key, the earliest first.
    pub(crate) fn decide(self, mut each: impl FnMut(&[Candidate])) -> io::Result<()> {
        let mut bytes = Vec::new();
        for share in self.0 {
            let mut share = share.into_inner().map_err(IntoInnerError::into_error)?;
            share.rewind()?;
            bytes.clear();
            share.read_to_end(&mut bytes)?;
            let (mut candidates, mut rest) = (Vec::new(), &bytes[..]);
            while let Some((length, more)) = rest.split_first_chunk() {
                let candidate;
                (candidate, rest) = more.split_at(u32::from_be_bytes(*length) as usize);
                candidates.push(Candidate(candidate));
            }
            candidates.sort_unstable();
            candidates.chunk_by(|a, b| a.0[..KEY_BYTES] == b.0[..KEY_BYTES]).for_each(&mut each);
        }
        Ok(())
    }
}
