//! Tells from the beginning of a text how it is laid out, where the config does not say.

use std::collections::HashSet;

use lakegate_model::catalog_name;
use lakegate_model::text::counted;

use super::Csv;
use super::sample::{Row, Sample};
use super::syntax::Syntax;
use crate::Known;
use crate::dialect::CsvDialect;
use crate::error::Stop;
use crate::infer::Observer;
use crate::input::Stage;

/// From the least to the most likely to occur inside values.
const DELIMITERS: [u8; 5] = [1, b'\t', b'|', b';', b','];

struct Detector<'a> {
    text: &'a str,
    stage: Stage,
    observer: &'a Observer<'a>,
    remembered: Option<&'a CsvDialect>,
    known_names: HashSet<String>,
    skip_lines: u64,
}

impl Csv {
    /// `text` is the beginning of the object, and `stage` says whether there is more.
    pub(crate) fn detect(
        text: &str,
        stage: Stage,
        observer: &Observer,
        known: &Known,
        notices: &mut Vec<String>,
    ) -> Result<Self, Stop> {
        Self::detect_as(None, text, stage, observer, known, notices)
    }

    /// The same for the text of a sheet, whose syntax is no question.
    pub(crate) fn detect_in_sheet(
        text: &str,
        stage: Stage,
        observer: &Observer,
        known: &Known,
        notices: &mut Vec<String>,
    ) -> Result<Self, Stop> {
        let syntax = Syntax {
            delimiter: b',',
            quote: Some(b'"'),
            backslash_escapes: false,
            is_spaced: false,
            has_cr_line_ends: false,
            is_sheet: true,
        };
        Self::detect_as(Some(syntax), text, stage, observer, known, notices)
    }

    fn detect_as(
        syntax: Option<Syntax>,
        text: &str,
        stage: Stage,
        observer: &Observer,
        known: &Known,
        notices: &mut Vec<String>,
    ) -> Result<Self, Stop> {
        let options = observer.options;
        let announced = announced_delimiter(text);
        let stored =
            known.stored.iter().flat_map(|schema| &schema.columns).map(|column| column.name.as_str());
        let detector = Detector {
            text,
            stage,
            observer,
            remembered: known.dialect.as_ref().and_then(|dialect| dialect.csv.as_ref()),
            known_names: stored
                .chain(known.declared.iter().map(|column| column.path.as_str()))
                .map(catalog_name)
                .collect(),
            skip_lines: options.skip_rows.map_or(announced.is_some().into(), |rows| rows as u64),
        };
        let mut sample = syntax.map_or_else(
            || detector.best_sample(options.delimiter.or(announced)),
            |syntax| detector.sample(syntax),
        );
        let titles = detector.title_rows(&sample);
        if titles > 0 {
            let lines = counted(sample.rows[titles].lines_above - detector.skip_lines, "line");
            notices.push(format!(
                "passed over {lines} of titles or comments above the table; set `skip_rows` if that is wrong"
            ));
        }
        sample.rows.drain(..titles);

        let Some(first) = sample.rows.first() else {
            return match stage {
                Stage::End => Ok(Self { syntax: sample.syntax, skip_rows: detector.skip_lines, has_header: false, names: Vec::new(), trailing_delimiters: 0 }),
                _ => Err(Stop::Unreadable("its first row is longer than a record may be; check `format`, or raise `max_record_bytes`".into())),
            };
        };
        let has_header = detector.has_header(&sample, notices)?;
        if has_header && first.is_broken {
            return Err(Stop::Unreadable(format!(
                "a quote in its header, in line {}, is never closed; close it, or set `quote`",
                first.lines_above + 1
            )));
        }
        let (width, trailing_delimiters) = extent(&sample, has_header);
        observer.check_width(width)?;
        let names =
            if has_header { distinct_names(&first.cells[..width]) } else { names_by_position(width, known) };
        Ok(Self {
            syntax: sample.syntax,
            skip_rows: first.lines_above,
            has_header,
            names,
            trailing_delimiters,
        })
    }
}

