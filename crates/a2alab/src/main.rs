fn main() -> std::process::ExitCode {
    a2alab::run_command_line()
}
