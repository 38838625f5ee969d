//! `[connections.NAME]`, and a dataset's `connection`.

use lakegate_model::services::Role;
use lakegate_model::text::nearest;

use crate::keys;
use crate::toml::{Entry, Fault};

pub(crate) struct Connection<'a> {
    name: &'a str,
    /// Without one, lakegate's own identity is used.
    role: Option<Role>,
}

pub(crate) fn read<'a>(entry: &Entry<'a>) -> Connection<'a> {
    let role = entry.section(&keys::CONNECTION).and_then(|section| {
        let external_id = section.read("external_id", Entry::text).map(str::to_owned);
        let arn = match external_id {
            Some(_) => section.require("aws_role", EXAMPLE),
            None => section.get("aws_role"),
        };
        Some(Role { arn: arn?.parsed(role_arn)?, external_id })
    });
    Connection { name: entry.key, role }
}

/// The role of the connection that `entry` names.
pub(crate) fn role_of(entry: &Entry<'_>, connections: &[Connection<'_>]) -> Option<Role> {
    let find = |name: &str| {
        let named = connections.iter().find(|connection| connection.name == name).ok_or_else(|| {
            let help = match nearest(name, connections.iter().map(|connection| connection.name)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("add `[connections.{name}]` with its `aws_role`"),
            };
            Fault::new(format!("there is no connection `{name}`"), help)
        })?;
        Ok(named.role.clone())
    };
    entry.parsed(find)?
}

const EXAMPLE: &str = "arn:aws:iam::111122223333:role/reader";

fn role_arn(text: &str) -> Result<String, Fault> {
    match text.splitn(6, ':').collect::<Vec<_>>()[..] {
        ["arn", _, "iam", "", _, role] if role.strip_prefix("role/").is_some_and(|name| !name.is_empty()) => {
            Ok(text.to_owned())
        }
        _ => Err(Fault::new(
            format!("`{text}` is not the ARN of a role"),
            format!("write it like `{EXAMPLE}`"),
        )),
    }
}
