//! Files that are no table that lakegate reads, known by how they begin.

const EXPORT: &str = "export its records as CSV, JSON or Parquet";
const EXCLUDE: &str = "move it away, or name it under `exclude`";
const UNPACK: &str = "unpack it, or compress each file with gzip, zip, zstd, bzip2 or Snappy";

const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (b"%PDF-", "a PDF document", EXCLUDE),
    (b"\x89PNG\r\n", "a PNG image", EXCLUDE),
    (b"\xff\xd8\xff", "a JPEG image", EXCLUDE),
    (b"GIF87a", "a GIF image", EXCLUDE),
    (b"GIF89a", "a GIF image", EXCLUDE),
    (b"II*\0", "a TIFF image", EXCLUDE),
    (b"MM\0*", "a TIFF image", EXCLUDE),
    (b"\x7fELF", "a program", EXCLUDE),
    (b"\xfd7zXZ\0", "an xz archive", UNPACK),
    (b"7z\xbc\xaf", "a 7-Zip archive", UNPACK),
    (b"Rar!\x1a", "a RAR archive", UNPACK),
    (b"\x04\x22\x4d\x18", "an LZ4 archive", UNPACK),
    (b"FEA1\0", "a Feather file of version 1", EXPORT),
    (b"SQLite format 3\0", "a SQLite database", EXPORT),
    (b"PARE\x15", "an encrypted Parquet file", "write it without Parquet's own encryption"),
    (b"\xff\xfe\0\0", "text in UTF-32", "save it as UTF-8"),
    (b"\0\0\xfe\xff", "text in UTF-32", "save it as UTF-8"),
];

/// What `head` looks like and the fix, if it is not text in records. `text` is the same, decoded.
pub(crate) fn foreign_format(head: &[u8], text: &[u8]) -> Option<String> {
    let signed = SIGNATURES.iter().find(|(signature, ..)| head.starts_with(signature));
    let text = text.trim_ascii_start();
    let begins =
        |word: &str| text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
    let sample = &text[..text.len().min(4096)];
    let controls = sample.iter().filter(|byte| matches!(byte, 0 | 2..=8 | 0x0e..=0x19)).count();
    let (what, remedy) = match signed {
        Some(&(_, what, remedy)) => (what, remedy),
        None if head.get(257..262) == Some(b"ustar") && head[..257].contains(&0) => ("a tar archive", UNPACK),
        None if begins("<!doctype html") || begins("<html") => ("a web page", EXCLUDE),
        None if begins("<?xml") || begins("<svg") => ("an XML document", EXPORT),
        None if controls > 4 && controls * 25 > sample.len() => (
            "binary data",
            "if it is text, such as UTF-16 without a byte-order mark, set `format` and `encoding`",
        ),
        None => return None,
    };
    Some(format!("it looks like {what}; {remedy}"))
}
