//! An HTTP server on loopback that says what a test tells it to, and can cut a connection.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_s3::config::{Credentials, SharedCredentialsProvider};
use lakegate_aws::Aws;
use serde_json::{Value, json};

pub(crate) const ATTEMPTS: usize = 6;

/// Dummy credentials, and retries that hardly pause.
pub(crate) fn config(endpoint: &str) -> SdkConfig {
    let retry = RetryConfig::standard().with_max_attempts(ATTEMPTS as u32);
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .endpoint_url(endpoint)
        .region(Region::new("us-east-1"))
        .credentials_provider(SharedCredentialsProvider::new(Credentials::new(
            "test", "test", None, None, "test",
        )))
        .retry_config(retry.with_initial_backoff(Duration::from_millis(1)))
        .build()
}

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) method: String,
    /// The path and the query.
    pub(crate) target: String,
    headers: HashMap<String, String>,
    pub(crate) body: Vec<u8>,
}

impl Request {
    /// Empty if there is none.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub(crate) fn query(&self, name: &str) -> Option<String> {
        form_field(self.target.split_once('?')?.1, name)
    }

    pub(crate) fn form(&self, name: &str) -> Option<String> {
        form_field(&self.text(), name)
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// The operation of a JSON service, or else the method.
    pub(crate) fn operation(&self) -> &str {
        self.header("x-amz-target").rsplit_once('.').map_or(&self.method, |(_, operation)| operation)
    }

    fn read(connection: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(connection);
        let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let (method, rest) = first.split_once(' ')?;
        let header =
            |line: String| line.split_once(':').map(|(k, v)| (k.to_lowercase(), v.trim().to_owned()));
        let headers: HashMap<_, _> = lines.filter_map(header).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        Some(Self { method: method.into(), target: rest.split_once(' ')?.0.into(), headers, body })
    }
}

fn form_field(form: &str, name: &str) -> Option<String> {
    let mut fields = form.split('&').map(|field| field.split_once('=').unwrap_or((field, "")));
    let (_, value) = fields.find(|(found, _)| *found == name)?;
    Some(percent_encoding::percent_decode_str(value).decode_utf8().unwrap().into_owned())
}

#[derive(Clone)]
pub(crate) struct Reply {
    /// `None` closes the connection without a word.
    status: Option<u16>,
    headers: HashMap<&'static str, String>,
    body: Vec<u8>,
}

impl Reply {
    pub(crate) fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        Self { status: Some(status), headers: [("content-length", body.len().to_string())].into(), body }
    }

    pub(crate) fn ok() -> Self {
        Self::new(200, "")
    }

    pub(crate) fn lost() -> Self {
        Self { status: None, ..Self::ok() }
    }

    pub(crate) fn json(body: Value) -> Self {
        Self::new(200, body.to_string())
    }

    pub(crate) fn json_error(code: &str) -> Self {
        Self::new(400, json!({"__type": code, "message": "Scripted."}).to_string())
    }

    pub(crate) fn s3_error(status: u16, code: &str) -> Self {
        Self::new(status, format!("<Error><Code>{code}</Code><Message>Scripted.</Message></Error>"))
    }

    pub(crate) fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.insert(name, value.to_string());
        self
    }

    /// Promises the whole body, and sends so much of it.
    pub(crate) fn cut_after(mut self, length: usize) -> Self {
        self.body.truncate(length);
        self
    }

    fn write(&self, mut connection: &TcpStream) {
        let Some(status) = self.status else { return };
        let mut head = format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\n");
        head.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        // A client may hang up once it has read enough.
        connection.write_all(&[head.as_bytes(), b"\r\n", &self.body].concat()).ok();
    }
}

pub(crate) struct Server {
    pub(crate) endpoint: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Gives these replies in turn, and then refuses.
    pub(crate) fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Mutex::new(VecDeque::from_iter(replies));
        Self::answering(move |_| replies.lock().unwrap().pop_front().unwrap_or(Reply::new(418, "")))
    }

    pub(crate) fn answering(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { endpoint: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, answer) = (server.requests.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for connection in listener.incoming().map_while(Result::ok) {
                let (requests, answer) = (requests.clone(), answer.clone());
                std::thread::spawn(move || {
                    let Some(request) = Request::read(&connection) else { return };
                    requests.lock().unwrap().push(request.clone());
                    answer(&request).write(&connection);
                });
            }
        });
        server
    }

    pub(crate) fn config(&self) -> SdkConfig {
        config(&self.endpoint)
    }

    /// A new worker, which remembers nothing.
    pub(crate) fn aws(&self) -> Aws {
        Aws::from_config(self.config())
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub(crate) fn operations(&self) -> Vec<String> {
        self.requests().iter().map(|request| request.operation().to_owned()).collect()
    }
}
