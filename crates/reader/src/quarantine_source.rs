//! The records in a quarantine file, as the text that they were in their own object.

use lakegate_model::{Quarantined, stored};

use crate::batch::Positions;
use crate::error::Abort;
use crate::format::{Scan, Split, Splits, TextReader};
use crate::input::{Charset, Chunk, Chunks, Defect, Span};
use crate::json::Json;

pub(crate) fn splits<'a>(scan: Scan<'a>, reader: &'a dyn TextReader) -> Result<Splits<'a>, Abort> {
    let lines =
        Chunks::new(scan.object.stream()?, Json::LINES.framing(), i32::MAX as usize, scan.max_records);
    Ok(Box::new(lines.map(move |lines| unwrapped(&lines?, reader, scan.charset).map(Split::Text))))
}

/// Turns a chunk of quarantine lines into one of their records. `charset` is for those that were no UTF-8.
fn unwrapped(lines: &Chunk, reader: &dyn TextReader, charset: Charset) -> Result<Chunk, Abort> {
    let (mut text, mut spans, mut positions) = (Vec::new(), Vec::new(), Positions::new());
    for Span { range, line, .. } in &lines.spans {
        let entry: Quarantined = stored::decode(&lines.text[range.clone()])
            .map_err(|cause| Abort::Unreadable(format!("line {line} cannot be opened: {cause}")))?;
        let typed = || entry.record.as_ref().map(|record| record.get().as_bytes().to_vec());
        let record = charset.repaired(entry.text().or_else(typed).unwrap_or_default());
        let defect =
            if entry.cut { Some(Defect::TooLong) } else { reader.defect_of(&record, !entry.no_record) };
        spans.push(Span { range: text.len()..text.len() + record.len(), line: entry.line, defect });
        text.extend(record);
        positions.extend(entry.position.map(|position| (entry.line, position)));
    }
    Ok(Chunk { positions: positions.into(), ..Chunk::new(text.into(), spans) })
}
