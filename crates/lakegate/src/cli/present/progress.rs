use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use lakegate_model::text::printable;
use lakegate_store::Entry;

const PATIENCE: Duration = Duration::from_millis(400);

static STATE: Mutex<State> = Mutex::new(State::Idle);

enum State {
    Idle,
    Waiting(Instant),
    Shown(ProgressBar),
}

/// Call it before anything else is printed.
pub(crate) fn clear() {
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    if let State::Shown(bar) = std::mem::replace(&mut *state, State::Idle) {
        bar.finish_and_clear();
    }
}

pub(super) fn advance(entry: &Entry, position: u64) {
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    match &*state {
        State::Idle => *state = State::Waiting(Instant::now()),
        State::Waiting(since) if since.elapsed() > PATIENCE => {
            let style = ProgressStyle::with_template("{prefix} {wide_bar} {bytes}/{total_bytes}");
            *state = State::Shown(ProgressBar::no_length().with_style(style.expect("the template is valid")));
        }
        _ => {}
    }
    if let State::Shown(bar) = &*state {
        bar.set_length(entry.size);
        bar.set_position(position);
        bar.set_prefix(printable(&entry.location.name()));
    }
}