impl<'a> Detector<'a> {
    fn sample(&self, syntax: Syntax) -> Sample<'a> {
        let most_fields = self.observer.options.limits.columns + 8;
        Sample::new(self.text, self.stage, syntax, self.skip_lines, most_fields, self.observer.conventions)
    }

    fn best_sample(&self, delimiter: Option<u8>) -> Sample<'a> {
        let usual = self.remembered.and_then(|dialect| u8::try_from(dialect.delimiter).ok());
        let quote = self.observer.options.quote.unwrap_or(Some(b'"'));
        let plain = |delimiter| Syntax {
            delimiter,
            quote,
            backslash_escapes: false,
            is_spaced: false,
            has_cr_line_ends: has_cr_line_ends(self.text),
            is_sheet: false,
        };
        let occurs = |&delimiter: &u8| memchr::memchr(delimiter, self.text.as_bytes()).is_some();
        let candidates = DELIMITERS
            .into_iter()
            .rev()
            .chain(usual)
            .filter(|candidate| delimiter.is_none() && occurs(candidate));
        let scored =
            candidates.map(|delimiter| self.refined(self.sample(plain(delimiter)))).filter_map(|sample| {
                let header =
                    sample.rows.get(self.title_rows(&sample)).filter(|header| header.cells.len() > 1)?;
                let is_usual = usual == Some(sample.syntax.delimiter);
                Some((
                    (
                        self.known_in(header),
                        sample.sound_rows(),
                        is_usual,
                        sample.typed_share(),
                        header.cells.len(),
                    ),
                    sample,
                ))
            });
        let best = scored.max_by_key(|(score, _)| *score).map(|(_, sample)| sample);
        best.unwrap_or_else(|| self.refined(self.sample(plain(delimiter.or(usual).unwrap_or(b',')))))
    }

    /// The same text with backslash escapes, or spaces after delimiters, if it has those.
    fn refined(&self, mut sample: Sample<'a>) -> Sample<'a> {
        if self.text.contains('\\') {
            let escaped = self.sample(Syntax { backslash_escapes: true, ..sample.syntax });
            if escaped.sound_rows() > sample.sound_rows() {
                sample = escaped;
            }
        }
        let cells = sample.rows.iter().flat_map(|row| &row.cells[1..]).filter(|cell| !cell.is_empty());
        let pair = [sample.syntax.delimiter, b' '];
        let header = sample.rows.get(self.title_rows(&sample)).map_or(0, |row| row.lines_above as usize);
        let first_line = self
            .text
            .split(if sample.syntax.has_cr_line_ends { '\r' } else { '\n' })
            .nth(header)
            .unwrap_or_default()
            .trim_end()
            .as_bytes();
        let mut after_delimiters = first_line.windows(2).filter(|window| window[0] == pair[0]).peekable();
        let is_header_spaced =
            after_delimiters.peek().is_some() && after_delimiters.all(|window| window == pair);
        if is_header_spaced && cells.clone().filter(|cell| cell.starts_with(' ')).count() * 2 >= cells.count()
        {
            sample = self.sample(Syntax { is_spaced: true, ..sample.syntax });
        }
        sample
    }

    fn known_in(&self, row: &Row) -> usize {
        let is_known =
            |cell: &&String| !cell.trim().is_empty() && self.known_names.contains(&catalog_name(cell));
        if self.known_names.is_empty() { 0 } else { row.cells.iter().take(50).filter(is_known).count() }
    }

    fn title_rows(&self, sample: &Sample) -> usize {
        let options = self.observer.options;
        if options.skip_rows.is_some() || options.header == Some(false) {
            return 0;
        }
        sample.title_rows(|row| {
            self.known_in(row) * 2 > row.filled().min(50) && row.cells.len() * 2 > sample.usual_width()
        })
    }

    fn has_header(&self, sample: &Sample, notices: &mut Vec<String>) -> Result<bool, Stop> {
        if let Some(configured) = self.observer.options.header {
            return Ok(configured);
        }
        let known = self.known_in(&sample.rows[0]);
        if known * 2 > sample.rows[0].filled().min(50) {
            return Ok(true);
        }
        match (self.remembered.map(|dialect| dialect.header), sample.is_record(0)) {
            (Some(true), _) if !sample.rows[0].cells.iter().any(|cell| self.known_names.contains(&catalog_name(cell))) => Err(Stop::Unreadable(
                "its first row names none of the dataset's columns; add the header if it lacks one, or else set `header`".into(),
            )),
            (Some(remembered), _) => Ok(remembered),
            (None, true) => {
                notices.push("the first row looks like a record, so there is no header; set `header` if that is wrong".into());
                Ok(false)
            }
            (None, false) => Ok(true),
        }
    }
}

