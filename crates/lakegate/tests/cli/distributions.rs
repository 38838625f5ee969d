//! Histograms over several runs.

use serde_json::Value;

use crate::sandbox::Sandbox;

fn with_rules(rules: &str, settings: &str) -> Sandbox {
    let sandbox = Sandbox::configured(&format!("rules = 'r.dqdl'\n{settings}"));
    sandbox.write("r.dqdl", rules);
    sandbox
}

/// Skewed amounts, and countries of which `rare` is one in 250.
fn load(sandbox: &Sandbox, seed: u64, scale: f64, rare: &str) -> Value {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut line = |row| {
        let country = if row % 250 == 0 { rare } else { ["de", "de", "fr"][rng.usize(..3)] };
        format!("{:.2},{country}\n", scale * (8.0 * rng.f64()).exp())
    };
    sandbox.load(
        &format!("{seed}.csv"),
        &format!("amount,country\n{}", String::from_iter((0..1000).map(&mut line))),
    )
}

#[test]
fn a_shift_and_a_new_category_are_anomalies_until_they_are_accepted() {
    let sandbox = with_rules(
        r#"Rules = [DetectAnomalies "Distribution" "amount", DetectAnomalies "Distribution" "country"]"#,
        "",
    );
    let failed = |seed, scale, rare| {
        let result = load(&sandbox, seed, scale, rare);
        [0, 1].map(|rule| result["rules"][rule]["outcome"] != "PASS")
    };
    (0..8).for_each(|seed| assert_eq!(failed(seed, 1.0, "it"), [false; 2], "{seed}"));
    assert_eq!(failed(8, 1.0, "es"), [false, true]);
    assert_eq!(failed(9, 8.0, "es"), [true, true]);
    sandbox.ok(&["accept", "t"]);
    (10..15).for_each(|seed| assert_eq!(failed(seed, 8.0, "es"), [false; 2], "{seed}"));
    assert_eq!(failed(15, 1.0, "es"), [true, false]);
}

#[test]
fn edges_stay_until_the_data_has_left_them() {
    for (option, kept) in [("", 3), (", rebin = false", 5)] {
        let sandbox =
            with_rules(&format!(r#"Analyzers = [Distribution "amount" with bins = 4{option}]"#), "");
        load(&sandbox, 0, 1.0, "it");
        let overflows =
            |seed: &u64| load(&sandbox, *seed, 100.0, "it")["analyzers"].to_string().contains("[>");
        assert_eq!((1..=5).take_while(overflows).count(), kept);
    }
}

#[test]
fn the_bins_of_a_sensitive_column_are_not_stored() {
    let sandbox = with_rules(
        r#"Rules = [DetectAnomalies "Distribution" "country"] Analyzers = [Distribution AllColumns]"#,
        "sensitive = ['country']",
    );
    let result = load(&sandbox, 0, 1.0, "it");
    assert_eq!(result["rules"][0]["outcome"], "ERROR");
    assert!(result["analyzers"].as_object().unwrap().keys().all(|name| name.starts_with("Column.amount.")));
}
