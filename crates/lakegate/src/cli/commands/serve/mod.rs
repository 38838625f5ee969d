mod access;
mod connections;
mod routes;
mod site;

use std::net::{AddrParseError, IpAddr, Ipv4Addr, SocketAddr};

use anyhow::{Context as _, Result, anyhow, bail};
use clap::Args;
use lakegate_lineage::intake::{KEY_VARIABLE, Key};
use serde_json::json;
use tokio::net::TcpListener;

use self::access::{Access, KEY_IN_PATH};
use self::site::Site;
use crate::cli::context::Context;
use crate::cli::{Status, present};

/// The store is synchronous, so each request that is being worked on has a thread.
const MAX_WORKERS: usize = 32;

/// Show the lake's page live, and take OpenLineage events
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate serve                                           prints a link with a new key in it
  LAKEGATE_LINEAGE_KEY=… lakegate serve --bind 0.0.0.0     for whoever has the key
  OPENLINEAGE_URL=LINK dbt-ol run                          send events to it

Events go to POST api/v1/lineage and api/v1/lineage/batch, below the link. With a key of your own,
a browser asks for it as a password.")]
pub(crate) struct Serve {
    /// The address to listen on; any but loopback needs a key of your own
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = parse_address)]
    bind: IpAddr,
    /// The port; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 8750)]
    port: u16,
    /// The key that every request must show; prefer the variable, which other users cannot see [default: a new one]
    #[arg(long, env = KEY_VARIABLE, hide_env_values = true)]
    key: Option<String>,
    /// Let every user of this machine in without a key
    #[arg(long, conflicts_with = "key")]
    no_key: bool,
    /// Leave sample records out of the page
    #[arg(long)]
    no_samples: bool,
}

fn parse_address(text: &str) -> Result<IpAddr, AddrParseError> {
    if text == "localhost" { Ok(Ipv4Addr::LOCALHOST.into()) } else { text.parse() }
}

fn random_key() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot make a key: {error}"))?;
    Ok(hex::encode(bytes))
}

impl Serve {
    pub(crate) fn run(&self, context: &Context) -> Result<Status> {
        let mut new_key = None;
        let access = match self.key.as_deref().and_then(Key::new) {
            Some(key) => Access::WithKey(key),
            None if self.bind.is_loopback() => {
                new_key = (!self.no_key).then(random_key).transpose()?;
                new_key.as_deref().and_then(Key::new).map_or(Access::ThisMachine, Access::WithKey)
            }
            None => bail!(
                "on `{}`, others could read the lake's page and write its lineage; set a key in `{KEY_VARIABLE}`, \
                 or leave out `--bind`",
                self.bind
            ),
        };
        let site = Site::new(context, !self.no_samples)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .max_blocking_threads(MAX_WORKERS)
            .enable_all()
            .build()?;
        runtime.block_on(async {
            let address = SocketAddr::new(self.bind, self.port);
            let listener = TcpListener::bind(address).await.with_context(|| {
                format!("cannot listen on `{address}`; choose another `--port` or `--bind`")
            })?;
            let below = new_key.as_ref().map(|key| format!("{KEY_IN_PATH}{key}/")).unwrap_or_default();
            let url = format!("http://{}{below}", listener.local_addr()?);
            if context.json {
                present::json(&json!({"url": url, "key": new_key}))?;
            } else {
                present::line(&url)?;
                present::note("serving the lake's page and taking OpenLineage events; stop with Ctrl-C");
            }
            connections::serve(listener, routes::router(access, site)).await
        })
    }
}
