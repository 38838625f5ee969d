//! Asking STS whose credentials these are.

use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_sdk_sts::{Client, config};

use crate::session::Session;

/// The answer is only a label, and a network may reach S3 alone, so nobody waits long for it.
const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) async fn caller(session: &Session) -> Option<String> {
    let once = config::Builder::from(session.config().await).retry_config(RetryConfig::disabled());
    let request = Client::from_conf(once.build()).get_caller_identity().send();
    tokio::time::timeout(PATIENCE, request).await.ok()?.ok()?.arn
}
