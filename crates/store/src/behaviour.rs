//! What every [`Store`] must do, written once against the trait.

#![expect(clippy::unwrap_used, reason = "this is a test suite")]

use std::io::{self, Read, Write};

use bytes::Bytes;
use lakegate_model::Location;

use crate::{Error, PutMode, Store};

/// Runs the whole suite below `root`, an empty folder, and panics at the first fault.
pub fn check_all(store: &dyn Store, root: &Location) {
    missing_objects_are_told_from_errors(store, &root.join("missing"));
    odd_keys_and_empty_objects_round_trip(store, &root.join("keys"));
    listings_are_deep_sorted_and_by_whole_names(store, &root.join("list"));
    one_of_many_creators_wins(store, &root.join("create"));
    replacing_loses_no_update(store, &root.join("replace"));
    a_reader_never_mixes_versions(store, &root.join("pinned"));
    an_upload_appears_only_when_finished(store, &root.join("upload"));
    renaming_moves_and_replaces(store, &root.join("rename"));
}

fn put(store: &dyn Store, at: &Location, content: impl Into<Bytes>) {
    store.put(at, content.into(), PutMode::Overwrite).unwrap();
}

fn content(store: &dyn Store, at: &Location) -> Option<Bytes> {
    store.get(at).unwrap().map(|(content, _)| content)
}

fn keys(store: &dyn Store, folder: &Location) -> Vec<String> {
    store.list(folder).unwrap().iter().map(|entry| folder.key_of(&entry.location).unwrap()).collect()
}

/// Longer than one part of a multipart upload, and without a period that could hide a misplaced part.
fn large_content(seed: u8) -> Vec<u8> {
    let mut content = vec![0; 17 << 20];
    blake3::Hasher::new().update(&[seed]).finalize_xof().fill(&mut content);
    content
}

fn missing_objects_are_told_from_errors(store: &dyn Store, at: &Location) {
    assert!(matches!(store.open(at), Err(Error::NotFound(_))));
    assert!(matches!(store.rename(at, &at.parent().join("elsewhere")), Err(Error::NotFound(_))));
    assert_eq!(store.head(at).unwrap(), None);
    assert_eq!(content(store, at), None);
    assert!(keys(store, at).is_empty());
    store.delete(at).unwrap();
    store.delete_all(at).unwrap();
}

fn odd_keys_and_empty_objects_round_trip(store: &dyn Store, root: &Location) {
    let (first, second) = (root.join("a b+c%20=é/x.csv"), root.join("d=1%2F2/y+ ü.csv"));
    put(store, &first, "");
    store.rename(&first, &second).unwrap();
    assert_eq!(keys(store, root), ["d=1%2F2/y+ ü.csv"]);

    let object = store.open(&second).unwrap();
    assert_eq!(io::read_to_string(object.stream().unwrap()).unwrap(), "");
    assert_eq!(object.range(0..10).unwrap(), "");
    assert_eq!(object.entry().stamp, store.list(root).unwrap()[0].stamp);
    assert_eq!(object.entry().stamp, store.head(&second).unwrap().unwrap().stamp);
}

fn listings_are_deep_sorted_and_by_whole_names(store: &dyn Store, root: &Location) {
    for key in ["in/b/2", "in/b.csv", "in/a", "in/b/10", "inbox/c"] {
        put(store, &root.join(key), key);
    }
    assert_eq!(keys(store, &root.join("in")), ["a", "b.csv", "b/10", "b/2"]);
    assert_eq!(store.list_first(root, 3).unwrap(), store.list(root).unwrap()[..3]);
    assert_eq!(store.head(&root.join("in")).unwrap(), None);
    store.delete_all(&root.join("in")).unwrap();
    assert_eq!(keys(store, root), ["inbox/c"]);
}

fn one_of_many_creators_wins(store: &dyn Store, at: &Location) {
    let create = |n: u8| match store.put(at, vec![n].into(), PutMode::Create) {
        Ok(()) => Some(n),
        Err(Error::Conflict(_)) => None,
        Err(other) => panic!("{other}"),
    };
    let winners: Vec<_> = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..12).map(|n| scope.spawn(move || create(n))).collect();
        racers.into_iter().filter_map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!(content(store, at).unwrap(), winners);
}

fn replacing_loses_no_update(store: &dyn Store, at: &Location) {
    put(store, at, "");
    let append = |n: u8| loop {
        let (old, version) = store.get(at).unwrap().unwrap();
        match store.put(at, [&old[..], &[n]].concat().into(), PutMode::Replace(version)) {
            Err(Error::Conflict(_)) => {}
            done => break done.unwrap(),
        }
    };
    std::thread::scope(|scope| (0..6).for_each(|n| drop(scope.spawn(move || append(n)))));
    let (all, version) = store.get(at).unwrap().unwrap();
    let mut all = all.to_vec();
    all.sort_unstable();
    assert_eq!(all, [0, 1, 2, 3, 4, 5]);

    store.delete(at).unwrap();
    assert!(matches!(store.put(at, Bytes::new(), PutMode::Replace(version)), Err(Error::Conflict(_))));
}

fn a_reader_never_mixes_versions(store: &dyn Store, at: &Location) {
    let old = large_content(1);
    put(store, at, old.clone());
    let object = store.open(at).unwrap();
    let end = old.len() as u64;
    assert_eq!(object.range(end - 4..end + 4).unwrap(), old[old.len() - 4..]);

    put(store, at, large_content(2));
    assert_ne!(store.head(at).unwrap().unwrap().stamp, object.entry().stamp);
    let mut read = Vec::new();
    match object.stream().and_then(|mut stream| stream.read_to_end(&mut read)) {
        Ok(_) => assert!(read == old),
        Err(error) => assert!(matches!(Error::take_from(error), Ok(Error::Changed(_)))),
    }
}

fn an_upload_appears_only_when_finished(store: &dyn Store, root: &Location) {
    let large = large_content(3);
    let start = |name| {
        let mut upload = store.upload(&root.join(name)).unwrap();
        large.chunks(700_000).for_each(|chunk| upload.write_all(chunk).unwrap());
        upload
    };
    let (kept, abandoned) = (start("kept"), start("abandoned"));
    assert!(keys(store, root).is_empty());
    drop(abandoned);
    kept.finish().unwrap();
    assert_eq!(keys(store, root), ["kept"]);

    let mut read = Vec::new();
    store.open(&root.join("kept")).unwrap().stream().unwrap().read_to_end(&mut read).unwrap();
    assert!(read == large);
}

fn renaming_moves_and_replaces(store: &dyn Store, root: &Location) {
    let (from, to) = (root.join("staged"), root.join("deep/below/published"));
    for text in ["first", "second"] {
        put(store, &from, text);
        store.rename(&from, &to).unwrap();
        assert_eq!(content(store, &to).unwrap(), text);
    }
    crate::move_by_copying(store, &to, &from).unwrap();
    assert_eq!(keys(store, root), ["staged"]);
    assert_eq!(content(store, &from).unwrap(), "second");
}
