use insta::assert_snapshot;
use lakegate_config::{Crawler, CrawlerSettings};

use crate::{at, parse, summary};

#[test]
fn a_table_and_plain_settings_give_the_same_crawler() {
    let text = "lake = 'lake'\n[crawlers.'IoT fleet']\nlayout = '*/{yyyy}/{MM}'\nkeep = '3 months'\nsince = 2018\n\
                timezone = 'Asia/Tokyo'\npath = 's3://fleet/raw/'\nalways_exclude = ['**.tmp']";
    let settings = CrawlerSettings {
        layout: "*/{yyyy}/{MM}",
        keep: "3 months",
        since: Some("2018"),
        timezone: Some("Asia/Tokyo"),
        path: Some("s3://fleet/raw/"),
        always_exclude: &["**.tmp".to_owned()],
    };
    let crawler = Crawler::from_settings("IoT fleet", settings).unwrap();
    assert_eq!((crawler.window.since(), crawler.window.timezone().name()), (Some(2018), "Asia/Tokyo"));
    assert_eq!(crawler.path, Some(at("s3://fleet/raw/")));
    assert_eq!(crawler.always_exclude, ["**.tmp"]);
    assert_eq!(parse(text).unwrap().crawlers, [crawler]);
}

#[test]
fn plain_settings_are_checked() {
    let good = CrawlerSettings { layout: "{yyyy}", keep: "1 year", ..CrawlerSettings::default() };
    let cases = [
        ("", good, "a crawler cannot be named ``"),
        ("a", CrawlerSettings { layout: "{YYYY}", ..good }, "did you mean `{yyyy}`?"),
        ("a", CrawlerSettings { keep: "", ..good }, "`keep` cannot be ``"),
        ("a", CrawlerSettings { since: Some("last year"), ..good }, "`since` cannot be `last year`"),
    ];
    for (name, settings, words) in cases {
        let error = Crawler::from_settings(name, settings).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn mistakes_point_at_their_place() {
    let text = "lake = 'lake'\n[crawlers]\nkeep = '1 day'\n\
                [crawlers.a]\nlayout = '{yyyy}/{mm}'\nkeep = '2 weeks'\ntimezone = 'Europe/Olso'\npath = 'raw'\n\
                always_exclude = ['{a,{b}}', '/tmp/**']\n\
                [crawlers.b]\nlayout = '{yyyy}'\nkeep = '1 year'\nsince = 18\n\
                [crawlers.c]\nlayout = '{yyyy}.csv'\nkeep = '1 year'\n[crawlers.d]\nlayout = '{yyyy}'";
    assert_snapshot!(summary(parse(text)), @r#"
    Error 3:1 keep: `keep` belongs to no crawler
      name the Glue crawler in the header: `[crawlers.NAME]`
    Error 5:18 {mm}: unknown field `{mm}`
      did you mean `{MM}`?
    Error 6:8 '2 weeks': `keep` cannot be `2 weeks`
      write a whole number of hours, days, months or years, such as `3 months`, up to 100 years
    Error 7:12 'Europe/Olso': unknown time zone `Europe/Olso`
      did you mean `Europe/Oslo`?
    Error 8:8 'raw': `raw` is no S3 URI
      write the include path of one of the crawler's targets: `s3://BUCKET/PREFIX`
    Error 9:19 '{a,{b}}': the pattern `{a,{b}}` is invalid: Glue does not allow a `{` within another
      write several patterns
    Error 9:30 '/tmp/**': the pattern `/tmp/**` can match no key
      write it relative to the include path, such as `**/_temporary/**`
    Error 13:9 18: `since` cannot be `18`
      write the oldest year of the data, from 1900 to 2999
    Error 15:10 '{yyyy}.csv': the layout `{yyyy}.csv` ends in a file's name, but a window excludes folders
      end it at the last folder
    Error 17:11 d: `keep` is missing
      add a line such as `keep = "3 months"` right below `[crawlers.NAME]`
    "#);
}
