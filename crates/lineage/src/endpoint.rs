//! A server that takes OpenLineage events.

use std::time::Duration;

use lakegate_http::{Client, Reply, Request};
use lakegate_model::services::ServiceError;
use lakegate_model::text::printable;
use serde_json::Value;
use url::{Position, Url};

/// The name under which OpenLineage's own clients look for the key too.
const KEY_VARIABLE: &str = "OPENLINEAGE_API_KEY";
const TIMEOUT: Duration = Duration::from_secs(30);
const PAUSES_MS: [u64; 4] = [100, 500, 2_000, 5_000];
const QUOTED_CHARACTERS: usize = 200;

/// Where events are posted, with the key from `OPENLINEAGE_API_KEY` if there is one.
pub struct Endpoint {
    http: Client,
    url: Url,
    key: Option<String>,
}

impl Endpoint {
    /// The path of the standard API.
    pub const STANDARD_PATH: &str = "api/v1/lineage";

    /// `path` is added to `url`, unless that already ends in `/lineage`.
    pub fn new(url: &str, path: &str) -> Result<Self, ServiceError> {
        // The URL is not quoted, because it may hold a password.
        let invalid = |fault: &str| ServiceError {
            action: "send lineage".into(),
            cause: format!("the URL {fault}"),
            is_transient: false,
        };
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| invalid("is not valid; write one like `https://host:5000`"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(invalid(&format!("has a login; put the key in `{KEY_VARIABLE}`")));
        }
        let base = url.path().trim_end_matches('/').to_owned();
        url.set_path(&if base.ends_with("/lineage") { base } else { format!("{base}/{path}") });
        let key = std::env::var(KEY_VARIABLE).ok().map(|key| key.trim().to_owned());
        Ok(Self { http: Client::default(), url, key: key.filter(|key| !key.is_empty()) })
    }

    /// Posts `event`, and again after a pause while the server is busy or silent. A receiver takes an event
    /// that comes twice as one.
    pub fn post(&self, event: &Value) -> Result<(), ServiceError> {
        let mut pauses = PAUSES_MS.into_iter();
        loop {
            match (self.post_once(event, TIMEOUT), pauses.next()) {
                (Err(error), Some(pause)) if error.is_transient => {
                    std::thread::sleep(Duration::from_millis(pause));
                }
                (outcome, _) => return outcome,
            }
        }
    }

    /// Posts `event` once, and waits no longer than `timeout`.
    pub fn post_once(&self, event: &Value, timeout: Duration) -> Result<(), ServiceError> {
        let mut headers = vec![("content-type", "application/json".to_owned())];
        headers.extend(self.key.as_ref().map(|key| ("authorization", format!("Bearer {key}"))));
        let body = event.to_string();
        let request = Request { url: self.url.as_str(), headers: &headers, body: Some(&body), timeout };
        let Reply { status, body } = self.http.send(request).map_err(|error| match error {
            lakegate_http::Error::Header => self.failure(format!("`{KEY_VARIABLE}` must be one line"), false),
            other => self.failure(other.to_string(), other != lakegate_http::Error::Url),
        })?;
        let advice = match status {
            200..300 => return Ok(()),
            401 | 403 => format!("; set `{KEY_VARIABLE}` to a key that it accepts"),
            300..=399 | 404 | 405 => "; check the URL".to_owned(),
            _ => self.quoted(&body),
        };
        Err(self.failure(format!("status {status}{advice}"), matches!(status, 408 | 429 | 500..)))
    }

    /// The beginning of a reply, without the secrets that a server may echo.
    fn quoted(&self, body: &[u8]) -> String {
        let secrets = self.key.as_deref().into_iter().chain(self.url.query().filter(|it| !it.is_empty()));
        let said = String::from_utf8_lossy(body).trim().to_owned();
        let said = secrets.fold(said, |said, secret| said.replace(secret, "…"));
        let said: String = said.chars().take(QUOTED_CHARACTERS).collect();
        if said.is_empty() { said } else { format!(", saying `{}`", printable(&said)) }
    }

    fn failure(&self, cause: String, is_transient: bool) -> ServiceError {
        let action = format!("send lineage to `{}`", &self.url[..Position::AfterPath]);
        ServiceError { action, cause, is_transient }
    }
}
