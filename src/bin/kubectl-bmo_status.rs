fn main() -> std::process::ExitCode {
    unstuck_bmo_status::main()
}
