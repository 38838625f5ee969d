use std::io::{self, Read};
use std::sync::Arc;

use lakegate_model::{Cdc, Format};
use lakegate_store::Object;

use super::Source;
use crate::avro::{self, AvroFile};
use crate::csv::Csv;
use crate::error::Abort;
use crate::format::FormatReader;
use crate::infer::Observer;
use crate::input::{Charset, Spool, Stage, Stream, foreign_format, peek, unpacked};
use crate::ipc::{self, Frame, IpcFile};
use crate::json::Json;
use crate::messages::Messages;
use crate::parquet::{Parquet, Viewed};
use crate::{Dialect, SchemaHints, workbook};

const HEAD_BYTES: usize = 64 << 10;
/// The first accent may come late, so the encoding is told from more than the layout.
const ENCODING_BYTES: usize = 1 << 20;

impl Source {
    pub(crate) fn detect(
        object: &Arc<dyn Object>,
        observer: &Observer,
        known: &SchemaHints,
    ) -> Result<Self, Abort> {
        let configured = observer
            .options
            .encoding
            .as_deref()
            .map(Charset::named)
            .transpose()
            .map_err(Abort::Unreadable)?;
        if let Some(dialect) =
            known.other_dialects.get(&object.entry().location).or(known.quarantine_dialect.as_ref()).cloned()
        {
            let source = match &dialect.csv {
                Some(csv) => Self::new(object, Csv::of_records(csv, observer.options), Format::Csv),
                None => Self::new(object, Json::of_records(known.cdc(observer.options)), Format::Json),
            };
            return Ok(Self {
                charset: configured.unwrap_or(Charset::UTF_8),
                is_quarantine: true,
                dialect,
                ..source
            });
        }

        if let Some(view) = known.views.get(&object.entry().location) {
            let file = Parquet::open(Arc::clone(object), known.limits_of_rows(observer.options.limits))?;
            return Ok(Self::new(object, Viewed(file, Arc::clone(view)), Format::Parquet));
        }

        if let Some(frame) = object.as_any().and_then(|object| object.downcast_ref::<Frame>()) {
            return Ok(Self::new(object, frame.clone(), Format::Arrow));
        }

        let (content, compression) = unpacked(&**object)?;
        let (head, content) = peek(content, 512)?;
        let whole = || -> Result<Arc<dyn Object>, Abort> {
            Ok(if compression.is_empty() {
                Arc::clone(object)
            } else {
                Arc::new(Spool::unpacking(&**object)?)
            })
        };
        let mut source = match binary_format(&head, observer.options.format)? {
            Some(_) if known.cdc(observer.options) == Some(Cdc::Debezium) => {
                let reason = "Debezium's events are read from JSON only; have the sink write that";
                return Err(Abort::Unreadable(reason.into()));
            }
            Some(Format::Parquet) => Self::new(
                object,
                Parquet::open(whole()?, known.limits_of_rows(observer.options.limits))?,
                Format::Parquet,
            ),
            Some(Format::Avro) => {
                Self::new(object, AvroFile::open(&**object, observer.options.limits)?, Format::Avro)
            }
            Some(Format::Arrow) => {
                Self::new(object, IpcFile::open(whole()?, observer.options.limits)?, Format::Arrow)
            }
            Some(_) => Self::of_workbook(object, observer, known)?,
            None => Self::of_text(object, content, configured, observer, known)?,
        };
        source.dialect.compression = compression;
        Ok(source)
    }

    fn new(object: &Arc<dyn Object>, reader: impl FormatReader + 'static, format: Format) -> Self {
        let mut dialect = Dialect::of(format);
        reader.as_text().into_iter().for_each(|text| text.describe(&mut dialect));
        Self {
            object: Arc::clone(object),
            charset: Charset::UTF_8,
            reader: Box::new(reader),
            is_quarantine: false,
            has_text: false,
            dialect,
            notices: Vec::new(),
        }
    }

