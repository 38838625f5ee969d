//! The bridge from plain threads to the SDK's futures.

use std::process;
use std::sync::{Mutex, PoisonError};

use tokio::runtime::{Builder, Runtime};
use tokio::task::{JoinHandle, coop};

/// A forked process has none of its parent's threads, so it gets a runtime of its own. None is ever dropped, because
/// dropping a runtime inside another one panics.
fn runtime() -> &'static Runtime {
    static CURRENT: Mutex<Option<(u32, &Runtime)>> = Mutex::new(None);
    let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
    current.take_if(|(owner, _)| *owner != process::id());
    current.get_or_insert_with(|| (process::id(), Box::leak(Box::new(new_runtime())))).1
}

fn new_runtime() -> Runtime {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Builder::new_multi_thread()
        .worker_threads(cores.min(4))
        .thread_name("lakegate-aws")
        .enable_all()
        .build()
        .expect("the system should have threads to spare")
}

/// Runs `future` on this thread. Unlike tokio's own `block_on`, this is allowed inside another runtime.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let _context = runtime().enter();
    // The budget of an enclosing task would never be refilled while we block it.
    futures::executor::block_on(Box::pin(coop::unconstrained(future)))
}

/// Work in the background, which is cancelled when this is dropped.
pub(crate) struct Task<T>(JoinHandle<T>);

impl<T: Send + 'static> Task<T> {
    pub(crate) fn spawn(future: impl Future<Output = T> + Send + 'static) -> Self {
        Self(runtime().spawn(Box::pin(future)))
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    pub(crate) fn wait(mut self) -> T {
        // Only `drop` cancels, so an error here is a panic of the task.
        block_on(&mut self.0).unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
