//! The `lakegate` binary. The Python package has the same command.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ExitCode::from(lakegate::cli::main(std::env::args_os().collect()))
}
