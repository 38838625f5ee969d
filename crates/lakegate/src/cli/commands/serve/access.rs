use std::net::IpAddr;

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName};
use lakegate_lineage::intake::{KEY_VARIABLE, Key, Reply};

/// A path may begin with this and the key, so that a link is all that a browser or a sender needs.
pub(super) const KEY_IN_PATH: &str = "/key=";

pub(super) enum Access {
    WithKey(Key),
    /// The programs of this machine, but not the sites that its browser has open.
    ThisMachine,
}

/// The key at the beginning of `path`, if any, and the rest of that.
pub(super) fn split_key(path: &str) -> (Option<&str>, String) {
    let Some(keyed) = path.strip_prefix(KEY_IN_PATH) else { return (None, path.to_owned()) };
    let (key, rest) = keyed.split_once('/').unwrap_or((keyed, ""));
    (Some(key), format!("/{}", rest.trim_start_matches('/')))
}

impl Access {
    pub(super) fn admit_sender(&self, headers: &HeaderMap, in_path: Option<&str>) -> Result<(), Reply> {
        match self {
            Self::WithKey(key) if in_path.is_some_and(|shown| key.is(shown.as_bytes())) => Ok(()),
            Self::WithKey(key) => key.admit(header(headers, AUTHORIZATION)),
            Self::ThisMachine => admit_local(headers),
        }
    }

    pub(super) fn admit_reader(&self, headers: &HeaderMap, in_path: Option<&str>) -> Result<(), Reply> {
        match self {
            Self::WithKey(key) if key.is_password(header(headers, AUTHORIZATION)) => Ok(()),
            _ => self.admit_sender(headers, in_path),
        }
    }
}

pub(super) fn header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    str::from_utf8(headers.get(name)?.as_bytes()).ok()
}

/// A site can point a name of its own at loopback, which `Host` gives away, or post across sites, which
/// `Origin` does.
fn admit_local(headers: &HeaderMap) -> Result<(), Reply> {
    let Some(host) = header(headers, HOST).filter(|host| is_loopback(host)) else {
        let remedy = format!("call it `localhost` or `127.0.0.1`, or set a key in `{KEY_VARIABLE}`");
        return Err(Reply::refusal(403, format!("this server does not answer to that name; {remedy}")));
    };
    if headers.get(ORIGIN).is_some_and(|origin| *origin != format!("http://{host}")) {
        return Err(Reply::refusal(403, "requests from other sites are rejected"));
    }
    Ok(())
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
