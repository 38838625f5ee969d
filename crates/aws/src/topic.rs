//! Publishing to SNS, within its limits.

use std::sync::Arc;

use aws_sdk_sns::types::MessageAttributeValue;
use aws_sdk_sns::{Client, config};
use lakegate_model::services::{Message, ServiceError, Topic};
use tokio::sync::OnceCell;

use crate::arn::region_of;
use crate::failure::{Failure, Needing};
use crate::runtime::block_on;
use crate::session::Session;

const MAX_SUBJECT_CHARS: usize = 99;
/// Of the body and the attributes together.
const MAX_MESSAGE_BYTES: usize = 262_144;
const ATTRIBUTE_TYPE: &str = "String";
const ELLIPSIS: &str = "...";

pub(crate) struct SnsTopic {
    session: Arc<Session>,
    arn: String,
    client: OnceCell<Client>,
}

impl SnsTopic {
    pub(crate) fn new(session: Arc<Session>, arn: &str) -> Self {
        Self { session, arn: arn.to_owned(), client: OnceCell::new() }
    }

    async fn connect(&self) -> Client {
        let shared = self.session.config().await;
        Client::from_conf(config::Builder::from(shared).region(region_of(&self.arn, shared)).build())
    }

    async fn send(&self, message: &Message) -> Result<(), Failure> {
        let subject = subject_line(&message.subject);
        let mut request = self.client.get_or_init(|| self.connect()).await.publish().topic_arn(&self.arn);
        let mut room = MAX_MESSAGE_BYTES - subject.len();
        // SNS refuses the whole message over one empty value, subject or body.
        for (name, value) in message.attributes.iter().filter(|(_, value)| !value.is_empty()) {
            room = room.saturating_sub(name.len() + ATTRIBUTE_TYPE.len() + value.len());
            let value = MessageAttributeValue::builder().data_type(ATTRIBUTE_TYPE).string_value(value);
            request = request.message_attributes(name, value.build()?);
        }
        let body = if message.body.is_empty() { ELLIPSIS.to_owned() } else { cut(&message.body, room) };
        let subject = Some(subject).filter(|subject| !subject.is_empty());
        request.set_subject(subject).message(body).send().await.needing(&["sns:Publish"])?;
        Ok(())
    }
}

impl Topic for SnsTopic {
    fn publish(&self, message: &Message) -> Result<(), ServiceError> {
        block_on(self.send(message))
            .map_err(|failure| failure.into_service_error(format!("publish to `{}`", self.arn)))
    }
}

/// One line, with no control characters. It is cut by bytes, which is safe however SNS counts characters.
fn subject_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_control() || c.is_whitespace()).filter(|word| !word.is_empty());
    cut(&words.collect::<Vec<_>>().join(" "), MAX_SUBJECT_CHARS)
}

fn cut(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(max_bytes.saturating_sub(ELLIPSIS.len()));
    format!("{}{ELLIPSIS}", &text[..end])
}
