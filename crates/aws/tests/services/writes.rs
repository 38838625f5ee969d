//! Writing, moving and deleting objects.

use std::io::Write;
use std::sync::Mutex;

use lakegate_model::Location;
use lakegate_store::{Error, PutMode, Version};

use crate::reads::page;
use crate::server::{Reply, Request, Server};
use crate::{assert_says, noise, s3};

const WRITE_ID: &str = "x-amz-meta-lakegate-write";

fn put(server: &Server, mode: PutMode) -> Result<(), Error> {
    server.aws().store().put(&s3("a"), "hello".into(), mode)
}

fn multipart(request: &Request) -> Reply {
    let result = |name, inside| Reply::new(200, format!("<{name}Result>{inside}</{name}Result>"));
    match (request.method.as_str(), request.query("partNumber")) {
        ("POST", _) if request.query("uploads").is_some() => {
            result("InitiateMultipartUpload", "<UploadId>u</UploadId>")
        }
        ("POST", _) => result("CompleteMultipartUpload", "<ETag>whole</ETag>"),
        ("PUT", Some(_)) if request.body.is_empty() => result("CopyPart", "<ETag>copied</ETag>"),
        ("PUT", Some(number)) => Reply::ok().header("etag", format!("part{number}")),
        _ => Reply::new(204, ""),
    }
}

fn parts(server: &Server) -> Vec<Request> {
    let number = |request: &Request| request.query("partNumber").map(|number| number.parse::<u32>().unwrap());
    let mut parts: Vec<_> =
        server.requests().into_iter().filter(|request| number(request).is_some()).collect();
    parts.sort_by_key(number);
    parts
}

#[test]
fn a_409_is_tried_again_and_a_412_is_a_conflict() {
    let race = || Reply::s3_error(409, "ConditionalRequestConflict");
    let server = Server::scripted([race(), Reply::ok(), Reply::s3_error(412, "PreconditionFailed")]);
    put(&server, PutMode::Create).unwrap();
    assert!(matches!(put(&server, PutMode::Create), Err(Error::Conflict(_))));
    assert_eq!(server.operations(), ["PUT"; 3]);
    assert!(server.requests().iter().all(|request| request.header("if-none-match") == "*"));

    let undecided = put(&Server::answering(move |_| race()), PutMode::Create);
    assert!(matches!(undecided, Err(Error::Failed { .. })));
}

#[test]
fn a_put_whose_reply_was_lost_knows_its_own_object_from_a_rival() {
    let outcome = |rival: Option<&str>| {
        let (is_first, stored) = (Mutex::new(true), Mutex::new(rival.map(str::to_owned)));
        let server = Server::answering(move |request| {
            let id = stored.lock().unwrap().get_or_insert(request.header(WRITE_ID).to_owned()).clone();
            match request.method.as_str() {
                "HEAD" => Reply::ok().header(WRITE_ID, id),
                _ if std::mem::take(&mut *is_first.lock().unwrap()) => Reply::lost(),
                _ => Reply::s3_error(412, "PreconditionFailed"),
            }
        });
        put(&server, PutMode::Create)
    };
    outcome(None).unwrap();
    assert!(matches!(outcome(Some("another")), Err(Error::Conflict(_))));
}

#[test]
fn replacing_what_is_gone_is_a_conflict() {
    let server = Server::scripted([Reply::s3_error(404, "NoSuchKey")]);
    assert!(matches!(put(&server, PutMode::Replace(Version("\"v1\"".into()))), Err(Error::Conflict(_))));
    assert_eq!(server.requests()[0].header("if-match"), "\"v1\"");
}

#[test]
fn a_denial_names_the_permission() {
    let server = Server::answering(|_| Reply::s3_error(403, "AccessDenied"));
    let store = server.aws().store();
    assert_says(put(&server, PutMode::Create).unwrap_err(), "allow `s3:PutObject`");
    assert_says(store.list(&s3("in")).unwrap_err(), "allow `s3:ListBucket`");
    assert_says(store.delete(&s3("a")).unwrap_err(), "allow `s3:DeleteObject`");
    assert_says(store.open_version(&s3("a"), "1").err().unwrap(), "allow `s3:GetObjectVersion`");
    let bare = Server::scripted([Reply::new(403, "")]);
    assert_says(bare.aws().store().head(&s3("a")).unwrap_err(), "allow `s3:GetObject` and `s3:ListBucket`");
}

