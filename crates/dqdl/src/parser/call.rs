//! A rule type with its arguments, which is all that most analyzers have.

use std::ops::RangeInclusive;

use lakegate_model::text::{counted, nearest};

use super::{Parsed, Parser, hint};
use crate::lexer::{Kind, Token};
use crate::{Argument, Check, Number, Quoted, RuleType, Span, Tag, TagValue, Text};

struct Written {
    argument: Argument,
    span: Span,
    after_and: bool,
}

impl Written {
    /// Advice for a bare word that was hardly meant as an argument.
    fn hint(&self) -> Option<String> {
        let word = Some(self.argument.text.raw.as_str()).filter(|_| self.argument.bare)?;
        match RuleType::from_name(word) {
            Some(_) if self.after_and => Some(hint::COMPOSITE.to_owned()),
            Some(_) => Some(format!("put a comma before `{word}`")),
            None => hint::for_spelling(word),
        }
    }
}

impl Parser<'_> {
    pub(super) fn analyzer(&mut self) -> Parsed<Check> {
        let first = self.peek();
        let rule_type = self.rule_type()?;
        let arguments = self.arguments(rule_type, first)?;
        let tags = if rule_type == RuleType::Distribution { self.binning()? } else { Vec::new() };
        let span = self.since(first);
        if !rule_type.signature().is_analyzer || (rule_type == RuleType::FileMatch && arguments.len() == 2) {
            let message = format!("`{rule_type}` gives a verdict, so it is no analyzer");
            return Err(self.error(span, message, "move it to `Rules`"));
        }
        if self.at_condition() || ["where", "with", "labels"].iter().any(|word| self.peek().is(word)) {
            let message = "an analyzer takes nothing but its arguments";
            return Err(self.error(self.peek().span(), message, "remove the rest, or move it to `Rules`"));
        }
        Ok(Check { tags, ..Check::new(rule_type, arguments, span) })
    }

    /// `with bins = 10, rebin = false`, whose comma ends no analyzer.
    fn binning(&mut self) -> Parsed<Vec<Tag>> {
        const HELP: &str = "write `with bins = 10, rebin = false`, or one of the two; `bins` is from 1 to 20";
        let mut tags = Vec::new();
        while self.peek().is("with") || (!tags.is_empty() && self.peek().is(",") && self.ahead(2).is("=")) {
            let (first, name) = (self.advance(), self.advance());
            self.expect("=", HELP)?;
            let written = self.advance().text;
            let value = match (name.text, written.parse::<u8>(), written.to_lowercase().parse()) {
                ("bins", Ok(bins @ 1..=20), _) => {
                    TagValue::Number(Number::Literal { value: bins.into(), text: written.to_owned() })
                }
                ("rebin", _, Ok(value)) => TagValue::Boolean(value),
                _ => return Err(self.error(self.since(name), "`Distribution` takes no such option", HELP)),
            };
            tags.push(Tag { name: name.text.to_owned(), value, span: self.since(first) });
        }
        Ok(tags)
    }

    pub(super) fn rule_type(&mut self) -> Parsed<RuleType> {
        let token = self.peek();
        if token.is("not") {
            return Err(self.error(
                token.span(),
                "a rule cannot be negated",
                "negate its condition: `!=`, `not in`",
            ));
        }
        if token.kind != Kind::Word {
            return Err(self.expected("a rule", r#"a rule begins with its type: `IsComplete "id"`"#));
        }
        self.advance();
        RuleType::from_name(token.text).ok_or_else(|| {
            let name = hint::shortened(token.text);
            let names: Vec<_> = RuleType::ALL.iter().map(|rule_type| rule_type.name()).collect();
            let help = match nearest(&name, names.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the types are {}", names.join(", ")),
            };
            self.error(token.span(), format!("unknown rule type `{name}`"), help)
        })
    }

    /// As many arguments as stand here, which must be as many as the type at `name` takes.
    pub(super) fn arguments(&mut self, rule_type: RuleType, name: Token<'_>) -> Parsed<Vec<Argument>> {
        let mut written = Vec::new();
        while let Some(argument) = self.argument()? {
            written.push(argument);
        }
        let wanted = rule_type.signature().arguments;
        // The first argument may well be a type's name: `DetectAnomalies RowCount`.
        let suspect =
            written.iter().skip(*wanted.start()).find_map(|each| Some((each.span.clone(), each.hint()?)));
        if !wanted.contains(&written.len()) {
            let message = format!("`{rule_type}` takes {}, but has {}", arity(&wanted), written.len());
            let (span, help) = suspect.unwrap_or_else(|| match written.get(*wanted.end()) {
                Some(extra) => (extra.span.clone(), example(rule_type)),
                None => self.missing_argument(rule_type, name),
            });
            return Err(self.error(span, message, help));
        }
        if let Some((span, help)) = suspect {
            let word = &self.source.text[span.clone()];
            let message = format!("`{word}` is taken as an argument of `{rule_type}`");
            self.warn(span, message, format!("{help}; or, if it is an argument, put it in double quotes"));
        }
        Ok(written.into_iter().map(|each| each.argument).collect())
    }

    fn missing_argument(&self, rule_type: RuleType, name: Token<'_>) -> (Span, String) {
        let next = self.peek();
        let is_clause =
            self.at_condition() || ["where", "with", "and", "or"].iter().any(|word| next.is(word));
        match next.kind {
            Kind::Keyword | Kind::Integer | Kind::Decimal if !is_clause => {
                (next.span(), format!("put the name in double quotes: `\"{}\"`", hint::shortened(next.text)))
            }
            Kind::Date | Kind::Time => (
                next.span(),
                "DQDL takes a string of this shape for a date or a time, never for a name".into(),
            ),
            _ if next.is("(") => {
                (next.span(), format!("arguments take no parentheses; {}", example(rule_type)))
            }
            _ => {
                self.hint().map_or_else(|| (self.since(name), example(rule_type)), |help| (next.span(), help))
            }
        }
    }

    fn argument(&mut self) -> Parsed<Option<Written>> {
        let after_and = self.peek().is("and");
        let joining_words = usize::from(after_and || self.peek().is("of"));
        let token = self.ahead(joining_words);
        if !matches!(token.kind, Kind::String | Kind::Word) && !token.is("$") {
            return Ok(None);
        }
        self.position += joining_words;
        let text = match token.kind {
            Kind::Word => Quoted { raw: token.text.to_owned(), span: self.advance().span() },
            _ => match self.text("")? {
                Text::String(text) => text,
                keyword => {
                    let message = format!("an argument cannot be `{keyword}`");
                    return Err(self.error(
                        self.since(token),
                        message,
                        "give the constant a string as its value",
                    ));
                }
            },
        };
        let argument = Argument { text, bare: token.kind == Kind::Word };
        Ok(Some(Written { argument, span: self.since(token), after_and }))
    }
}

pub(super) fn example(rule_type: RuleType) -> String {
    format!("for example: `{}`", rule_type.signature().example)
}

fn arity(wanted: &RangeInclusive<usize>) -> String {
    let arguments = |count: usize| counted(count as u64, "argument");
    match (*wanted.start(), *wanted.end()) {
        (0, 0) => "no argument".to_owned(),
        (0, most) => format!("at most {}", arguments(most)),
        (least, usize::MAX) => format!("at least {}", arguments(least)),
        (least, most) if least == most => arguments(most),
        (least, most) => format!("{least} or {}", arguments(most)),
    }
}
