fn main() -> std::process::ExitCode {
    unstuck_buildmgr::main()
}
