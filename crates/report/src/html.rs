//! The document around the data. Its policy lets these scripts and styles run, and nothing else load.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

macro_rules! assets {
    ($($path:literal),+ $(,)?) => { concat!($(include_str!(concat!("../assets/", $path)), "\n"),+) };
}

const LICENCES: &str = assets!["vendor/uplot/LICENSE", "vendor/dagre/LICENSE"];
const LIBRARIES: &str = assets!["vendor/uplot/uPlot.iife.min.js", "vendor/dagre/dagre.min.js"];
const STYLES: &str = assets!["vendor/uplot/uPlot.min.css", "css/base.css", "css/parts.css", "css/graph.css"];
/// They share one scope, in this order.
const SCRIPTS: &str = assets![
    "js/memory.js",
    "js/dom.js",
    "js/words.js",
    "js/lake.js",
    "js/run.js",
    "js/charts.js",
    "js/profile.js",
    "js/waiting.js",
    "js/overview.js",
    "js/subject.js",
    "js/crawlers.js",
    "js/graph.js",
    "js/details.js",
    "js/search.js",
    "js/lineage.js",
    "js/live.js",
    "js/main.js",
];

/// The page that draws `json`. Nothing else in it comes from the user.
pub(crate) fn document(json: &str, is_live: bool) -> String {
    // A browser hashes the text after it has normalised the line ends.
    let script =
        format!("/*\n{LICENCES}*/\n{LIBRARIES}(() => {{\n'use strict';\n{SCRIPTS}}})();").replace('\r', "");
    let styles = STYLES.replace('\r', "");
    let (script_hash, styles_hash) = (hash(&script), hash(&styles));
    // In JSON, `<` occurs only within strings. Without it, no text can end the element.
    let data = json.replace('<', "\\u003c");
    let connect = if is_live { " connect-src 'self';" } else { "" };
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{styles_hash}'; img-src data:;{connect} base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>lakegate</title>
<link rel="icon" href="data:,">
<style>{styles}</style>
</head>
<body>
<noscript>This page is drawn by the JavaScript inside it. Allow scripts to see it.</noscript>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
"#
    )
}

pub(crate) fn hash(text: &str) -> String {
    BASE64_STANDARD.encode(Sha256::digest(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_the_data_nor_an_asset_can_end_its_element() {
        let page = document(r#"{"title":"</script><!--<script>"}"#, false).to_lowercase();
        assert_eq!(page.matches("</script").count(), 2);
        assert_eq!(page.matches("</style").count(), 1);
        assert!(!page.contains("<!--"));
    }
}
