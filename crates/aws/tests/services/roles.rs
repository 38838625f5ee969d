//! Folders that are read under an assumed role.

use lakegate_model::services::Role;

use crate::server::{Reply, Server};
use crate::{assert_says, s3};

const ARN: &str = "arn:aws:iam::111122223333:role/reader";
const GRANTED: &str = "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId>\
    <SecretAccessKey>dummy</SecretAccessKey><SessionToken>token</SessionToken>\
    <Expiration>2099-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>";
const DENIED: &str = "<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not trusted.</Message></Error>\
    </ErrorResponse>";

fn role() -> Role {
    Role { arn: ARN.into(), external_id: Some("shop".into()) }
}

#[test]
fn a_role_is_assumed_once_and_used_for_its_folder_alone() {
    let server = Server::answering(|request| match request.operation() {
        "POST" => Reply::new(200, GRANTED),
        _ => Reply::s3_error(404, "NoSuchKey"),
    });
    let aws = server.aws();
    for key in ["orders/a", "orders-old/a", "orders/b"] {
        aws.use_roles([(&s3("orders/"), &role())]);
        aws.store().get(&s3(key)).unwrap();
    }
    aws.use_roles([]);
    aws.store().get(&s3("orders/c")).unwrap();

    let requests = server.requests();
    assert_eq!(server.operations(), ["POST", "GET", "GET", "GET", "GET"]);
    assert_eq!(requests[0].form("RoleArn").unwrap(), ARN);
    assert_eq!(requests[0].form("ExternalId").unwrap(), "shop");
    for (request, key) in requests.iter().zip(["test", "assumed", "test", "assumed", "test"]) {
        assert_says(request.header("authorization"), &format!("Credential={key}/"));
    }
}

#[test]
fn a_refused_role_is_an_error_and_nothing_is_read_without_it() {
    let server = Server::answering(|_| Reply::new(403, DENIED));
    let aws = server.aws();
    aws.use_roles([(&s3("orders/"), &role())]);
    assert_says(aws.store().get(&s3("orders/a")).unwrap_err(), "Not trusted");
    assert!(server.operations().iter().all(|operation| operation == "POST"));
}
