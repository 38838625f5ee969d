//! A message of a stream, as a line of the batch that it lands in.

use std::cmp::Ordering;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::stored::FormatError;

/// What a producer has sent. It may hold any number of records.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub offset: Offset,
    /// Its place in an aggregated record, whose parts share their offset.
    pub part: Option<u32>,
    /// When it reached the stream, or what its producer says of that.
    pub time: DateTime<Utc>,
    pub key: Option<Vec<u8>>,
    /// Kafka's, as Lambda gives them.
    pub headers: Option<Value>,
    /// A tombstone has none.
    pub data: Option<Vec<u8>>,
}

/// Kinesis's sequence number or Kafka's offset: a number of any length that rises within a shard, with gaps.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Offset(String);

#[derive(Serialize, Deserialize)]
struct Line {
    /// The format's version. It comes first, and so marks the format.
    lakegate_message: u32,
    shard: String,
    offset: Offset,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<u32>,
    time: DateTime<Utc>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key_base64: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    headers: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data_base64: Option<String>,
}

impl Message {
    /// How each line begins.
    pub const SIGNATURE: &[u8] = b"{\"lakegate_message\":";
    const VERSION: u32 = 1;

    /// Appends it as a line.
    pub fn write(&self, shard: &str, out: &mut Vec<u8>) {
        let spelled = |bytes: &Option<Vec<u8>>| match bytes.as_deref().map(|it| (str::from_utf8(it), it)) {
            Some((Ok(text), _)) => (Some(text.to_owned()), None),
            other => (None, other.map(|(_, bytes)| BASE64_STANDARD.encode(bytes))),
        };
        let ((key, key_base64), (data, data_base64)) = (spelled(&self.key), spelled(&self.data));
        let line = Line {
            lakegate_message: Self::VERSION,
            shard: shard.to_owned(),
            offset: self.offset.clone(),
            part: self.part,
            time: self.time,
            key,
            key_base64,
            headers: self.headers.clone(),
            data,
            data_base64,
        };
        out.extend(crate::stored::encode(&line));
    }

    /// The shard and the message of a line.
    pub fn read(line: &[u8]) -> Result<(String, Self), FormatError> {
        let digits =
            line.strip_prefix(Self::SIGNATURE).unwrap_or_default().split(|byte| *byte == b',').next();
        if let Some(Ok(version)) = digits.map(serde_json::from_slice)
            && version > Self::VERSION
        {
            return Err(FormatError::Newer(version, Self::VERSION));
        }
        let line: Line = serde_json::from_slice(line)?;
        let bytes = |text: Option<String>, base64: Option<String>| {
            let decoded = base64.map(|text| BASE64_STANDARD.decode(text)).transpose();
            decoded.map(|bytes| text.map(String::into_bytes).or(bytes)).map_err(serde::de::Error::custom)
        };
        let [key, data]: [Result<_, serde_json::Error>; 2] =
            [bytes(line.key, line.key_base64), bytes(line.data, line.data_base64)];
        let Line { shard, offset, part, time, headers, .. } = line;
        Ok((shard, Self { offset, part, time, key: key?, headers, data: data? }))
    }

    /// As quarantine and `provenance` give it.
    pub fn position(&self, shard: &str) -> String {
        let part = self.part.map(|part| format!(".{part}")).unwrap_or_default();
        format!("{shard}:{}{part}", self.offset)
    }
}

impl Offset {
    fn rank(&self) -> (usize, &str) {
        let digits = self.0.trim_start_matches('0');
        (digits.len(), digits)
    }
}

impl TryFrom<String> for Offset {
    type Error = &'static str;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        if is_number { Ok(Self(digits)) } else { Err("a position is no number") }
    }
}

impl From<u64> for Offset {
    fn from(number: u64) -> Self {
        Self(number.to_string())
    }
}

impl Ord for Offset {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for Offset {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Offset {
    fn eq(&self, other: &Self) -> bool {
        self.rank() == other.rank()
    }
}

impl Eq for Offset {}

impl fmt::Display for Offset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_compare_as_numbers_of_any_length() {
        let offset = |digits: &str| Offset::try_from(digits.to_owned()).unwrap();
        assert!(offset("9") < offset("10") && offset("0009") < offset("10"));
        assert!(offset(&"9".repeat(128)) < offset(&"1".repeat(129)));
        assert_eq!(offset("007"), Offset::from(7));
        assert!(Offset::try_from("-1".to_owned()).is_err());
    }

    #[test]
    fn a_line_gives_its_message_back_unless_it_is_newer() {
        for data in [None, Some(Vec::new()), Some(b"{\"a\":\n1}".to_vec()), Some(vec![0xff, 0])] {
            let (key, time) = (data.clone(), DateTime::UNIX_EPOCH);
            let message = Message { offset: 7.into(), part: Some(2), time, key, headers: None, data };
            let mut line = Vec::new();
            message.write("orders-0", &mut line);
            assert!(line.starts_with(Message::SIGNATURE));
            assert_eq!(Message::read(&line).unwrap(), ("orders-0".to_owned(), message));
        }
        assert!(matches!(Message::read(br#"{"lakegate_message":2,"new":1}"#), Err(FormatError::Newer(2, 1))));
    }
}
