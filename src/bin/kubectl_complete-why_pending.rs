#[path = "../launcher.rs"]
mod launcher;

fn main() {
    launcher::complete("kubectl-why_pending");
}
