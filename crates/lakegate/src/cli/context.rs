use std::io;
use std::ops::Deref;
use std::sync::Arc;

use crate::{Actor, Alerting, Aws, Lake, Location, Options, Result};

use crate::cli::{Globals, present};

pub(crate) struct Context {
    pub(super) options: Options,
    pub(crate) json: bool,
}

/// The options that the command takes from the current folder and the environment's variables.
pub fn options() -> Result<Options> {
    let here = std::env::current_dir()
        .map_err(|error| io::Error::new(error.kind(), format!("cannot find the current folder: {error}")))?;
    Ok(Options {
        actor: variable("LAKEGATE_ACTOR").map_or_else(|| Actor::CallerOr(user_at_host()), Actor::Named),
        alerting: Alerting::from_variables(variables()),
        ..Options::new(Aws::from_env(), Location::Local(here))
            .with_variables(variable)
            .with_secrets(variables())
    })
}

impl Context {
    pub(crate) fn new(Globals { config, env, now, json, reveal }: Globals) -> anyhow::Result<Self> {
        let defaults = options()?;
        let options = Options {
            config: defaults.locate(&config)?,
            env: env.filter(|name| !name.is_empty()),
            now,
            reveal,
            isolate: true,
            observer: Arc::new(present::observe),
            ..defaults
        };
        Ok(Self { options, json })
    }

    pub(crate) fn lake(&self) -> Result<Lake> {
        Lake::open(self)
    }
}

impl Deref for Context {
    type Target = Options;

    fn deref(&self) -> &Options {
        &self.options
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
}

fn user_at_host() -> String {
    [whoami::username(), whoami::hostname()]
        .map(|name| name.unwrap_or_else(|_| "unknown".to_owned()))
        .join("@")
}
