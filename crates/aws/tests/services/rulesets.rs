//! Reading a ruleset of Glue Data Quality.

use serde_json::json;

use crate::assert_says;
use crate::server::{Reply, Server};

#[test]
fn a_ruleset_is_read_missing_or_denied() {
    let server = Server::scripted([
        Reply::json(json!({"Name": "daily orders", "Ruleset": "Rules = [RowCount > 0]"})),
        Reply::json_error("EntityNotFoundException"),
        Reply::json_error("AccessDeniedException"),
    ]);
    let glue = server.aws().rulesets();
    assert_eq!(glue.ruleset("daily orders"), Ok(Some("Rules = [RowCount > 0]".into())));
    assert_eq!(server.requests()[0].json(), json!({"Name": "daily orders"}));
    assert_eq!(glue.ruleset("gone"), Ok(None));
    assert_says(glue.ruleset("theirs").unwrap_err(), "allow `glue:GetDataQualityRuleset`");
}