/// Excel's `sep=;` in the first line.
fn announced_delimiter(text: &str) -> Option<u8> {
    match text.trim_start_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, b'\r' | b'\n' | b'"', ..]
            if delimiter.is_ascii() =>
        {
            Some(*delimiter)
        }
        _ => None,
    }
}

/// By the first line end outside quotes.
fn has_cr_line_ends(text: &str) -> bool {
    let mut is_quoted = false;
    let first = text.bytes().position(|byte| {
        is_quoted ^= byte == b'"';
        !is_quoted && matches!(byte, b'\r' | b'\n')
    });
    match first.or_else(|| text.find(['\r', '\n'])) {
        Some(at) => text[at..].starts_with('\r') && !text[at..].trim_start_matches('\r').starts_with('\n'),
        None => false,
    }
}

/// The number of columns, and of the empty fields that may follow them.
fn extent(sample: &Sample, has_header: bool) -> (usize, usize) {
    let total = if has_header { sample.rows[0].cells.len() } else { sample.usual_width() };
    let is_blank = |row: &Row, column: usize| row.cells.get(column).is_none_or(|cell| cell.trim().is_empty());
    let is_unused = |&column: &usize| {
        has_header && sample.rows.iter().all(|row| is_blank(row, column) || row.cells.len() > total)
    };
    let width = total - (1..total).rev().take_while(is_unused).count();
    // One row that ends in a delimiter may well be shifted. If most do, it is the writer's habit.
    let records = &sample.rows[usize::from(has_header)..];
    let overhanging =
        records.iter().filter(|row| row.cells.len() == total + 1 && is_blank(row, total)).count();
    let is_habit = overhanging * 2 > records.len();
    (width, total - width + usize::from(is_habit))
}

fn distinct_names(cells: &[String]) -> Vec<String> {
    let tidy = |cell: &String| {
        cell.replace(['\u{feff}', '\u{200b}'], "").split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let names: Vec<_> = cells.iter().map(tidy).collect();
    let (mut taken, mut seen): (HashSet<_>, _) = (names.iter().cloned().collect(), HashSet::new());
    let mut distinct = |(position, name): (usize, String)| {
        if !name.is_empty() && seen.insert(name.clone()) {
            return name;
        }
        let (stem, mut number) = if name.is_empty() { ("column", position + 1) } else { (name.as_str(), 2) };
        while !taken.insert(format!("{stem}_{number}")) {
            number += 1;
        }
        format!("{stem}_{number}")
    };
    names.into_iter().enumerate().map(&mut distinct).collect()
}

/// The dataset's own names in their order, if they cover the row; otherwise `column_1` and so on.
fn names_by_position(width: usize, known: &Known) -> Vec<String> {
    let numbered = || (1..=width).map(|number| format!("column_{number}")).collect::<Vec<_>>();
    let stored: Vec<_> =
        known.stored.iter().flat_map(|schema| &schema.columns).map(|column| column.name.clone()).collect();
    let names_all =
        |names: &Vec<String>| names.len() == width && !names.iter().any(|name| name.starts_with("column_"));
    [stored, known.declared_paths()].into_iter().find(names_all).unwrap_or_else(numbered)
}