    fn of_workbook(
        object: &Arc<dyn Object>,
        observer: &Observer,
        known: &SchemaHints,
    ) -> Result<Self, Abort> {
        let mut notices = Vec::new();
        let sheet: Arc<dyn Object> = Arc::new(workbook::as_text(&**object, observer.options, &mut notices)?);
        let (text, stage) = beginning(sheet.stream()?, observer)?;
        let csv =
            Csv::detect_in_sheet(&String::from_utf8_lossy(&text), stage, observer, known, &mut notices)?;
        Ok(Self { notices, has_text: !text.trim_ascii().is_empty(), ..Self::new(&sheet, csv, Format::Excel) })
    }

    fn of_text(
        object: &Arc<dyn Object>,
        content: Stream,
        configured: Option<Charset>,
        observer: &Observer,
        known: &SchemaHints,
    ) -> Result<Self, Abort> {
        let (options, name) = (observer.options, object.entry().location.name().to_lowercase());
        let ((head, content), mut notices) = (peek(content, ENCODING_BYTES)?, Vec::new());
        if let Some(messages) = Messages::detect(&head, options, known)? {
            let (format, charset) = (messages.format(), configured.unwrap_or(Charset::UTF_8));
            return Ok(Self { charset, ..Self::new(object, messages, format) });
        }
        let charset = Charset::detect(&head, configured, &mut notices);
        let (text, stage) = beginning(charset.decoded(content)?, observer)?;
        let is_forced = options.format.is_some() && options.encoding.is_some();
        if let Some(foreign) = foreign_format(&head, &text).filter(|_| !is_forced) {
            return Err(Abort::Unreadable(foreign));
        }

        let text = String::from_utf8_lossy(&text);
        let is_named_json = [".json", ".ndjson"].iter().any(|extension| name.contains(extension));
        let is_json = || {
            Json::begins(&text)
                || options.records_path.is_some()
                || (is_named_json && text.trim_start().starts_with(['{', '[']))
        };
        let is_json = match known.cdc(options) {
            Some(cdc) => cdc == Cdc::Debezium,
            None => options.format.map_or_else(is_json, |format| format == Format::Json),
        };
        let mut source = if is_json {
            Self::new(object, Json::detect(&text, &name, options, known, &mut notices), Format::Json)
        } else {
            Self::new(object, Csv::detect(&text, &name, stage, observer, known, &mut notices)?, Format::Csv)
        };
        source.dialect.encoding = Some(charset.name());
        Ok(Self { charset, notices, has_text: !text.trim().is_empty(), ..source })
    }
}

/// `None` for text. An empty file is text whatever is `configured`, since it is a run of zero rows.
fn binary_format(head: &[u8], configured: Option<Format>) -> Result<Option<Format>, Abort> {
    let is_text = |byte: &u8| matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r');
    let signed = match head.strip_prefix(b"PAR1") {
        Some(rest) => (!rest.first().is_some_and(is_text) || configured == Some(Format::Parquet))
            .then_some(Format::Parquet),
        None if head.starts_with(avro::SIGNATURE) => Some(Format::Avro),
        None if ipc::begins(head) => Some(Format::Arrow),
        None => workbook::may_be_workbook(head).then_some(Format::Excel),
    };
    let wanted =
        configured.map(|format| Some(format).filter(|format| !matches!(format, Format::Csv | Format::Json)));
    match wanted {
        Some(wanted) if wanted != signed && !head.is_empty() => Err(Abort::Unreadable(
            "its content is of another format than `format` names; check that setting".into(),
        )),
        _ => Ok(signed),
    }
}

/// Enough of the text to tell its layout: a few lines past `skip_rows`, unless they are longer than records may be.
fn beginning(mut text: Stream, observer: &Observer) -> io::Result<(Vec<u8>, Stage)> {
    let (limit, skipped) = (observer.options.limits.record_bytes, observer.options.skip_rows.unwrap_or(0));
    let (mut head, mut wanted) = (Vec::new(), HEAD_BYTES);
    loop {
        text.by_ref().take((wanted - head.len()) as u64).read_to_end(&mut head)?;
        let lines = |end| memchr::memchr_iter(end, &head).count();
        if head.len() < wanted {
            return Ok((head, Stage::End));
        }
        // A quote that is still open here is treated as if it never closed, which only the sample suffers from.
        if wanted > limit || lines(b'\n').max(lines(b'\r')) > skipped + 8 {
            return Ok((head, Stage::Limit));
        }
        wanted = (wanted * 4).min(limit + 3);
    }
}
