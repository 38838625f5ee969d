//! Sending events to EventBridge.

use std::sync::Arc;

use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use aws_sdk_eventbridge::{Client, config};
use lakegate_model::services::{Event, EventBus, ServiceError};
use tokio::sync::OnceCell;

use crate::arn::region_of;
use crate::failure::{Failure, Needing};
use crate::runtime::block_on;
use crate::session::Session;

const PUT_EVENTS: &[&str] = &["events:PutEvents"];

pub(crate) struct Bus {
    session: Arc<Session>,
    name: String,
    client: OnceCell<Client>,
}

impl Bus {
    pub(crate) fn new(session: Arc<Session>, name: Option<&str>) -> Self {
        let name = name.filter(|name| !name.is_empty()).unwrap_or("default").to_owned();
        Self { session, name, client: OnceCell::new() }
    }

    async fn connect(&self) -> Client {
        let shared = self.session.config().await;
        Client::from_conf(config::Builder::from(shared).region(region_of(&self.name, shared)).build())
    }

    async fn put(&self, event: &Event) -> Result<(), Failure> {
        let client = self.client.get_or_init(|| self.connect()).await;
        let entry = PutEventsRequestEntry::builder()
            .event_bus_name(&self.name)
            .source(&event.source)
            .detail_type(&event.detail_type)
            .detail(event.detail.to_string())
            .build();

        let mut backoff = self.session.backoff().await;
        loop {
            // The call succeeds even where its entry does not.
            let reply = client.put_events().entries(entry.clone()).send().await.needing(PUT_EVENTS)?;
            let failure = match reply.entries().first() {
                Some(entry) if entry.error_code().is_some() => {
                    Failure::of_reply(PUT_EVENTS, None, entry.error_code(), entry.error_message())
                }
                Some(_) if reply.failed_entry_count() == 0 => return Ok(()),
                _ => Failure::transient("the reply does not confirm it; try again later"),
            };
            if !failure.is_transient || !backoff.wait().await {
                return Err(failure);
            }
        }
    }
}

impl EventBus for Bus {
    fn send(&self, event: &Event) -> Result<(), ServiceError> {
        block_on(self.put(event)).map_err(|failure| {
            failure.into_service_error(format!("send an event to the bus `{}`", self.name))
        })
    }
}
