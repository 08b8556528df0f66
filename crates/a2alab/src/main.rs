//! The `a2alab` binary. The commands are in the library, behind its `cli` feature.

fn main() -> std::process::ExitCode {
    a2alab::run_command_line()
}
