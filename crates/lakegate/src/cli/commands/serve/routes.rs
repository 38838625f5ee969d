use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_ENCODING, ETAG, IF_NONE_MATCH, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
    X_FRAME_OPTIONS,
};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use lakegate_lineage::intake::{self, MAX_BODY_BYTES, Reply};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::access::{Access, header, split_key};
use super::site::Site;
use crate::cli::present;

const BODY_TIMEOUT: Duration = Duration::from_secs(60);

struct Server {
    access: Access,
    site: Site,
}

pub(super) fn router(access: Access, site: Site) -> Router {
    Router::new().fallback(answer).with_state(Arc::new(Server { access, site }))
}

async fn answer(State(server): State<Arc<Server>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let uri = head.uri.clone();
    let (key, path) = split_key(uri.path());
    if path == "/" && matches!(head.method, Method::GET | Method::HEAD) {
        return page(server, &head.headers, key).await;
    }
    let taken = match server.access.admit_sender(&head.headers, key) {
        Ok(()) => take(server, head, path, body).await,
        Err(refusal) => Err(refusal),
    };
    response(&taken.unwrap_or_else(|refusal| refusal))
}

async fn page(server: Arc<Server>, headers: &HeaderMap, key: Option<&str>) -> Response {
    if let Err(refusal) = server.access.admit_reader(headers, key) {
        let ask = [(WWW_AUTHENTICATE, r#"Basic realm="lakegate", charset="UTF-8""#)];
        return match refusal.status {
            401 => (
                StatusCode::UNAUTHORIZED,
                ask,
                "open the link that `lakegate serve` has printed, or give the key as the password",
            )
                .into_response(),
            _ => response(&refusal),
        };
    }
    let private =
        [(CACHE_CONTROL, "no-store"), (X_FRAME_OPTIONS, "DENY"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    match spawn_blocking(move || server.site.page()).await.unwrap_or_else(|panic| Err(panic.into())) {
        Ok((_, etag)) if header(headers, IF_NONE_MATCH) == Some(&etag) => {
            (StatusCode::NOT_MODIFIED, private).into_response()
        }
        Ok((page, etag)) => (private, [(ETAG, etag)], Html(page)).into_response(),
        Err(error) => {
            present::error(&*error);
            (StatusCode::INTERNAL_SERVER_ERROR, private, format!("{error:#}")).into_response()
        }
    }
}

async fn take(server: Arc<Server>, head: Parts, path: String, body: Body) -> Result<Reply, Reply> {
    let body = timeout(BODY_TIMEOUT, to_bytes(body, MAX_BODY_BYTES)).await;
    let body = body.map_err(|_| Reply::refusal(408, "the body took too long; send it again"))?;
    // The only other cause is a broken connection, whose sender reads no reply.
    let body = body.map_err(|_| Reply::too_large())?;
    let work = spawn_blocking(move || {
        let request = intake::Request {
            method: head.method.as_str(),
            path: &path,
            encoding: header(&head.headers, CONTENT_ENCODING),
            body: &body,
        };
        intake::handle(&request, |facts| {
            server.site.receive(facts).inspect_err(|error| present::error(error))?;
            let server = Arc::clone(&server);
            // The sender need not wait for this.
            spawn_blocking(move || server.site.compact().inspect_err(|error| present::error(error)));
            anyhow::Ok(())
        })
    });
    work.await.map_err(|_| Reply::refusal(500, "the server broke down; see its log"))
}

fn response(reply: &Reply) -> Response {
    let mut response = Response::new(Body::from(reply.body()));
    *response.status_mut() = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    for (name, value) in reply.headers() {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
