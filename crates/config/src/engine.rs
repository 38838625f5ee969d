//! `engine`, and the keys that go with Athena.

use lakegate_model::Location;

use crate::path;
use crate::toml::{Entry, Fault, Section};

/// A service that runs SQL on the tables of a catalog.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RemoteEngine {
    /// Amazon Athena.
    Athena {
        /// None for `primary`.
        workgroup: Option<String>,
        /// Where it writes its results, unless the workgroup says so.
        query_results: Option<Location>,
    },
    /// The Trino at this URL.
    Trino(String),
}

/// None for `local`, which is the default.
pub(crate) fn read(section: &Section<'_>) -> Option<RemoteEngine> {
    let workgroup = section.read("workgroup", Entry::text).map(str::to_owned);
    let query_results = section.read("query_results", |entry| entry.parsed(s3_folder));
    let engine = section.get("engine");
    let name = engine.map_or(Some("local"), Entry::text)?;
    if name == "athena" {
        return Some(RemoteEngine::Athena { workgroup, query_results });
    }
    for stray in ["workgroup", "query_results"].into_iter().filter_map(|key| section.get(key)) {
        let help = "set `engine = \"athena\"`, or remove it";
        stray.key_error(Fault::new(format!("`{}` is only for Athena", stray.key), help));
    }
    engine.filter(|_| name != "local")?.parsed(trino_url).map(RemoteEngine::Trino)
}

fn trino_url(text: &str) -> Result<String, Fault> {
    let rest = ["http://", "https://"].into_iter().find_map(|scheme| text.strip_prefix(scheme));
    match rest.and_then(|rest| rest.split('/').next()).filter(|authority| !authority.is_empty()) {
        Some(authority) if authority.rsplit_once('@').is_some_and(|(user, _)| user.contains(':')) => {
            Err(Fault::new("`engine` holds a password", "remove it: a config is published with its text"))
        }
        Some(_) => Ok(text.to_owned()),
        None => Err(Fault::new(
            format!("`engine` cannot be `{text}`"),
            "write `local`, `athena`, or a Trino's URL such as `http://trino:8080/CATALOG`",
        )),
    }
}

pub(crate) fn s3_folder(text: &str) -> Result<Location, Fault> {
    if !text.starts_with("s3://") {
        return Err(Fault::new(format!("`{text}` is no S3 URI"), "write `s3://BUCKET/PREFIX`"));
    }
    path::resolve(text, &Location::Local("/".into()))
}
