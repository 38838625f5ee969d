//! Where the records of delimited text end.

use memchr::memchr2;

use super::syntax::{Quote, Syntax, is_escaped};
use crate::error::Abort;
use crate::input::{Defect, Frame, Framing, Stage, Step};
use crate::simd;

pub(super) struct CsvFraming {
    syntax: Syntax,
    /// Lines to skip, whatever they hold.
    skip_lines: u64,
    /// Whether the next record is the header, which is skipped as well.
    skip_header: bool,
    /// A record with more quoted fields than this has run into its neighbours.
    most_fields: usize,
    /// A line that was skipped ended in a carriage return, and a line feed may still follow.
    follows_return: bool,
    /// The beginning of a record that is too long, with the line breaks inside its fields.
    overlong: Option<Frame>,
    /// How many empty lines have just gone by.
    empty_lines: usize,
}

/// Further ones in a row can change nothing, not even what `skip_footer` skips, and so get no span.
const TELLING_EMPTY_LINES: usize = 2048;

enum Ending {
    At(usize),
    /// It has a lone quote in its first line.
    Stray,
    Never,
    Unseen,
}

impl CsvFraming {
    pub(super) fn new(syntax: Syntax, skip_lines: u64, skip_header: bool, most_fields: usize) -> Self {
        Self {
            syntax,
            skip_lines,
            skip_header,
            most_fields,
            follows_return: false,
            overlong: None,
            empty_lines: 0,
        }
    }

    fn second_line_end(&self) -> u8 {
        if self.syntax.has_cr_line_ends { b'\r' } else { b'\n' }
    }

    /// The next quote or line end.
    #[inline(always)]
    fn next_mark(&self, text: &[u8], start: usize, quote: u8) -> Option<usize> {
        let marks = |block: simd::Block| {
            block.equal(quote) | block.equal(b'\n') | block.equal(self.second_line_end())
        };
        Some(simd::find(text, start, marks)).filter(|&found| found < text.len())
    }

    fn record(&self, text: &[u8], stage: Stage) -> Step {
        let quote = self.syntax.quote.filter(|_| !self.syntax.is_aligned);
        let (mut at, mut line_ends, mut fields) = (0, 0, 0);
        while let Some(found) = self.next_mark(text, at, quote.unwrap_or(b'\n')) {
            if Some(text[found]) != quote {
                if !self.syntax.backslash_escapes || !is_escaped(text, without_returns(&text[..found])) {
                    return self.ended_at(text, found, line_ends, stage, None);
                }
                at = found + if text[found..].starts_with(b"\r\n") { 2 } else { 1 };
                if at == text.len() && stage == Stage::End {
                    return self.ended_at(text, found, line_ends, stage, None);
                }
                line_ends += 1;
                continue;
            }
            at = found + 1;
            if !self.syntax.opens_field(text, found) {
                continue;
            }
            fields += 1;
            let before = line_ends;
            match self.quoted(text, at, stage, &mut line_ends) {
                Ending::At(_) if line_ends > 0 && fields > self.most_fields => {
                    return self.line(text, 0, 0, stage, Some(Defect::OpenQuote));
                }
                Ending::At(end) => at = end,
                Ending::Stray => return self.line(text, at, before, stage, None),
                Ending::Unseen if stage == Stage::More => return Step::Unfinished { is_record: true },
                Ending::Never | Ending::Unseen => {
                    return self.line(text, found, before, stage, Some(Defect::OpenQuote));
                }
            }
        }
        self.line(text, at, line_ends, stage, None)
    }

    fn quoted(&self, text: &[u8], mut at: usize, stage: Stage, line_ends: &mut u64) -> Ending {
        let (quote, before) = (text[at - 1], *line_ends);
        while let Some(found) = self.next_mark(text, at, quote) {
            at = found + 1;
            if text[found] != quote {
                *line_ends += u64::from(!self.syntax.is_sheet && !text[found..].starts_with(b"\r\n"));
                continue;
            }
            match self.syntax.quote_at(text, found) {
                Quote::Escaped(length) => at = found + length,
                Quote::Closing(end) if end == text.len() && stage == Stage::More => break,
                Quote::Closing(end) => return Ending::At(end),
                Quote::Stray if *line_ends == before => return Ending::Stray,
                // This is most likely where a field of a later record opens.
                Quote::Stray => return Ending::Never,
            }
        }
        Ending::Unseen
    }

