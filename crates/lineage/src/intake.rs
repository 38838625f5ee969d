//! OpenLineage's HTTP API without a transport: a request in, a reply out.
//!
//! A server calls [`Key::admit`] before it reads a body, and then [`handle`].

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::MultiGzDecoder;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::Facts;

/// The variable that holds the key which senders must show.
pub const KEY_VARIABLE: &str = "LAKEGATE_LINEAGE_KEY";
/// The most that a body may have, as sent and once inflated.
pub const MAX_BODY_BYTES: usize = 32 << 20;
const MAX_BATCH_EVENTS: usize = 10_000;

const EVENT_PATH: &str = "/api/v1/lineage";
const BATCH_PATH: &str = "/api/v1/lineage/batch";

/// The secret that a sender must know. Only its hash is kept, and hashes are compared in constant time.
pub struct Key(blake3::Hash);

impl Key {
    /// None if `secret` is blank, which is how a template leaves a variable out.
    pub fn new(secret: &str) -> Option<Self> {
        let secret = secret.trim();
        (!secret.is_empty()).then(|| Self(blake3::hash(secret.as_bytes())))
    }

    /// Refuses unless the `Authorization` header has the key as a bearer token.
    pub fn admit(&self, authorization: Option<&str>) -> Result<(), Reply> {
        match credentials(authorization, "Bearer") {
            Some(token) if self.is(token.as_bytes()) => Ok(()),
            _ => Err(Reply::key_needed()),
        }
    }

    /// Whether the header has the key as the password of HTTP Basic, with any user.
    ///
    /// That must never admit a post, because a browser adds it to other sites' requests too.
    pub fn is_password(&self, authorization: Option<&str>) -> bool {
        let login = credentials(authorization, "Basic").and_then(|login| BASE64_STANDARD.decode(login).ok());
        login.is_some_and(|login| login.splitn(2, |&byte| byte == b':').nth(1).is_some_and(|it| self.is(it)))
    }

    pub fn is(&self, shown: &[u8]) -> bool {
        self.0 == blake3::hash(shown)
    }
}

fn credentials<'a>(authorization: Option<&'a str>, scheme: &str) -> Option<&'a str> {
    let (named, credentials) = authorization?.split_once(' ')?;
    named.eq_ignore_ascii_case(scheme).then(|| credentials.trim())
}

pub struct Request<'a> {
    /// In capitals.
    pub method: &'a str,
    /// Without the query.
    pub path: &'a str,
    /// The `Content-Encoding` header.
    pub encoding: Option<&'a str>,
    /// As it was sent.
    pub body: &'a [u8],
}

#[derive(Debug)]
pub struct Reply {
    /// A 2xx means that the events are stored, and a 5xx that they should be sent again.
    pub status: u16,
    body: Option<Value>,
}

impl Reply {
    pub fn refusal(status: u16, message: impl Display) -> Self {
        Self { status, body: Some(json!({"error": message.to_string()})) }
    }

    pub fn key_needed() -> Self {
        Self::refusal(401, "the key is missing or wrong; send it as `Authorization: Bearer KEY`")
    }

    pub fn too_large() -> Self {
        let limit = MAX_BODY_BYTES >> 20;
        Self::refusal(413, format!("the body has more than {limit} MiB; send fewer events, or fewer facets"))
    }

    pub fn headers(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let advice = match self.status {
            401 => Some(("www-authenticate", "Bearer")),
            405 => Some(("allow", "POST")),
            415 => Some(("accept-encoding", "gzip")),
            _ => None,
        };
        self.body.as_ref().map(|_| ("content-type", "application/json")).into_iter().chain(advice)
    }

    /// JSON, or nothing.
    pub fn body(&self) -> String {
        self.body.as_ref().map(Value::to_string).unwrap_or_default()
    }
}

/// Reads the events of `request`, and hands what they say to `store`, once at most.
///
/// The sender does not learn why `store` failed, so the caller should log that.
pub fn handle<E>(request: &Request, store: impl FnOnce(&Facts) -> Result<(), E>) -> Reply {
    let mut facts = Facts::default();
    let reply = read(request, &mut facts).unwrap_or_else(|refusal| refusal);
    if reply.status < 300 && !facts.is_empty() && store(&facts).is_err() {
        return Reply::refusal(
            503,
            "the events could not be stored; send them again, and see the server's log",
        );
    }
    reply
}

fn read(request: &Request, facts: &mut Facts) -> Result<Reply, Reply> {
    let path = request.path.trim_end_matches('/');
    if ![EVENT_PATH, BATCH_PATH].contains(&path) {
        return Err(Reply::refusal(404, format!("there is nothing here; post events to `{EVENT_PATH}`")));
    }
    if request.method != "POST" {
        return Err(Reply::refusal(405, "events are sent with `POST`"));
    }
    let body = inflated(request)?;
    if path == BATCH_PATH {
        return read_batch(&body, facts);
    }
    if body.trim_ascii_start().starts_with(b"[") {
        return Err(Reply::refusal(400, format!("the body is a list; post it to `{BATCH_PATH}`")));
    }
    facts.add(&body).map_err(|invalid| Reply::refusal(400, invalid))?;
    Ok(Reply { status: 200, body: Some(json!({"status": "success"})) })
}

fn inflated<'a>(request: &Request<'a>) -> Result<Cow<'a, [u8]>, Reply> {
    let body = match request.encoding.unwrap_or_default().trim().to_ascii_lowercase().as_str() {
        "" | "identity" => Cow::Borrowed(request.body),
        "gzip" | "x-gzip" => {
            let mut body = Vec::new();
            let mut bounded = MultiGzDecoder::new(request.body).take(MAX_BODY_BYTES as u64 + 1);
            bounded
                .read_to_end(&mut body)
                .map_err(|error| Reply::refusal(400, format!("the body is not valid gzip: {error}")))?;
            Cow::Owned(body)
        }
        _ => return Err(Reply::refusal(415, "the `Content-Encoding` is not known; use `gzip`, or none")),
    };
    if body.len() > MAX_BODY_BYTES { Err(Reply::too_large()) } else { Ok(body) }
}

/// An invalid event does not keep the others out.
fn read_batch(body: &[u8], facts: &mut Facts) -> Result<Reply, Reply> {
    let events: Vec<&RawValue> = serde_json::from_slice(body)
        .map_err(|error| Reply::refusal(400, format!("the body is not a JSON list of events: {error}")))?;
    if events.len() > MAX_BATCH_EVENTS {
        return Err(Reply::refusal(
            413,
            format!("a batch may have {MAX_BATCH_EVENTS} events; split this one"),
        ));
    }
    let mut failures = Vec::new();
    for (index, event) in events.iter().enumerate() {
        if let Err(invalid) = facts.add(event.get().as_bytes()) {
            failures.push(json!({"index": index, "reason": invalid.to_string(), "retriable": false}));
        }
    }
    let (received, failed) = (events.len(), failures.len());
    if failed == 0 {
        return Ok(Reply { status: 204, body: None });
    }
    let summary = json!({
        "received": received,
        "successful": received - failed,
        "failed": failed,
        "retriable": 0,
        "non_retriable": failed,
    });
    let body = json!({"status": "partial_success", "summary": summary, "failed_events": failures});
    Ok(Reply { status: 200, body: Some(body) })
}