#[test]
fn a_large_upload_goes_in_parts_that_add_up() {
    let (server, content) = (Server::answering(multipart), noise(17 << 20));
    let mut upload = server.aws().store().upload(&s3("a")).unwrap();
    upload.write_all(&content).unwrap();
    upload.finish().unwrap();

    assert!(parts(&server).into_iter().map(|part| part.body).collect::<Vec<_>>().concat() == content);
    assert_eq!(server.operations(), ["POST", "PUT", "PUT", "PUT", "POST"]);
    let listed: String =
        (1..=3).map(|n| format!("<Part><ETag>part{n}</ETag><PartNumber>{n}</PartNumber></Part>")).collect();
    assert_says(server.requests()[4].text(), &listed);
}

#[test]
fn an_upload_that_lost_a_part_or_is_dropped_is_aborted() {
    let server = Server::answering(|request| match request.query("partNumber").as_deref() {
        Some("1") => Reply::s3_error(403, "AccessDenied"),
        _ => multipart(request),
    });
    let start = || {
        let mut upload = server.aws().store().upload(&s3("a")).unwrap();
        upload.write_all(&vec![0; 9 << 20]).unwrap();
        upload
    };
    assert_says(start().finish().unwrap_err(), "allow `s3:PutObject`");
    drop(start());
    let mut calls = server.operations();
    calls.retain(|method| method != "PUT");
    assert_eq!(calls, ["POST", "DELETE", "POST", "DELETE"]);
}

#[test]
fn a_copy_that_fails_inside_a_200_keeps_its_source() {
    for reply in
        [Reply::s3_error(200, "InternalError"), Reply::new(200, "  "), Reply::new(200, "<CopyObjectResult/>")]
    {
        let server = Server::answering(move |_| reply.clone());
        assert!(matches!(server.aws().store().rename(&s3("a"), &s3("b")), Err(Error::Failed { .. })));
        assert!(server.operations().iter().all(|method| method == "PUT"));
    }
}

#[test]
fn an_object_above_5_gb_is_moved_in_parts() {
    let server = Server::answering(|request| match request.method.as_str() {
        "HEAD" => Reply::ok().header("etag", "\"v1\"").header("content-length", 6_000_000_000_u64),
        "PUT" if request.query("partNumber").is_none() => Reply::s3_error(400, "InvalidRequest"),
        _ => multipart(request),
    });
    server.aws().store().rename(&s3("a +é"), &s3("b")).unwrap();

    let mut next = 0_u64;
    for part in parts(&server) {
        assert_eq!(part.header("x-amz-copy-source"), "lake/a%20%2B%C3%A9");
        let last = part.header("x-amz-copy-source-range").strip_prefix(&format!("bytes={next}-")).unwrap();
        next = last.parse::<u64>().unwrap() + 1;
    }
    assert_eq!(next, 6_000_000_000);
    assert!(server.operations().ends_with(&["POST".into(), "DELETE".into()]));
}

#[test]
fn a_small_local_file_moves_into_a_bucket_in_one_put() {
    let (server, folder) = (Server::scripted([Reply::ok()]), tempfile::tempdir().unwrap());
    let file = folder.path().join("a");
    std::fs::write(&file, "hello").unwrap();
    server.aws().store().rename(&Location::Local(file.clone()), &s3("a")).unwrap();
    assert_eq!(server.requests().iter().map(Request::text).collect::<Vec<_>>(), ["hello"]);
    assert!(!file.exists());
}

#[test]
fn deleting_a_folder_checks_each_key() {
    let refused = |code| {
        Reply::new(
            200,
            format!("<DeleteResult><Error><Key>in/b</Key><Code>{code}</Code></Error></DeleteResult>"),
        )
    };
    let server =
        Server::scripted([page(&["in/a", "in/b"], None), refused("InternalError"), refused("AccessDenied")]);
    assert_says(server.aws().store().delete_all(&s3("in")).unwrap_err(), "allow `s3:DeleteObject`");
    let again = server.requests()[2].text();
    assert!(again.contains("in/b") && !again.contains("in/a"));
}
