//! The usual variables. The test runs itself again in a child, the only safe way to set them.

use std::process::Command;

use lakegate_aws::Aws;

use crate::server::{Reply, Server};
use crate::{assert_says, s3};

const IS_CHILD: &str = "LAKEGATE_TEST_CHILD";

#[test]
fn the_endpoint_region_keys_and_attempts_come_from_variables() {
    if std::env::var_os(IS_CHILD).is_some() {
        return assert_says(Aws::from_env().store().get(&s3("a")).unwrap_err(), "SlowDown");
    }
    let server = Server::answering(|_| Reply::s3_error(503, "SlowDown"));
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "environment::the_endpoint_region_keys_and_attempts_come_from_variables"])
        .env_clear()
        .envs([
            (IS_CHILD, "1"),
            ("AWS_ENDPOINT_URL", &server.endpoint),
            ("AWS_REGION", "eu-north-1"),
            ("AWS_ACCESS_KEY_ID", "dummy"),
            ("AWS_SECRET_ACCESS_KEY", "dummy"),
            ("AWS_MAX_ATTEMPTS", "2"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ])
        .output()
        .unwrap();
    assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stdout));

    assert_eq!(server.operations(), ["GET"; 2]);
    let request = &server.requests()[0];
    assert!(request.target.starts_with("/lake/a"));
    assert_says(request.header("authorization"), "Credential=dummy/");
    assert_says(request.header("authorization"), "/eu-north-1/s3/");
}
