use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_ENCODING, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use lakegate_lineage::intake::{self, MAX_BODY_BYTES, Reply};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::access::{Access, header};
use super::site::Site;
use crate::cli::present;

const BODY_TIMEOUT: Duration = Duration::from_secs(60);

struct Server {
    access: Access,
    site: Site,
}

pub(super) fn router(access: Access, site: Site) -> Router {
    Router::new().route("/", get(page)).fallback(events).with_state(Arc::new(Server { access, site }))
}

async fn page(State(server): State<Arc<Server>>, headers: HeaderMap) -> Response {
    if let Err(refusal) = server.access.admit_reader(&headers) {
        let ask = [(WWW_AUTHENTICATE, r#"Basic realm="lakegate", charset="UTF-8""#)];
        return match refusal.status {
            401 => {
                (StatusCode::UNAUTHORIZED, ask, "give the key as the password, with any user").into_response()
            }
            _ => response(&refusal),
        };
    }
    let private =
        [(CACHE_CONTROL, "no-store"), (X_FRAME_OPTIONS, "DENY"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    match spawn_blocking(move || server.site.page()).await.unwrap_or_else(|panic| Err(panic.into())) {
        Ok(page) => (private, Html(page)).into_response(),
        Err(error) => {
            present::error(&*error);
            (StatusCode::INTERNAL_SERVER_ERROR, private, format!("{error:#}")).into_response()
        }
    }
}

async fn events(State(server): State<Arc<Server>>, request: Request) -> Response {
    response(&take(server, request).await.unwrap_or_else(|refusal| refusal))
}

async fn take(server: Arc<Server>, request: Request) -> Result<Reply, Reply> {
    let (head, body) = request.into_parts();
    server.access.admit_sender(&head.headers)?;
    let body = timeout(BODY_TIMEOUT, to_bytes(body, MAX_BODY_BYTES)).await;
    let body = body.map_err(|_| Reply::refusal(408, "the body took too long; send it again"))?;
    // The only other cause is a broken connection, whose sender reads no reply.
    let body = body.map_err(|_| Reply::too_large())?;
    let work = spawn_blocking(move || {
        let request = intake::Request {
            method: head.method.as_str(),
            path: head.uri.path(),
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
