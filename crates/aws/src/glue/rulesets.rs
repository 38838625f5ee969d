//! The rulesets that Glue Data Quality stores.

use lakegate_model::services::{Rulesets, ServiceError};

use super::GlueCatalog;
use crate::failure::Needing;
use crate::runtime::block_on;

impl Rulesets for GlueCatalog {
    fn ruleset(&self, name: &str) -> Result<Option<String>, ServiceError> {
        let reply = block_on(async { self.glue().await.get_data_quality_ruleset().name(name).send().await });
        match reply.needing(&["glue:GetDataQualityRuleset"]) {
            Ok(reply) => Ok(Some(reply.ruleset.unwrap_or_default())),
            Err(failure) if failure.code == "EntityNotFoundException" => Ok(None),
            Err(failure) => Err(failure.into_service_error(format!("read the ruleset `{name}`"))),
        }
    }
}
