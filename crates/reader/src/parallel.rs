//! Works on a sequence with every core, and hands the results over in order.

use std::num::NonZero;
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

/// Mebibytes of input whose results may wait, so that the workers go on while `take` writes out a row group.
const QUEUED: usize = 6;

/// Calls `work` on each item, and `take` on each result in the order of the items. Only a few items are
/// under way at a time, which is what bounds memory. The first error of `take` ends it.
pub(crate) fn par_map_ordered<I: Send, T: Send, E>(
    mut items: impl Iterator<Item = I> + Send,
    bytes_of: impl Fn(&I) -> usize + Sync,
    work: impl Fn(I) -> T + Sync,
    mut take: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let beginning: Vec<_> = items.by_ref().take(2).collect();
    if beginning.len() < 2 {
        return beginning.into_iter().map(work).try_for_each(take);
    }
    let workers = thread::available_parallelism().map_or(1, NonZero::get).min(16);
    let items = Mutex::new(beginning.into_iter().chain(items).fuse());
    thread::scope(|scope| {
        // Each worker queues a slot for its result while it still holds the items, so slots are in order.
        let (queue, slots) = mpsc::sync_channel(workers + QUEUED);
        for _ in 0..workers {
            let (queue, items, bytes_of, work) = (queue.clone(), &items, &bytes_of, &work);
            scope.spawn(move || {
                let claim = || {
                    let mut items = items.lock().unwrap_or_else(PoisonError::into_inner);
                    let (item, (filler, slot)) = (items.next()?, mpsc::sync_channel(1));
                    // A large item takes up several places.
                    (1..(bytes_of(&item) >> 20).min(QUEUED)).try_for_each(|_| queue.send(None)).ok()?;
                    queue.send(Some(slot)).ok().map(|()| (item, filler))
                };
                while let Some((item, filler)) = claim() {
                    drop(filler.send(work(item)));
                }
            });
        }
        drop(queue);
        // A slot stays empty only if its worker panicked, and the scope passes that panic on.
        slots.into_iter().flatten().map_while(|slot| slot.recv().ok()).try_for_each(&mut take)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_an_error_ends_the_work() {
        let mut taken = Vec::new();
        let take = |double| {
            taken.push(double);
            if double < 2000 { Ok(()) } else { Err("enough") }
        };
        assert_eq!(
            par_map_ordered(0_usize.., |item| (item % 40) << 20, |item| item * 2, take),
            Err("enough")
        );
        assert!(taken.into_iter().eq((0..=2000).step_by(2)));
    }
}
