//! Accepting connections, so that those which send nothing keep nobody out.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// Well below the files that a process may have open, of which the lake needs some.
const MOST_CONNECTIONS: usize = 128;

struct Connection {
    task: JoinHandle<()>,
    /// A request of it is being answered.
    is_busy: Arc<AtomicBool>,
}

pub(super) async fn serve(listener: TcpListener, router: Router) -> ! {
    let mut open = VecDeque::<Connection>::new();
    loop {
        open.retain(|connection| !connection.task.is_finished());
        let accepted = if open.len() > MOST_CONNECTIONS {
            let idle = open.iter().position(|connection| !connection.is_busy.load(Ordering::Relaxed));
            if let Some(oldest) = idle.filter(|at| *at < MOST_CONNECTIONS / 2).and_then(|at| open.remove(at))
            {
                oldest.task.abort();
                oldest.task.await.ok();
                continue;
            }
            None
        } else {
            listener.accept().await.ok()
        };
        match accepted {
            Some((stream, _)) => open.push_back(Connection::serve(stream, router.clone())),
            None => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
}

impl Connection {
    fn serve(stream: TcpStream, router: Router) -> Self {
        let is_busy = Arc::new(AtomicBool::new(false));
        let (router, flag) = (TowerToHyperService::new(router), Arc::clone(&is_busy));
        let service = service_fn(move |request| {
            let (reply, flag) = (router.call(request), Arc::clone(&flag));
            async move {
                flag.store(true, Ordering::Relaxed);
                let reply = reply.await;
                flag.store(false, Ordering::Relaxed);
                reply
            }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(REQUEST_TIMEOUT);
        let served = http.serve_connection(TokioIo::new(stream), service);
        Self { task: tokio::spawn(async { drop(served.await) }), is_busy }
    }
}
