//! The lake that `LAKEGATE_CONFIG` names.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use lakegate_aws::Aws;
use lakegate_config::Config;
use lakegate_lineage::{Facts, Lineage};
use lakegate_model::Location;
use lakegate_store::Store;

use crate::Failure;

const MAX_AGE: Duration = Duration::from_secs(30);

pub(crate) struct Lake {
    store: Arc<dyn Store>,
    /// By the wall clock, which also runs while Lambda has the process frozen.
    found: Mutex<Option<(SystemTime, Location)>>,
}

impl Lake {
    /// Nothing is read yet, so a request without the key costs no call to S3.
    pub(crate) fn from_env() -> Self {
        Self { store: Aws::from_env().store(), found: Mutex::default() }
    }

    pub(crate) fn receive(&self, facts: &Facts) -> Result<(), Failure> {
        let location = self.location()?;
        let lineage = Lineage::new(&*self.store, &location);
        lineage.receive(facts).map_err(Failure::retryable)?;
        // Lambda freezes the process with the reply, so this cannot wait. The events are safe whatever it does.
        if let Err(error) = lineage.tidy() {
            Failure::retryable(error).logged();
        }
        Ok(())
    }

    fn location(&self) -> Result<Location, Failure> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        match &*found {
            Some((at, lake)) if at.elapsed().is_ok_and(|age| age < MAX_AGE) => Ok(lake.clone()),
            _ => Ok(found.insert((SystemTime::now(), self.config()?.lake)).1.clone()),
        }
    }

    fn config(&self) -> Result<Config, Failure> {
        let named = std::env::var("LAKEGATE_CONFIG").ok().filter(|name| !name.is_empty());
        let unset = "`LAKEGATE_CONFIG` is not set; set it to the path or URI of `lakegate.toml`";
        let named = named.ok_or_else(|| Failure::BadConfig(unset.into()))?;
        let here = Location::Local(std::env::current_dir().unwrap_or_default());
        let location = here.resolve(&named).map_err(Failure::BadConfig)?;
        let (content, _) = self.store.get(&location).map_err(Failure::retryable)?.ok_or_else(|| {
            Failure::BadConfig(format!(
                "there is no config at `{location}`; upload it with `lakegate publish`"
            ))
        })?;
        let text = String::from_utf8(content.to_vec())
            .map_err(|_| Failure::BadConfig(format!("`{location}` is not UTF-8; save it as that")))?;
        let read_rules = |rules: &Location| match self.store.get(rules) {
            Ok(Some((content, _))) => Ok(content.to_vec()),
            Ok(None) => Err("it does not exist".to_owned()),
            Err(error) => Err(error.to_string()),
        };
        Config::parse(&location, text, &read_rules)
            .map_err(|findings| Failure::BadConfig(findings.to_string()))
    }
}
