//! The `colabel` command.

/// The labeller makes many short-lived tables, for which this is quicker than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    colabel::command_line(std::env::args_os())
}
