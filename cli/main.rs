fn main() -> std::process::ExitCode {
    cycle_cli::main()
}
