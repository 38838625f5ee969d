//! The `exclusions` parameter, which a crawler leaves in a table or in its storage descriptor.

use std::collections::HashMap;

use aws_sdk_glue::Client;
use lakegate_model::services::{TableExclusions, TableName};
use serde_json::json;

use crate::failure::{Failure, Needing};
use crate::glue::TableClient;
use crate::glue::table::{self, NOT_FOUND, Write};

const PARAMETER: &str = "exclusions";

pub(super) async fn list(glue: &Client, database: &str) -> Result<Vec<TableExclusions>, Failure> {
    let (mut found, mut token) = (Vec::new(), None);
    loop {
        let request = glue.get_tables().database_name(database).set_next_token(token);
        let page = match request.send().await.needing(&["glue:GetTables"]) {
            Err(failure) if failure.code == NOT_FOUND => return Ok(found),
            page => page?,
        };
        for table in page.table_list() {
            let name = TableName { database: database.to_owned(), name: table.name.clone() };
            let places = [table.parameters(), table.storage_descriptor().and_then(|it| it.parameters())];
            let copies = places.into_iter().flatten().filter_map(patterns);
            found.extend(copies.map(|patterns| TableExclusions { table: name.clone(), patterns }));
        }
        token = page.next_token.filter(|token| !token.is_empty());
        if token.is_none() {
            return Ok(found);
        }
    }
}

impl TableClient<'_> {
    pub(super) async fn edit_exclusions(
        &self,
        edit: &dyn Fn(&[String]) -> Vec<String>,
    ) -> Result<(), Failure> {
        let mut backoff = self.session.backoff().await;
        loop {
            let Some(found) = self.get().await? else { return Ok(()) };
            let unchanged = table::as_input(&found)?;
            let mut input = unchanged.clone();
            let in_storage = input.storage_descriptor.as_mut().and_then(|it| it.parameters.as_mut());
            for parameters in [input.parameters.as_mut(), in_storage].into_iter().flatten() {
                rewrite(parameters, edit);
            }
            if input == unchanged {
                return Ok(());
            }
            match self.update(&found, input).await? {
                Write::Done => return Ok(()),
                Write::Lost if backoff.wait().await => {}
                Write::Lost => return Err(Failure::transient("others keep changing it; try again later")),
            }
        }
    }
}

fn rewrite(parameters: &mut HashMap<String, String>, edit: &dyn Fn(&[String]) -> Vec<String>) {
    let Some(old) = patterns(parameters) else { return };
    match edit(&old) {
        new if new == old => None,
        new if new.is_empty() => parameters.remove(PARAMETER),
        new => parameters.insert(PARAMETER.to_owned(), json!(new).to_string()),
    };
}

/// A value in any other form is no crawler's, and is left alone.
fn patterns(parameters: &HashMap<String, String>) -> Option<Vec<String>> {
    serde_json::from_str(parameters.get(PARAMETER)?).ok()
}
