use lakegate_profile::{Profile, Remedy, Request, Shuffle, Skew};

use crate::{csv, records};

fn profile(files: &[&str]) -> Profile {
    Profile::of(&records(files), &Request { relations: true, shuffle: None }).unwrap()
}

#[test]
fn numbers_are_summed_up_across_files() {
    let half = |from: u64| csv("n,down", (from..from + 50).map(|n| format!("{n},{}", 200 - 2 * n)));
    let profile = profile(&[&half(1), &half(51), "n,down\n,1\n1000,\n"]);
    let (column, numbers) = (&profile.columns[0], profile.columns[0].numbers.as_ref().unwrap());
    assert_eq!((column.nulls, column.distinct, column.max.as_deref()), (1, 101, Some("1000")));
    assert!((numbers.mean - 6050.0 / 101.0).abs() < 1e-9);
    assert!((numbers.standard_deviation.powi(2) - (1_338_350.0 / 101.0 - numbers.mean.powi(2))).abs() < 1e-6);
    assert_eq!((numbers.percentiles["p50"], numbers.percentiles["p99"]), (51.0, 100.0));
    assert!(numbers.histogram.iter().map(|bin| bin.count).eq([100, 0, 0, 0, 0, 0, 0, 0, 0, 1]));
    assert_eq!(numbers.outliers.as_ref().unwrap().values, [1000.0]);
    assert!((profile.relations.unwrap().correlations[0].pearson + 1.0).abs() < 1e-9);
}

#[test]
fn texts_have_blanks_types_and_patterns() {
    let profile = profile(&["id,code\n1,AB-1\n2,AB-1\n3,CD-2\n4,\n5,12\n6,2026-01-31\n"]);
    let column = &profile.columns[1];
    assert_eq!((column.blanks, column.distinct, column.duplicates), (1, 5, 1));
    assert_eq!(column.types, [("blank", 1), ("date", 1), ("integer", 1), ("text", 3)].into());
    let pattern = &column.texts.as_ref().unwrap().patterns[0];
    assert_eq!((column.top[0].value.as_str(), pattern.value.as_str(), pattern.count), ("AB-1", "AA-9", 3));
}

#[test]
fn nested_values_are_profiled_and_tell_rows_apart() {
    let rows =
        [r#"{"a":{"b":1},"l":["x","y"]}"#, r#"{"a":{"b":1},"l":["y","x"]}"#, r#"{"a":null,"l":[null]}"#];
    let profile = profile(&[&[rows[0], rows[1], rows[2], rows[0]].join("\n")]);
    let figures: Vec<_> =
        profile.columns.iter().map(|c| (c.name.as_str(), c.count, c.nulls, c.distinct)).collect();
    assert_eq!(figures, [("a", 4, 1, 1), ("a.b", 4, 1, 1), ("l", 4, 0, 3), ("l[]", 7, 1, 2)]);
    assert_eq!(profile.relations.unwrap().duplicate_rows, 1);
}

#[test]
fn a_key_of_two_columns_must_hold_in_every_file() {
    let keys = |files: &[&str]| -> Vec<_> {
        profile(files).relations.unwrap().candidate_keys.iter().map(|key| key.columns.join("+")).collect()
    };
    let first = "shop,day,total\na,1,0.5\na,2,1.5\nb,1,2.5\nc,3,2.5\n";
    assert_eq!(keys(&[first]), ["shop+day"]);
    assert_eq!(keys(&[first, "shop,day,total\nb,1,9.5\n"]), [""; 0]);
}

#[test]
fn a_table_without_records_has_a_profile() {
    let profile = profile(&["id,name\n"]);
    assert_eq!((profile.rows, profile.columns.len(), profile.columns[0].distinct), (0, 2, 0));
}

#[test]
fn advice_on_skew_fits_the_case() {
    let skew = |key: fn(u64) -> String| -> Skew {
        let data = csv("id,key", (0..2000).map(|row| format!("{row},{}", key(row))));
        let shuffle = Some(Shuffle { key: vec!["key".to_owned()], partitions: 20.try_into().unwrap() });
        Profile::of(&records(&[data]), &Request { relations: false, shuffle }).unwrap().skew.unwrap()
    };
    let remedies = |skew: &Skew| -> Vec<_> { skew.advice.iter().map(|advice| advice.remedy).collect() };
    let hot = skew(|row| (row % 2 * row).to_string());
    assert_eq!((hot.hot_keys.len(), hot.hot_keys[0].count), (1, 1000));
    assert!(hot.largest_partition > 10 * hot.median_partition);
    assert_eq!(remedies(&hot), [Remedy::Broadcast, Remedy::Salt { factor: 10 }]);
    let nulls = skew(|row| if row < 600 { String::new() } else { row.to_string() });
    assert_eq!((nulls.null_keys, remedies(&nulls)), (600, vec![Remedy::FilterNulls]));
    assert_eq!(remedies(&skew(|row| (row % 2).to_string())), [Remedy::WidenKey]);
    assert_eq!(remedies(&skew(|row| row.to_string())), []);
}
