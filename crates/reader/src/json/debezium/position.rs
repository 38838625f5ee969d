//! Text that sorts events as their database's log does. It is stored, so its form may never change.

use crate::json::tape::{Kind, Node};

/// None if the event's `source` does not say.
pub(super) fn of(source: Node, op: &str) -> Option<String> {
    let text = |name| source.member(name).filter(|value| value.kind() != Kind::Null).map(Node::raw);
    let number = |name| text(name)?.parse::<u64>().ok();
    let has = |name| source.member(name).is_some();
    // A changed key is a delete and a create at one place.
    let rank = match op {
        "r" => 0,
        "u" => 1,
        "d" => 2,
        _ => 3,
    };
    let place = if has("lsn") {
        // An incremental snapshot has only this, which ends in the number.
        let in_sequence =
            || text("sequence")?.rsplit(|c: char| !c.is_ascii_digit()).find_map(|it| it.parse().ok());
        number("lsn").or_else(in_sequence).map(|lsn| format!("{lsn:020}-{rank}"))
    } else if has("pos") {
        let file = text("file").and_then(|name| name.rsplit('.').next()?.parse::<u64>().ok());
        let row = number("row").unwrap_or(0);
        file.zip(number("pos")).map(|(file, pos)| format!("{file:010}-{pos:020}-{row:010}-{rank}"))
    } else if has("commit_lsn") {
        let lsn =
            |name| text(name).filter(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b':'));
        let (change, serial) = (lsn("change_lsn").unwrap_or(""), number("event_serial_no").unwrap_or(0));
        lsn("commit_lsn").map(|commit| format!("{commit}-{change}-{serial:010}-{rank}").to_lowercase())
    } else {
        // Several changes to a row can share these, and then their order in the files decides.
        number(if has("scn") { "scn" } else { "ts_ms" }).map(|moment| format!("{moment:020}-{}", rank.min(1)))
    };
    place.or_else(|| (op == "r").then(|| "0".to_owned()))
}