    /// A record that ends with the line that holds `from`.
    fn line(&self, text: &[u8], from: usize, line_ends: u64, stage: Stage, defect: Option<Defect>) -> Step {
        match memchr2(b'\n', self.second_line_end(), &text[from..]) {
            Some(offset) => self.ended_at(text, from + offset, line_ends, stage, defect),
            None if stage == Stage::End => Step::Record {
                length: without_returns(text),
                frame: Frame { bytes: text.len(), line_ends },
                defect,
            },
            None => Step::Unfinished { is_record: true },
        }
    }

    #[inline]
    fn ended_at(
        &self,
        text: &[u8],
        end: usize,
        line_ends: u64,
        stage: Stage,
        defect: Option<Defect>,
    ) -> Step {
        let bytes = match text[end..] {
            [b'\r'] if stage != Stage::End => return Step::Unfinished { is_record: true },
            [b'\r', b'\n', ..] => end + 2,
            _ => end + 1,
        };
        Step::Record {
            length: without_returns(&text[..end]),
            frame: Frame { bytes, line_ends: line_ends + 1 },
            defect,
        }
    }
}

#[inline]
fn without_returns(line: &[u8]) -> usize {
    line.len() - line.iter().rev().take_while(|&&byte| byte == b'\r').count()
}

fn leading_line_ends(text: &[u8]) -> Option<Frame> {
    let (mut rest, mut line_ends) = (text, 0);
    while let [b'\n', after @ ..] | [b'\r', b'\n', after @ ..] = rest {
        (rest, line_ends) = (after, line_ends + 1);
    }
    (line_ends > 0).then(|| Frame { bytes: text.len() - rest.len(), line_ends })
}

impl Framing for CsvFraming {
    #[inline]
    fn step(&mut self, text: &[u8], stage: Stage) -> Result<Step, Abort> {
        if std::mem::take(&mut self.follows_return) && text[0] == b'\n' {
            return Ok(Step::Gap(Frame { bytes: 1, line_ends: 0 }));
        }
        if self.skip_lines == 0 && !self.skip_header {
            if self.empty_lines >= TELLING_EMPTY_LINES
                && let Some(frame) = leading_line_ends(text)
            {
                return Ok(Step::Gap(frame));
            }
            let step = self.record(text, stage);
            if let Step::Record { length, .. } = step {
                self.empty_lines = if length == 0 { self.empty_lines + 1 } else { 0 };
            }
            if stage == Stage::Limit && matches!(step, Step::Unfinished { .. }) {
                let ends_line =
                    |pair: &[u8]| pair[0] == b'\n' || (pair[0] == self.second_line_end() && pair[1] != b'\n');
                let line_ends =
                    text.windows(2).filter(|pair| !self.syntax.is_sheet && ends_line(pair)).count() as u64;
                self.overlong = Some(Frame { bytes: text.len() - 1, line_ends });
            }
            return Ok(step);
        }
        let step = if self.skip_lines > 0 && !self.syntax.is_sheet {
            self.line(text, 0, 0, stage, None)
        } else {
            self.record(text, stage)
        };
        let Step::Record { frame, .. } = step else { return Ok(Step::Unfinished { is_record: false }) };
        self.skip_header &= self.skip_lines > 0;
        self.skip_lines = self.skip_lines.saturating_sub(1);
        Ok(Step::Gap(frame))
    }

    fn skip(&mut self, text: &[u8]) -> (Frame, bool) {
        if let Some(beginning) = self.overlong.take() {
            return (beginning, false);
        }
        match self.line(text, 0, 0, Stage::End, None) {
            Step::Record { frame, .. } if frame.line_ends > 0 => {
                self.skip_lines = self.skip_lines.saturating_sub(1);
                self.follows_return = text[frame.bytes - 1] == b'\r';
                (frame, true)
            }
            _ => (Frame { bytes: text.len(), line_ends: 0 }, false),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_do_not_depend_on_where_chunks_end() {
        crate::input::assert_blind_to_chunk_size(
            &["a", "bc", ",", ",\"", "\"", "\"\"", "\n", "\r\n", "\r", " ", "\\"],
            |seed| {
                let syntax = Syntax {
                    backslash_escapes: seed & 1 == 0,
                    is_spaced: seed & 2 == 0,
                    has_cr_line_ends: seed & 4 == 0,
                    ..Syntax::between(b',')
                };
                CsvFraming::new(syntax, seed / 8 % 2, seed & 16 == 0, 4)
            },
        );
    }
}
