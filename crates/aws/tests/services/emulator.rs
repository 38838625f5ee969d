//! Every service on MiniStack, whose URL is in `LAKEGATE_EMULATOR`.

use std::time::Duration;

use aws_config::SdkConfig;
use aws_sdk_s3::types::{BucketVersioningStatus, VersioningConfiguration};
use lakegate_aws::Aws;
use lakegate_model::Location;
use lakegate_model::services::{Message, TableName};
use lakegate_store::{PutMode, behaviour};

use crate::{day, messages, noise, server, table_of};

fn config() -> SdkConfig {
    let endpoint = std::env::var("LAKEGATE_EMULATOR").expect("`LAKEGATE_EMULATOR` should be MiniStack's URL");
    let http = aws_smithy_http_client::Builder::new().build_http();
    server::config(&endpoint).into_builder().http_client(http).build()
}

fn aws() -> Aws {
    Aws::from_config(config())
}

fn run<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

fn fresh_name() -> String {
    format!("test{:016x}", fastrand::u64(..))
}

fn s3_client() -> aws_sdk_s3::Client {
    aws_sdk_s3::Client::from_conf(aws_sdk_s3::config::Builder::from(&config()).force_path_style(true).build())
}

fn new_bucket() -> String {
    let name = fresh_name();
    run(s3_client().create_bucket().bucket(&name).send()).unwrap();
    name
}

#[test]
#[ignore = "needs MiniStack"]
fn the_s3_store_behaves() {
    behaviour::check_all(&*aws().store(), &Location::S3 { bucket: new_bucket(), key: "suite".into() });
}

#[test]
#[ignore = "needs MiniStack"]
fn an_old_version_can_be_read() {
    let (bucket, content) = (new_bucket(), noise(9 << 20));
    let versioning = VersioningConfiguration::builder().status(BucketVersioningStatus::Enabled).build();
    run(s3_client().put_bucket_versioning().bucket(&bucket).versioning_configuration(versioning).send())
        .unwrap();
    let old =
        run(s3_client().put_object().bucket(&bucket).key("a").body(content.clone().into()).send()).unwrap();

    let (store, location) = (aws().store(), Location::S3 { bucket, key: "a".into() });
    store.put(&location, "new".into(), PutMode::Overwrite).unwrap();
    let object = store.open_version(&location, old.version_id().unwrap()).unwrap();
    let mut read = Vec::new();
    object.stream().unwrap().read_to_end(&mut read).unwrap();
    assert!(read == content);
}

#[test]
#[ignore = "needs MiniStack"]
fn workers_grow_a_table_and_its_partitions_at_once() {
    let name = TableName { database: fresh_name(), name: "orders".into() };
    assert_eq!(aws().catalog().table(&name).unwrap(), None);
    let kinds = ["struct<a:int>", "struct<a:int,b:int>", "struct<a:int,b:int,c:int>"];
    aws().catalog().register(&name, &table_of(&[("item", kinds[0])]), &[day("first")]).unwrap();
    std::thread::scope(|scope| {
        for (index, kind) in kinds.into_iter().enumerate() {
            let name = &name;
            scope.spawn(move || {
                aws().catalog().register(name, &table_of(&[("item", kind)]), &[day(index)]).unwrap()
            });
        }
    });

    assert_eq!(aws().catalog().table(&name).unwrap(), Some(table_of(&[("item", kinds[2])])));
    let request = aws_sdk_glue::Client::new(&config()).get_partitions().database_name(&name.database);
    let found = run(request.table_name(&name.name).send()).unwrap();
    let types = found
        .partitions()
        .iter()
        .map(|partition| partition.storage_descriptor().unwrap().columns()[0].r#type());
    assert_eq!(types.collect::<Vec<_>>(), [Some(kinds[2]); 4]);
}

#[test]
#[ignore = "needs MiniStack"]
fn an_alert_reaches_a_queue_and_can_be_retried_at_once() {
    aws().event_bus(None).send(&messages::event()).unwrap();
    run(async {
        let (sns, sqs, name) =
            (aws_sdk_sns::Client::new(&config()), aws_sdk_sqs::Client::new(&config()), fresh_name());
        let topic = sns.create_topic().name(&name).send().await.unwrap().topic_arn.unwrap();
        let url = sqs.create_queue().queue_name(&name).send().await.unwrap().queue_url.unwrap();
        let queue = topic.replace(":sns:", ":sqs:");
        sns.subscribe().topic_arn(&topic).protocol("sqs").endpoint(&queue).send().await.unwrap();
        let receive = async || {
            let request = sqs.receive_message().queue_url(&url).visibility_timeout(600).wait_time_seconds(10);
            request.send().await.unwrap().messages.unwrap().remove(0)
        };

        let attributes = [("owner".into(), "sales".into())].into();
        aws()
            .topic(&topic)
            .publish(&Message { subject: "Held".into(), body: "Look".into(), attributes })
            .unwrap();
        let first = receive().await;
        let envelope: serde_json::Value = serde_json::from_str(first.body().unwrap()).unwrap();
        assert_eq!(
            (envelope["Subject"].as_str(), envelope["Message"].as_str()),
            (Some("Held"), Some("Look"))
        );

        aws().retry_message_in(&queue, first.receipt_handle().unwrap(), Duration::ZERO).unwrap();
        assert_eq!(receive().await.message_id, first.message_id);
    });
}
