//! One object, with its format and dialect found out. A format is added here.

use std::io::Read;
use std::sync::Arc;

use lakegate_model::{Format, Location};
use lakegate_store::Object;

use crate::csv::Csv;
use crate::error::Stop;
use crate::infer::{Evidence, Observer};
use crate::input::{Census, Charset, Chunk, Chunks, Flaw, Stage, Stream, foreign_format, peek, unpacked};
use crate::json::{self, Json};
use crate::parquet::{Parquet, Rows};
use crate::typing::{BatchBuilder, Findings, Typing};
use crate::{Batch, Dialect, Known, set_aside};

const HEAD_BYTES: usize = 64 << 10;
/// A chunk has at most this many values once it is typed, however short its records are.
const CHUNK_VALUES: usize = 1 << 20;

pub(crate) struct Source {
    object: Arc<dyn Object>,
    charset: Charset,
    layout: Layout,
    /// The object is a quarantine file, and the layout is that of the records in it.
    is_set_aside: bool,
    pub(crate) dialect: Dialect,
    pub(crate) notices: Vec<String>,
}

enum Layout {
    Csv(Csv),
    Json(Json),
    Parquet(Parquet),
}

/// A share of an object that can be worked on by itself.
pub(crate) enum Piece {
    Text(Chunk),
    Rows(Rows),
}

pub(crate) type Pieces<'a> = Box<dyn Iterator<Item = Result<Piece, Stop>> + Send + 'a>;

impl Source {
    pub(crate) fn detect(object: &Arc<dyn Object>, observer: &Observer, known: &Known) -> Result<Self, Stop> {
        let configured =
            observer.options.encoding.as_deref().map(Charset::named).transpose().map_err(Stop::Unreadable)?;
        let Some(dialect) = known.set_aside.clone() else {
            return Self::detect_in(object, configured, observer, known);
        };
        let layout =
            dialect.csv.as_ref().map_or(Layout::Json(Json::LINES), |csv| Layout::Csv(Csv::of_records(csv)));
        let charset = configured.unwrap_or(Charset::UTF_8);
        Ok(Self {
            object: Arc::clone(object),
            charset,
            layout,
            is_set_aside: true,
            dialect,
            notices: Vec::new(),
        })
    }

    fn detect_in(
        object: &Arc<dyn Object>,
        charset: Option<Charset>,
        observer: &Observer,
        known: &Known,
    ) -> Result<Self, Stop> {
        let (options, name) = (observer.options, lower_name(&**object));
        let (content, compression) = unpacked(object.stream()?, &name)?;
        let (head, content) = peek(content, 512)?;
        let (charset, mut notices) = (Charset::detect(&head, charset), Vec::new());

        let is_parquet = matches!(head[..], [b'P', b'A', b'R', b'1', ref rest @ ..] if rest.first().is_none_or(|&byte| !(b' '..=b'~').contains(&byte) && byte != b'\n' && byte != b'\r'));
        let (layout, format) =
            if options.format.map_or(is_parquet, |format| format == Format::Parquet && !head.is_empty()) {
                if !head.starts_with(b"PAR1") {
                    return Err(Stop::Unreadable("it is no Parquet file; check `format`".into()));
                }
                (Layout::Parquet(Parquet::open(object, !compression.is_empty())?), Format::Parquet)
            } else {
                let (text, stage) = beginning(
                    charset.decoded(content)?,
                    options.limits.record_bytes,
                    options.skip_rows.unwrap_or(0),
                )?;
                let is_forced = options.format.is_some() && options.encoding.is_some();
                if let Some(foreign) = foreign_format(&head, &text).filter(|_| !is_forced) {
                    return Err(Stop::Unreadable(foreign));
                }
                let is_damaged = str::from_utf8(&text)
                    .is_err_and(|error| error.error_len().is_some() || stage == Stage::End);
                if is_damaged && let Some(western) = Self::if_western(object, charset, observer, known)? {
                    return Ok(western);
                }
                let text = String::from_utf8_lossy(&text);
                let is_named_json = [".json", ".ndjson"].iter().any(|extension| name.contains(extension));
                let is_json = || {
                    Json::begins(&text)
                        || options.records_path.is_some()
                        || (is_named_json && text.trim_start().starts_with(['{', '[']))
                };
                if options.format.map_or_else(is_json, |format| format == Format::Json) {
                    (Layout::Json(Json::detect(&text, &name, options, known, &mut notices)), Format::Json)
                } else {
                    (Layout::Csv(Csv::detect(&text, stage, observer, known, &mut notices)?), Format::Csv)
                }
            };

        let mut dialect = Dialect {
            compression,
            encoding: (format != Format::Parquet).then(|| charset.name()),
            ..Dialect::of(format)
        };
        match &layout {
            Layout::Csv(csv) => dialect.csv = Some(csv.dialect()),
            Layout::Json(json) => dialect.records_path.clone_from(&json.records_path),
            Layout::Parquet(_) => {}
        }
        Ok(Self { object: Arc::clone(object), charset, layout, is_set_aside: false, dialect, notices })
    }

