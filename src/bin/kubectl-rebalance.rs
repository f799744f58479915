fn main() -> std::process::ExitCode {
    unstuck_rebalance::main()
}
