//! The `colabel` command.

fn main() -> std::process::ExitCode {
    colabel::command_line(std::env::args_os())
}
