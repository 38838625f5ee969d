//! Folders that would feed the gate its own output, or mix or double records.

use insta::assert_snapshot;

use crate::{parse, summary, with_orders};

#[test]
fn no_target_lies_in_any_source() {
    assert_snapshot!(summary(with_orders("curated = 'lake/landing/orders/good'")), @"
    Error 3:11 'lake/landing/orders/good': the curated folder of `orders` (`/project/lake/landing/orders/good`) lies inside the source folder of `orders`
      the gate would be triggered by its own output; use folders side by side
    ");
    assert_snapshot!(summary(with_orders("source = 'lake'")), @"
    Error 3:10 'lake': the lake's state (`/project/lake/_lakegate`) lies inside the source folder of `orders`
      the gate would be triggered by its own output; use folders side by side
    ");
    assert_snapshot!(summary(with_orders("quarantine = 's3://b/in/bad'\n[datasets.b]\nsource = 's3://b/in/'")), @"
    Error 5:10 's3://b/in/': the quarantine folder of `orders` (`s3://b/in/bad`) lies inside the source folder of `b`
      the gate would be triggered by its own output; use folders side by side
    ");
    assert_snapshot!(summary(with_orders("[datasets.b]\nsource = 'x/../lake/curated/orders/'")), @"
    Error 4:10 'x/../lake/curated/orders/': the source folder of `b` (`/project/lake/curated/orders`) is also the curated folder of `orders`
      unchecked files would lie among the gate's output; use folders side by side
    ");
}

#[test]
fn nothing_lies_in_a_target() {
    assert_snapshot!(summary(with_orders("source = 'lake/curated/orders/new'")), @"
    Error 3:10 'lake/curated/orders/new': the source folder of `orders` (`/project/lake/curated/orders/new`) lies inside the curated folder of `orders`
      unchecked files would lie among the gate's output; use folders side by side
    ");
    assert_snapshot!(summary(with_orders("curated = 'out'\nquarantine = 'out/bad'")), @"
    Error 4:14 'out/bad': the quarantine folder of `orders` (`/project/out/bad`) lies inside the curated folder of `orders`
      a query on one would also read the other; use folders side by side
    ");
    assert_snapshot!(summary(with_orders("curated = 'lake/_lakegate/x'")), @"
    Error 3:11 'lake/_lakegate/x': the curated folder of `orders` (`/project/lake/_lakegate/x`) lies inside the lake's state
      a query on one would also read the other; use folders side by side
    ");
    assert_snapshot!(summary(with_orders("table = 'a.b'\n[datasets.b]\ntable = 'a.b'\ncurated = 'lake/curated/orders'")), @"
    Error 5:9 'a.b': `a.b` is already the table of `orders`
      give each dataset a table of its own
    Error 6:11 'lake/curated/orders': the curated folder of `b` (`/project/lake/curated/orders`) is also the curated folder of `orders`
      a query on one would also read the other; use folders side by side
    ");
}

#[test]
fn folders_whose_names_only_begin_alike_are_apart() {
    let config = with_orders("source = 's3://b/in'\ncurated = 's3://b/inbox'\nquarantine = 's3://c/in/bad'");
    assert_eq!(summary(config), "");
}

fn sharing(outer: &str, inner_folder: &str, inner: &str) -> String {
    let text = format!(
        "lake = 'l'\n[datasets.a]\nsource = 'in'\n{outer}\n[datasets.b]\nsource = 'in/{inner_folder}'\n{inner}"
    );
    summary(parse(&text))
}

#[test]
fn sources_that_would_double_records_are_refused() {
    assert_snapshot!(sharing("", "eu", ""), @"
    Error 6:10 'in/eu': the source folder of `b` (`/project/in/eu`) lies inside the source folder of `a`
      both would load `/project/in/eu/x`; move one, or part them with `include` and `exclude`
    ");
    for (outer, folder, inner) in [
        ("", "", ""),
        ("include = ['*.csv']", "", ""),
        ("include = ['*.csv']", "eu", "exclude = ['*.tmp']"),
        ("include = ['eu/*.csv']", "eu", ""),
        ("include = ['eu/**']", "", "include = ['*.csv']"),
        ("exclude = ['us/**']", "eu", "include = ['*.{csv,json}']"),
    ] {
        assert!(sharing(outer, folder, inner).contains("both would load"), "{outer} and {inner}");
    }
}

#[test]
fn globs_may_part_a_source() {
    for (outer, folder, inner) in [
        ("include = ['orders_*']", "", "include = ['refunds_*']"),
        ("exclude = ['*.json']", "", "include = ['*.json']"),
        ("exclude = ['eu/**']", "eu", ""),
        ("include = ['/*.csv']", "eu", ""),
        ("", "_manual", ""),
    ] {
        assert_eq!(sharing(outer, folder, inner), "", "{outer} and {inner}");
    }
}
