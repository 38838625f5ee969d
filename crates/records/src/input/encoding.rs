//! Character encodings. Everything downstream reads UTF-8.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::Stream;

/// Stands in for what cannot be decoded. It is no UTF-8, so its record is quarantined.
const UNDECODABLE: u8 = 0xff;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Charset {
    encoding: &'static Encoding,
    mark_bytes: usize,
    /// Nothing says so yet: the text may still turn out to be Windows-1252.
    pub(crate) is_assumed: bool,
}

impl Charset {
    pub(crate) const WINDOWS_1252: Self = Self { encoding: WINDOWS_1252, mark_bytes: 0, is_assumed: false };

    pub(crate) fn named(label: &str) -> Result<Self, String> {
        let encoding = Encoding::for_label_no_replacement(label.replace('_', "-").as_bytes())
            .or_else(|| Encoding::for_label_no_replacement(label.as_bytes()))
            .or_else(|| label.eq_ignore_ascii_case("latin-1").then_some(WINDOWS_1252));
        let unknown = || {
            format!("unknown encoding `{label}`; write a label such as `utf-8`, `utf-16le` or `windows-1252`")
        };
        Ok(Self { encoding: encoding.ok_or_else(unknown)?, mark_bytes: 0, is_assumed: false })
    }

    /// A byte-order mark wins over `configured`.
    pub(crate) fn detect(head: &[u8], configured: Option<Self>) -> Self {
        if let Some((encoding, mark_bytes)) = Encoding::for_bom(head) {
            return Self { encoding, mark_bytes, is_assumed: false };
        }
        let pairs = head.as_chunks::<2>().0;
        let is_ascii_in = |low: usize| {
            let is_ascii = |pair: &&[u8; 2]| pair[1 - low] == 0 && matches!(pair[low], b'\t'..=b'~');
            pairs.iter().take(64).filter(is_ascii).count() * 3 > pairs.len().min(64) * 2
        };
        let encoding = [UTF_16LE, UTF_16BE].into_iter().enumerate().find(|&(low, _)| is_ascii_in(low));
        let encoding = encoding.map_or(UTF_8, |(_, encoding)| encoding);
        configured.unwrap_or(Self { encoding, mark_bytes: 0, is_assumed: encoding == UTF_8 })
    }

    pub(crate) const UTF_8: Self = Self { encoding: UTF_8, mark_bytes: 0, is_assumed: false };

    /// One record in UTF-8, if it is not that already and is valid in this encoding.
    pub(crate) fn repaired(self, record: Vec<u8>) -> Vec<u8> {
        let is_worth_trying = self.encoding.is_ascii_compatible() && str::from_utf8(&record).is_err();
        let decoded = is_worth_trying
            .then(|| self.encoding.decode_without_bom_handling_and_without_replacement(&record))
            .flatten();
        decoded.map(|text| text.into_owned().into_bytes()).unwrap_or(record)
    }

    pub(crate) fn name(self) -> String {
        self.encoding.name().to_lowercase()
    }

    pub(crate) fn decoded<'a>(self, mut stream: Stream<'a>) -> io::Result<Stream<'a>> {
        stream.read_exact(&mut [0; 3][..self.mark_bytes])?;
        if self.encoding == UTF_8 {
            return Ok(stream);
        }
        let decoder = Some(self.encoding.new_decoder_without_bom_handling());
        Ok(Box::new(Decoded {
            source: BufReader::with_capacity(1 << 16, stream),
            decoder,
            ready: io::Cursor::default(),
        }))
    }
}

struct Decoded<'a> {
    source: BufReader<Stream<'a>>,
    /// Gone once the source has ended.
    decoder: Option<Decoder>,
    ready: io::Cursor<Vec<u8>>,
}

impl Read for Decoded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.position() == self.ready.get_ref().len() as u64 {
            let Some(decoder) = &mut self.decoder else { return Ok(0) };
            let input = self.source.fill_buf()?;
            let (is_last, mut text, mut rest) = (input.is_empty(), vec![0; input.len() * 3 + 16], input);
            let mut length = 0;
            loop {
                let (result, read, written) =
                    decoder.decode_to_utf8_without_replacement(rest, &mut text[length..], is_last);
                (rest, length) = (&rest[read..], length + written);
                match result {
                    DecoderResult::Malformed(..) if is_last => {
                        return Err(io::ErrorKind::UnexpectedEof.into());
                    }
                    DecoderResult::Malformed(..) => text[length] = UNDECODABLE,
                    DecoderResult::InputEmpty | DecoderResult::OutputFull => break,
                }
                length += 1;
            }
            let consumed = input.len() - rest.len();
            self.source.consume(consumed);
            text.truncate(length);
            self.ready = io::Cursor::new(text);
            self.decoder.take_if(|_| is_last);
        }
        self.ready.read(buffer)
    }
}

/// Tells Windows-1252 from UTF-8 with some damage, by the runs of bytes past ASCII in a whole object.
#[derive(Default)]
pub(crate) struct Census {
    run: Vec<u8>,
    utf8: u64,
    western: u64,
    neither: u64,
}

impl Census {
    /// Western words have few accents in a row. Longer runs are another script, or no text.
    const LONGEST_WESTERN_RUN: usize = 3;

    pub(crate) fn is_windows_1252(mut stream: impl Read) -> io::Result<bool> {
        let mut census = Self::default();
        io::copy(&mut stream, &mut census)?;
        census.end_run();
        Ok(census.western > 4 * (census.utf8 + census.neither))
    }

    fn end_run(&mut self) {
        let run = self.run.as_slice();
        let is_utf8 = str::from_utf8(run).map_or_else(|error| error.valid_up_to() > 8, |_| true);
        let is_unused = |byte: &u8| matches!(byte, 0x81 | 0x8d | 0x8f | 0x90 | 0x9d | 0xff);
        match run.len() {
            0 => {}
            _ if is_utf8 => self.utf8 += 1,
            ..=Self::LONGEST_WESTERN_RUN if !run.iter().any(is_unused) => self.western += 1,
            _ => self.neither += 1,
        }
        self.run.clear();
    }
}

impl io::Write for Census {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for &byte in bytes {
            if !byte.is_ascii() && self.run.len() < 16 {
                self.run.push(byte);
            } else if byte.is_ascii() && !self.run.is_empty() {
                self.end_run();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
