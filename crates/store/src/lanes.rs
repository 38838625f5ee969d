//! Many small requests at once.

use std::{panic, thread};

/// Each request mostly waits, so this is more than there are cores.
const LANES: usize = 16;

/// Does `work` for each item, several at a time. The results are in the order of the items.
pub fn in_lanes<I: Sync, T: Send, E: Send>(
    items: &[I],
    work: impl Fn(&I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let lane = |items: &[I]| items.iter().map(&work).collect::<Result<Vec<_>, E>>();
    if items.len() < 2 {
        return lane(items);
    }
    thread::scope(|scope| {
        let lanes: Vec<_> =
            items.chunks(items.len().div_ceil(LANES)).map(|items| scope.spawn(|| lane(items))).collect();
        let mut done = Vec::with_capacity(items.len());
        for lane in lanes {
            done.extend(lane.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?);
        }
        Ok(done)
    })
}
