//! Other people's text, made fit for a size limit, a line of a message, a command or a key.

use lakegate_model::text::printable;

/// Bytes for a name. Glue allows no more.
pub(crate) const NAME: usize = 255;
/// Bytes for a rule or a reason.
pub(crate) const SENTENCE: usize = 2048;
/// Bytes for a location: more than any S3 URI, and as much as any path.
pub(crate) const LOCATION: usize = 4096;

/// `text` in at most `limit` bytes, ending in `…` if that is not all of it.
pub(crate) fn cut(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit - '…'.len_utf8())])
}

/// `text` on one line of at most `limit` bytes, so that it cannot pose as another part of a message.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    cut(&printable(text), limit)
}

/// `text` as one argument of a command that is pasted into a shell.
pub(crate) fn shell_word(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./:=+,@%".contains(&byte);
    if !text.is_empty() && text.bytes().all(is_plain) {
        text.to_owned()
    } else if printable(text) == text {
        format!("'{}'", text.replace('\'', r"'\''"))
    } else {
        let escape =
            |byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
        format!("$'{}'", text.bytes().map(escape).collect::<String>())
    }
}

/// `digits` hex digits that stand for `parts`.
pub(crate) fn fingerprint(parts: &[&str], digits: usize) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
    }
    hasher.finalize().to_hex()[..digits].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_falls_between_characters() {
        assert_eq!(cut("ééé", 6), "ééé");
        assert_eq!(cut("éééé", 6), "é…");
    }

    #[test]
    fn a_shell_reads_each_word_back_as_it_was() {
        for word in ["s3://b/day=1/a.csv", "", "a b", "it's", "$HOME `echo x` *", "é\n7\t'\\", "\u{202e}x"] {
            let script = format!("printf '[%s]' {}", shell_word(word));
            assert!(!script.contains('\n'));
            let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("[{word}]"));
        }
    }
}
