//! A value that later events replace, whatever the order in which they arrive.

use serde::{Deserialize, Serialize};

/// Microseconds since 1970.
pub(crate) type Time = i64;

/// Of two values with one time the greater wins, so that arrival never decides.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Latest<T>(Option<(Time, T)>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Ord> Latest<T> {
    pub(crate) fn new(time: Time, value: Option<T>) -> Self {
        Self(value.map(|value| (time, value)))
    }

    pub(crate) fn merge(&mut self, other: Self) {
        if other > *self {
            *self = other;
        }
    }

    pub(crate) fn forget_before(&mut self, time: Time) {
        self.0.take_if(|(set_at, _)| *set_at < time);
    }

    pub(crate) fn get(&self) -> Option<&T> {
        self.0.as_ref().map(|(_, value)| value)
    }

    pub(crate) fn time(&self) -> Option<Time> {
        self.0.as_ref().map(|(time, _)| *time)
    }

    pub(crate) fn is_unset(&self) -> bool {
        self.0.is_none()
    }
}