    /// The object read as Windows-1252, if UTF-8 was only assumed and all of its bytes speak against that.
    fn if_western(
        object: &Arc<dyn Object>,
        charset: Charset,
        observer: &Observer,
        known: &Known,
    ) -> Result<Option<Self>, Stop> {
        if !charset.is_assumed
            || !Census::is_windows_1252(unpacked(object.stream()?, &lower_name(&**object))?.0)?
        {
            return Ok(None);
        }
        let mut western = Self::detect_in(object, Some(Charset::WINDOWS_1252), observer, known)?;
        western.notices.push(
            "the text is not UTF-8, and is read as Windows-1252; set `encoding` if that is wrong".into(),
        );
        Ok(Some(western))
    }

    pub(crate) fn reconsidered(&self, observer: &Observer, known: &Known) -> Result<Option<Self>, Stop> {
        Self::if_western(&self.object, self.charset, observer, known)
    }

    /// Whether `piece` casts doubt on an encoding that was only assumed.
    pub(crate) fn doubts_encoding(&self, piece: &Piece) -> bool {
        matches!(piece, Piece::Text(chunk) if self.charset.is_assumed && !chunk.text.is_ascii() && chunk.records().any(|(_, text)| text == Err(Flaw::NotUtf8)))
    }

    pub(crate) fn location(&self) -> &Location {
        &self.object.entry().location
    }

    /// Whether the values have to be read to know the types.
    pub(crate) fn is_text(&self) -> bool {
        !matches!(self.layout, Layout::Parquet(_))
    }

    /// What is known of the columns before any record is read.
    pub(crate) fn columns(&self, observer: &Observer) -> Result<Evidence, Stop> {
        match &self.layout {
            Layout::Csv(csv) => Ok(csv.columns(observer)),
            Layout::Json(_) => Ok(Evidence::default()),
            Layout::Parquet(parquet) => parquet.columns(observer),
        }
    }

    /// `width` is the number of arrays that a batch will have.
    pub(crate) fn pieces(&self, limit: usize, width: usize) -> Pieces<'_> {
        let max_records = (CHUNK_VALUES / width.max(64)).max(16);
        let pieces =
            || -> Result<Pieces, Stop> {
                Ok(match &self.layout {
                    layout if self.is_set_aside => {
                        let csv = if let Layout::Csv(csv) = layout { Some(csv) } else { None };
                        let lines = Chunks::new(
                            self.object.stream()?,
                            Json::LINES.framing(),
                            i32::MAX as usize,
                            max_records,
                        );
                        Box::new(lines.map(move |lines| {
                            set_aside::unwrapped(&lines?, csv, self.charset).map(Piece::Text)
                        }))
                    }
                    Layout::Csv(csv) => Box::new(
                        Chunks::new(self.text()?, csv.framing(), limit, max_records)
                            .map(|chunk| chunk.map(Piece::Text)),
                    ),
                    Layout::Json(json) => Box::new(
                        Chunks::new(self.text()?, json.framing(), limit, max_records)
                            .map(|chunk| chunk.map(Piece::Text)),
                    ),
                    Layout::Parquet(parquet) => Box::new(parquet.rows().map(|rows| rows.map(Piece::Rows))),
                })
            };
        pieces().unwrap_or_else(|stop| Box::new(std::iter::once(Err(stop))))
    }

    fn text(&self) -> std::io::Result<Stream<'_>> {
        self.charset.decoded(unpacked(self.object.stream()?, &lower_name(&*self.object))?.0)
    }

    pub(crate) fn observe(&self, piece: &Piece, observer: &Observer) -> Result<Evidence, Stop> {
        match (piece, &self.layout) {
            (Piece::Text(chunk), Layout::Csv(csv)) => Ok(csv.observe(chunk, observer)),
            (Piece::Text(chunk), _) => json::observe(chunk, observer),
            (Piece::Rows(_), _) => Ok(Evidence::default()),
        }
    }

    pub(crate) fn decode(&self, piece: Piece, typing: &Typing) -> Result<(Batch, Findings), Stop> {
        let chunk = match piece {
            Piece::Rows(rows) => return rows.decode(typing, self.location()),
            Piece::Text(chunk) => chunk,
        };
        let mut builder = BatchBuilder::new(typing, &chunk);
        match &self.layout {
            Layout::Csv(csv) => csv.decode(&chunk, typing, &mut builder)?,
            _ => json::decode(&chunk, typing, &mut builder)?,
        }
        let (batch, findings) = builder.finish(self.location());
        if typing.is_guess && !batch.rejected.is_empty() && self.doubts_encoding(&Piece::Text(chunk)) {
            return Err(Stop::Outgrown);
        }
        Ok((batch, findings))
    }
}

fn lower_name(object: &dyn Object) -> String {
    object.entry().location.name().to_lowercase()
}

/// Enough of the text to tell its layout: a few lines past `skipped`, unless they are longer than records may be.
fn beginning(mut text: Stream, limit: usize, skipped: usize) -> std::io::Result<(Vec<u8>, Stage)> {
    let (mut head, mut wanted) = (Vec::new(), HEAD_BYTES);
    loop {
        text.by_ref().take((wanted - head.len()) as u64).read_to_end(&mut head)?;
        let lines = |end| memchr::memchr_iter(end, &head).count();
        if head.len() < wanted {
            return Ok((head, Stage::End));
        } else if wanted > limit {
            return Ok((head, Stage::Limit));
        } else if lines(b'\n').max(lines(b'\r')) > skipped + 8 {
            // A quote that is still open here is judged as if it never closed, which only the sample suffers from.
            return Ok((head, Stage::Limit));
        }
        wanted = (wanted * 4).min(limit + 3);
    }
}
