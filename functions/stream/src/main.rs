//! The Lambda function that gates Kinesis, Kafka and Firehose.

mod event;
mod gate;

use crate::gate::Gate;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), lakegate_lambda::Error> {
    let gate = Gate::from_env();
    if lakegate::is_reader() {
        return gate.read_for_parent();
    }
    lakegate_lambda::serve(move |event, ends_at| gate.handle(&event, ends_at))
}
