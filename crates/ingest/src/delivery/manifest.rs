//! Manifests: Redshift's, S3 Inventory's, a JSON list, or lines of names with or without checksums.

use serde_json::Value;

/// One part, as its manifest has it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Listed {
    pub(crate) path: String,
    /// The path is one of the sender's, of which only the end says where the part is here.
    pub(super) is_foreign: bool,
    pub(super) is_optional: bool,
    pub(super) size: Option<u64>,
    pub(super) records: Option<u64>,
    /// MD5, SHA-1 or SHA-256, in lower-case hexadecimal.
    pub(super) checksum: Option<String>,
}

pub(super) struct Manifest {
    pub(super) parts: Vec<Listed>,
    /// In all of them.
    pub(super) records: Option<u64>,
    pub(super) counts_headers: bool,
}

pub(super) fn parse(content: &[u8]) -> Result<Manifest, String> {
    let text =
        str::from_utf8(content).map_err(|_| "it is not UTF-8 text")?.trim_start_matches('\u{feff}').trim();
    let manifest = if text.starts_with(['{', '[']) {
        of_json(&serde_json::from_str(text).map_err(|error| format!("it is not valid JSON: {error}"))?)?
    } else {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        Manifest { parts: lines.map(of_line).collect(), records: None, counts_headers: false }
    };
    match manifest.parts.iter().find(|part| part.path.split('/').any(|name| name == "..")) {
        Some(part) => Err(format!("`{}` leads out of its folder", part.path)),
        None => Ok(manifest),
    }
}

fn named(path: &str) -> Listed {
    let path = path.replace('\\', "/");
    let is_foreign = path.contains(":/") || path.starts_with('/');
    Listed { path: path.trim_start_matches("./").to_owned(), is_foreign, ..Listed::default() }
}

fn checksum(text: &str) -> Option<String> {
    let is_digest = [32, 40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_digest.then(|| text.to_lowercase())
}

/// A name, or what `md5sum` and its kin print.
fn of_line(line: &str) -> Listed {
    match line.split_once(' ').and_then(|(digest, name)| Some((checksum(digest)?, name))) {
        Some((digest, name)) => {
            Listed { checksum: Some(digest), ..named(name.trim_start_matches([' ', '*'])) }
        }
        None => named(line),
    }
}

/// The first of these members, at the top or under Redshift's `meta`.
fn member<'v>(object: &'v Value, names: &[&str]) -> Option<&'v Value> {
    let members = [object, &object["meta"]].into_iter().filter_map(Value::as_object).flatten();
    names
        .iter()
        .find_map(|name| {
            members.clone().find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_null())
        })
        .map(|(_, value)| value)
}

fn count(object: &Value, names: &[&str]) -> Result<Option<u64>, String> {
    let number = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok());
    member(object, names)
        .map(|value| number(value).ok_or_else(|| format!("a `{}` in it is no count", names[0])))
        .transpose()
}

const RECORDS: [&str; 4] = ["record_count", "records", "row_count", "rows"];

fn of_json(document: &Value) -> Result<Manifest, String> {
    let list = member(document, &["entries", "files", "parts"]).unwrap_or(document).as_array();
    let list = list.ok_or("it has no list of parts under `entries` or `files`")?;
    let part = |entry: &Value| {
        let path =
            entry.as_str().or_else(|| member(entry, &["url", "key", "path", "name", "file"])?.as_str());
        let listed = named(path.ok_or("an entry of it has no `url`, `key`, `path` or `name`")?);
        let digest = member(entry, &["sha256", "sha1", "md5", "MD5checksum", "checksum"]);
        let digest = digest.map(|it| {
            it.as_str().and_then(checksum).ok_or("a checksum in it is no hexadecimal MD5, SHA-1 or SHA-256")
        });
        Ok(Listed {
            is_foreign: listed.is_foreign || entry.get("key").is_some(),
            is_optional: entry["mandatory"] == false,
            size: count(entry, &["size", "content_length", "bytes"])?,
            records: count(entry, &RECORDS)?,
            checksum: digest.transpose()?,
            ..listed
        })
    };
    Ok(Manifest {
        parts: list.iter().map(part).collect::<Result<_, String>>()?,
        records: count(document, &RECORDS)?,
        counts_headers: list.iter().any(|entry| entry["meta"].is_object()),
    })
}
