//! Takes out of a query what has no bearing on lineage and what `sqlparser` lacks.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::cursor::{is, nesting};

pub(super) fn simplified(tokens: &[TokenWithSpan]) -> Vec<TokenWithSpan> {
    let mut kept: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    // For each open bracket, whether it is that of a cast.
    let mut casts = Vec::new();
    let mut rest = tokens;
    while let [first, after @ ..] = rest {
        let ahead = |count: usize| rest.get(count).map_or(&Token::EOF, |token| &token.token);
        let skipped = match first.token {
            // Redshift's `APPROXIMATE count(…)` and its outer join `(+)`.
            _ if is(ahead(0), "approximate") && is(ahead(1), "count percentile_disc") => 1,
            Token::LParen if (ahead(1), ahead(2)) == (&Token::Plus, &Token::RParen) => 3,
            // Athena's time travel.
            _ if is(ahead(0), "for")
                && is(ahead(1), "timestamp version")
                && is(ahead(2), "as")
                && is(ahead(3), "of") =>
            {
                let start = 4 + usize::from(is(ahead(4), "timestamp date"));
                let is_bracketed = *ahead(start) == Token::LParen;
                start + 1 + if is_bracketed { length_inside(&rest[start + 1..]) + 1 } else { 0 }
            }
            // Each engine has types of its own, such as Trino's `array(row(a int))`.
            _ if is(ahead(0), "as") && casts.last() == Some(&true) => {
                kept.extend([first.clone(), TokenWithSpan::new(Token::make_keyword("TEXT"), first.span)]);
                1 + length_inside(after)
            }
            _ => {
                match nesting(&first.token) {
                    1 => casts.push(kept.last().is_some_and(|name| is(&name.token, "cast try_cast"))),
                    -1 => drop(casts.pop()),
                    _ => {}
                }
                kept.push(first.clone());
                1
            }
        };
        rest = rest.get(skipped..).unwrap_or_default();
    }
    kept
}

/// How many tokens come before the bracket that is open closes.
fn length_inside(tokens: &[TokenWithSpan]) -> usize {
    let mut depth = 0;
    let inside = tokens.iter().take_while(|token| {
        depth += nesting(&token.token);
        depth >= 0
    });
    inside.count()
}
