//! The JSON Schema for editors. It is written by hand, and the tests hold it to what the parser takes.

/// The JSON Schema of `lakegate.toml`.
pub const JSON_SCHEMA: &str = include_str!("../../../lakegate.schema.json");

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use lakegate_model::Location;
    use serde_json::Value;

    use super::JSON_SCHEMA;
    use crate::Config;
    use crate::keys::{SCOPES, Scope};

    fn resolved<'a>(root: &'a Value, node: &'a Value) -> &'a Value {
        node["$ref"].as_str().map_or(node, |pointer| root.pointer(&pointer[1..]).unwrap())
    }

    /// What an editor would hold the table below the scope's header to.
    fn table<'a>(root: &'a Value, scope: &Scope) -> &'a Value {
        let header = scope.header.replace("\"DATABASE.TABLE\"", "NAME");
        let names = header.trim_matches(['[', ']']).split_terminator('.');
        let node = names.fold(root, |node, name| match name {
            "NAME" => resolved(root, &node["additionalProperties"]),
            key => resolved(root, &node["properties"][key]),
        });
        node.get("items").map_or(node, |item| resolved(root, item))
    }

    /// The words that the parser offers in place of a wrong one.
    fn choices(scope: &Scope, key: &str) -> BTreeSet<String> {
        let text = format!("{}\n{key} = '?'", scope.header);
        let parsed = Config::parse(&Location::Local("/lakegate.toml".into()), text, &|_| Ok(Vec::new()));
        let helps = parsed.err().into_iter().flat_map(|errors| errors.0).filter_map(|error| error.help);
        let list: String =
            helps.filter_map(|help| Some(help.split_once("the choices are")?.1.to_owned())).collect();
        list.split('`').skip(1).step_by(2).map(str::to_owned).collect()
    }

    #[test]
    fn the_schema_has_exactly_the_keys_of_each_table() {
        let root = serde_json::from_str(JSON_SCHEMA).unwrap();
        for scope in SCOPES {
            let table = table(&root, scope);
            let properties = table["properties"].as_object().unwrap();
            let keys: BTreeSet<_> = properties.keys().map(String::as_str).collect();
            assert_eq!(keys, scope.keys.iter().copied().collect(), "{}", scope.header);
            assert_eq!(table["additionalProperties"], false, "{}", scope.header);
            for (key, property) in properties {
                assert!(resolved(&root, property)["description"].is_string(), "{key}");
            }
        }
    }

    #[test]
    fn the_schema_has_exactly_the_choices_of_each_key() {
        let root = serde_json::from_str(JSON_SCHEMA).unwrap();
        for scope in SCOPES {
            for key in scope.keys {
                let words = table(&root, scope)["properties"][key]["enum"].as_array().into_iter().flatten();
                let words: BTreeSet<_> = words.map(|word| word.as_str().unwrap().to_owned()).collect();
                assert_eq!(words, choices(scope, key), "{key}");
            }
        }
    }
}
