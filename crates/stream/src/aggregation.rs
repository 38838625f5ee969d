//! Undoing the aggregation of the Kinesis Producer Library: a magic number, a protobuf message, and its MD5.

use lakegate_model::Message;
use md5::{Digest, Md5};

const MAGIC: [u8; 4] = [0xF3, 0x89, 0x9A, 0xC2];

/// The fields of the whole, and those of each part.
const KEYS: u64 = 1;
const PARTS: u64 = 3;
const KEY_INDEX: u64 = 1;
const DATA: u64 = 3;

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// The messages that `record` aggregates. With a wrong magic number or checksum it is an ordinary one.
pub(crate) fn parts_of(record: Message) -> Vec<Message> {
    parts(&record).unwrap_or_else(|| vec![record])
}

fn parts(record: &Message) -> Option<Vec<Message>> {
    let (body, checksum) = record.data.as_ref()?.strip_prefix(&MAGIC)?.split_last_chunk::<16>()?;
    (Md5::digest(body)[..] == checksum[..]).then_some(())?;
    let whole = fields(body)?;
    let keys: Vec<_> = bytes_in(&whole, KEYS).collect();
    let part = |(body, number)| {
        let fields = fields(body)?;
        let key = fields.iter().find_map(|field| match field {
            (KEY_INDEX, Field::Number(index)) => keys.get(usize::try_from(*index).ok()?),
            _ => None,
        });
        Some(Message {
            offset: record.offset.clone(),
            part: Some(number),
            time: record.time,
            key: key.map(|key| key.to_vec()),
            headers: None,
            data: Some(bytes_in(&fields, DATA).last()?.to_vec()),
        })
    };
    bytes_in(&whole, PARTS).zip(0..).map(part).collect()
}

fn bytes_in<'a>(fields: &[(u64, Field<'a>)], wanted: u64) -> impl Iterator<Item = &'a [u8]> {
    fields.iter().filter_map(move |field| match *field {
        (number, Field::Bytes(bytes)) if number == wanted => Some(bytes),
        _ => None,
    })
}

fn fields(mut message: &[u8]) -> Option<Vec<(u64, Field<'_>)>> {
    let mut fields = Vec::new();
    while !message.is_empty() {
        let tag = varint(&mut message)?;
        let field = match tag & 7 {
            0 => Field::Number(varint(&mut message)?),
            2 => {
                let length = usize::try_from(varint(&mut message)?).ok()?;
                Field::Bytes(message.split_off(..length)?)
            }
            _ => return None,
        };
        fields.push((tag >> 3, field));
    }
    Some(fields)
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| *byte < 0x80)? + 1;
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(body: &[u8], checksum: &[u8]) -> Message {
        let (data, time) = (Some([&MAGIC, body, checksum].concat()), chrono::DateTime::UNIX_EPOCH);
        Message { offset: 7.into(), part: None, time, key: None, headers: None, data }
    }

    #[test]
    fn parts_have_their_own_keys_and_what_is_no_aggregate_stays_whole() {
        let body = b"\x0a\x01a\x0a\x01b\x1a\x06\x08\x01\x1a\x02{}\x1a\x05\x08\x00\x1a\x01x";
        let parts = parts_of(record(body, &Md5::digest(body)));
        let found: Vec<_> = parts.iter().map(|it| (it.part, it.key.as_deref(), it.data.as_deref())).collect();
        assert_eq!(found, [(Some(0), Some(&b"b"[..]), Some(&b"{}"[..])), (Some(1), Some(b"a"), Some(b"x"))]);

        let cut = &body[..body.len() - 1];
        for whole in [record(body, &[0; 16]), record(cut, &Md5::digest(cut)), record(b"", b"")] {
            assert_eq!(parts_of(whole.clone()), [whole]);
        }
    }
}
