//! A small blocking HTTP client, on the connector and the TLS that the AWS SDK brings anyway.
//!
//! It follows no redirect, so a request's headers reach the host that was named and no other.

use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use aws_smithy_runtime_api::client::http::HttpConnector;
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::byte_stream::ByteStream;
use tokio::runtime::{Builder, Runtime};

/// It has a thread of its own, because the caller may be inside another runtime.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("lakegate-http")
        .enable_all()
        .build()
        .expect("the system should have threads to spare")
});

/// Keeps its connections open between requests.
pub struct Client(Connector);

/// A POST if it has a body, and a GET if not.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// Begins with `http://` or `https://`.
    pub url: &'a str,
    /// Names and values.
    pub headers: &'a [(&'static str, String)],
    /// What is posted.
    pub body: Option<&'a str>,
    /// For the whole exchange, from looking up the host to the last byte of the reply.
    pub timeout: Duration,
}

/// What the server said.
#[derive(Debug)]
pub struct Reply {
    /// Such as 200.
    pub status: u16,
    /// All of it.
    pub body: Vec<u8>,
}

/// Why there is no reply. It quotes neither the URL nor a header, since they may hold secrets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Nothing was sent.
    #[error("the URL is not valid")]
    Url,
    /// Nothing was sent.
    #[error("a header has characters that cannot be sent")]
    Header,
    /// The connection could not be made, or broke.
    #[error("no reply; check the URL, the network and the certificate")]
    NoReply,
    /// The request may have taken effect.
    #[error("no reply in time; check the URL, the network and the server")]
    TimedOut,
}

impl Default for Client {
    fn default() -> Self {
        Self(Connector::builder().tls_provider(Provider::Rustls(CryptoMode::Ring)).build())
    }
}

impl Client {
    /// Sends `request` once. Any status is a reply.
    pub fn send(&self, request: Request) -> Result<Reply, Error> {
        let _context = RUNTIME.enter();
        let call = self.0.call(prepared(request)?);
        let (sender, receiver) = mpsc::channel();
        let exchange = RUNTIME.spawn(async move {
            let reply = call.await.ok()?;
            let status = reply.status().as_u16();
            let body = ByteStream::new(reply.into_body()).collect().await.ok()?.to_vec();
            sender.send(Reply { status, body }).ok()
        });
        receiver.recv_timeout(request.timeout).map_err(|error| {
            exchange.abort();
            match error {
                mpsc::RecvTimeoutError::Timeout => Error::TimedOut,
                mpsc::RecvTimeoutError::Disconnected => Error::NoReply,
            }
        })
    }
}

fn prepared(Request { url, headers, body, .. }: Request) -> Result<HttpRequest, Error> {
    let mut request = HttpRequest::new(body.map_or_else(SdkBody::empty, SdkBody::from));
    request.set_method(if body.is_some() { "POST" } else { "GET" }).map_err(|_| Error::Header)?;
    request.set_uri(url).map_err(|_| Error::Url)?;
    for (name, value) in headers {
        request.headers_mut().try_insert(*name, value.clone()).map_err(|_| Error::Header)?;
    }
    Ok(request)
}
