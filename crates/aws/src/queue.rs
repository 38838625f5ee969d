//! Asking SQS for an earlier retry.

use std::sync::Arc;
use std::time::Duration;

use aws_sdk_sqs::Client;
use lakegate_model::services::ServiceError;
use tokio::sync::OnceCell;

use crate::arn::Arn;
use crate::failure::{Failure, Needing};
use crate::runtime::block_on;
use crate::session::Session;

const LONGEST_DELAY: Duration = Duration::from_hours(12);

pub(crate) struct Queues {
    session: Arc<Session>,
    client: OnceCell<Client>,
}

impl Queues {
    pub(crate) fn new(session: Arc<Session>) -> Self {
        Self { session, client: OnceCell::new() }
    }

    pub(crate) fn retry_message_in(
        &self,
        queue_arn: &str,
        receipt_handle: &str,
        delay: Duration,
    ) -> Result<(), ServiceError> {
        block_on(async {
            let client = self.client.get_or_init(|| async { Client::new(self.session.config().await) }).await;
            let request = client
                .change_message_visibility()
                .queue_url(queue_url(queue_arn)?)
                .receipt_handle(receipt_handle)
                .visibility_timeout(delay.min(LONGEST_DELAY).as_secs() as i32);
            request.send().await.needing(&["sqs:ChangeMessageVisibility"]).map(drop)
        })
        .map_err(|failure| failure.into_service_error(format!("schedule a retry on `{queue_arn}`")))
    }
}

/// The URL only names the queue; the request goes to the client's endpoint. Asking SQS for it would cost
/// a call and a permission.
fn queue_url(arn: &str) -> Result<String, Failure> {
    let Arn { partition, region, account, resource } = Arn::parse(arn)
        .ok_or_else(|| Failure::permanent("that is no ARN; write `arn:aws:sqs:REGION:ACCOUNT:NAME`"))?;
    let domain = if partition == "aws-cn" { "amazonaws.com.cn" } else { "amazonaws.com" };
    Ok(format!("https://sqs.{region}.{domain}/{account}/{resource}"))
}
