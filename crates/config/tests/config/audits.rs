//! `[audits.NAME]` and `[datasets.NAME.upsert]`.

use lakegate_config::{RemoteEngine, UpsertTarget};

use crate::{parse, summary, with_orders};

#[test]
fn an_audit_of_a_datasets_table_is_one_of_the_dataset() {
    let lines = "table = 's.o'\nowner = 'pay'\n[audits.orders]\ntable = 's.o'\nrules = 'orders.dqdl'";
    let audit = with_orders(lines).unwrap().audits.remove(0);
    assert_eq!((audit.dataset.as_deref(), audit.settings.owner.as_deref()), (Some("orders"), Some("pay")));
    assert_eq!((audit.schedule, audit.engine), (None, None));
}

#[test]
fn athena_creates_an_iceberg_table_in_the_lake() {
    let text = "lake = 's3://b/l'\n[datasets.o]\ntable = 's.o'\n\
                upsert = { table = 's.u', key = ['id'], engine = 'athena', workgroup = 'w' }";
    let upsert = parse(text).unwrap().datasets.remove(0).upsert.unwrap();
    assert_eq!(upsert.location().unwrap().to_string(), "s3://b/l/iceberg/s.u");
    let UpsertTarget::Remote { engine: RemoteEngine::Athena { workgroup, query_results }, .. } =
        upsert.target
    else {
        panic!("it is not Athena")
    };
    assert_eq!(workgroup.unwrap(), "w");
    assert_eq!(query_results.unwrap().to_string(), "s3://b/l/_lakegate/athena/");
}

#[test]
fn each_mistake_is_named() {
    let audit = |lines| format!("[audits.a]\nrules = 'orders.dqdl'\n{lines}");
    let upsert = |lines| format!("table = 's.o'\n[datasets.orders.upsert]\n{lines}");
    for (lines, expected) in [
        (audit(""), "`dataset` is missing"),
        (audit("dataset = 'order'"), "did you mean `orders`?"),
        (audit("dataset = 'orders'\ntable = 's.o'"), "not both"),
        (audit("dataset = 'orders'\nengine = 'athena'"), "give the dataset a `table`"),
        (audit("table = 's.o'\nengine = 'spark'"), "`engine` cannot be `spark`"),
        (audit("table = 's.o'\nengine = 'https://me:secret@trino/hive'"), "holds a password"),
        (audit("table = 's.o'\nworkgroup = 'w'"), "only for Athena"),
        (audit("table = 's.o'\nat = '9 am'"), "such as `09:00`"),
        ("[audits.'../a']\ndataset = 'orders'\nrules = 'orders.dqdl'".into(), "the name of an audit"),
        (upsert("table = 's.o'\nkey = ['id']\nengine = 'athena'"), "the dataset's own table"),
        (upsert("table = 's.u'\nkey = []\nengine = 'athena'"), "has no key"),
        (upsert("key = ['id']\nengine = 'athena'"), "give the upsert a `table`"),
        (upsert("key = ['id']\ncatalog = 'c'"), "only for Trino"),
        (upsert("key = ['id']\ndelete_when = 'gone'"), "in `latest_by`"),
        (upsert("key = ['id']\nlocation = 'lake/curated/orders/x'"), "the upsert folder of `orders`"),
        ("dedupe_within = 'dataset'".into(), "has no key"),
        ("dedupe_by = ['id']\ndedupe_within = 'ever'".into(), "such as `7 days`"),
    ] {
        assert!(with_orders(&lines).is_err(), "{lines}");
        assert!(summary(with_orders(&lines)).contains(expected), "{lines}");
    }
}
