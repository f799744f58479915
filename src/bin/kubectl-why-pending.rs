fn main() -> std::process::ExitCode {
    unstuck_why_pending::main()
}
