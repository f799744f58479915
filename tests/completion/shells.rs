//! A real Tab in real shells, under tmux. A shell that is not installed is skipped.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};
use tempfile::TempDir;
use unstuck_harness::{skip, wait_for, wait_until};

use super::stage::STAGE;

/// What is typed, and what one Tab adds to it. A `#` typed after that shows any space.
const CASES: &[(&str, &str)] = &[
    ("kubectl why-pending lo", "nely #"),
    ("kubectl why-pending --context=sh", "op #"),
    ("kubectl why-pending -n shop depl", "oyment/#"),
    ("kubectl why-pending -n shop deploy/", "web #"),
    ("kubectl why-pending --without-n", "ode #"),
    ("kubectl why-pending --from LICEN", "SE #"),
    ("kubectl buildmgr -n shop logs nav co", "mpile #"),
    ("kubectl buildmgr --member edge=sh", "op #"),
    ("kubectl buildmgr --member=edge-1=sh", "op #"),
    ("kubectl rebalance plan clusterrole/system:r", "eader #"),
    ("kubectl bmo-status al", "der #"),
    // Direct calls go by the scripts in completions/.
    ("kubectl-why-pending --without-n", "ode"),
    ("kubectl-buildmgr appl", "y #"),
    ("kubectl-buildmgr apply --step-t", "imeout"),
    ("kubectl-rebalance plan --wait he", "althy #"),
    ("kubectl-bmo-status --no-pr", "obe #"),
];

struct Tmux(TempDir);

impl Tmux {
    fn run(&self, args: &[&str]) -> Result<String> {
        let mut command = STAGE.command("tmux");
        command.env("HOME", self.0.path()).env("LANG", "C.UTF-8");
        let output = command.arg("-S").arg(self.0.path().join("socket")).args(args).output()?;
        ensure!(output.status.success(), "tmux: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    fn screen(&self) -> Result<String> {
        self.run(&["capture-pane", "-p"])
    }

    /// A busy machine can miss the completer's deadline, so a Tab that adds nothing is tried again.
    fn completes(&self, typed: &str, added: &str) -> Result<()> {
        let expected = format!("{typed}{added}");
        for _ in 0..5 {
            self.run(&["send-keys", "C-u", "C-l"])?;
            wait_until("an empty line", || Ok(!self.screen()?.contains('#')))?;
            self.run(&["send-keys", typed, "Tab", "#"])?;
            let shown = || Ok(Some(self.screen()?).filter(|screen| screen.contains('#')));
            if wait_for("the Tab", shown)?.contains(&expected) {
                return Ok(());
            }
        }
        bail!("expected {expected:?}, and the screen shows:\n{}", self.screen()?.trim_end())
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        let _ = self.run(&["kill-server"]);
    }
}

/// `shell` runs in a home that has `startup` at `file`.
fn press_tab(shell: &[&str], file: &str, startup: &str) -> Result<()> {
    let is_missing = |program: &str| Command::new(program).arg("--version").output().is_err();
    if let Some(program) = ["tmux", shell[0]].into_iter().find(|program| is_missing(program)) {
        skip(&format!("a real Tab in {}, as {program} is not installed", shell[0]));
        return Ok(());
    }
    let tmux = Tmux(TempDir::new()?);
    let file = tmux.0.path().join(file);
    fs::create_dir_all(file.parent().unwrap_or(&file))?;
    fs::write(file, format!("{startup}\necho ready\n"))?;
    let login = format!("SHELL={}", shell[0]);
    tmux.run(
        &[&["-f", "/dev/null", "new-session", "-d", "-x", "120", "env", &login], shell].concat(),
    )?;
    wait_until("the shell to start", || Ok(tmux.screen()?.contains("ready")))?;
    CASES.iter().try_for_each(|(typed, added)| tmux.completes(typed, added))
}

#[test]
fn bash() -> Result<()> {
    let library = "/usr/share/bash-completion/bash_completion";
    if !Path::new(library).exists() {
        skip("a real Tab in bash, as bash-completion is not installed");
        return Ok(());
    }
    let startup = format!(
        "PS1='> '; source {library}; source <(kubectl completion bash)
        for script in completions/*.bash; do source $script; done"
    );
    press_tab(&["bash"], ".bashrc", &startup)
}

#[test]
fn zsh() -> Result<()> {
    let startup = "PS1='> '; bindkey -e; fpath=($PWD/completions $fpath)
        autoload -U compinit; compinit -u; source <(kubectl completion zsh)";
    press_tab(&["zsh", "--no-globalrcs"], ".zshrc", startup)
}

#[test]
fn fish() -> Result<()> {
    // That folder keeps fish from reading every manual page in the background.
    let startup =
        "mkdir -p ~/.local/share/fish/generated_completions ~/.cache/fish/generated_completions
        function fish_prompt; echo '> '; end; set fish_autosuggestion_enabled 0
        set -p fish_complete_path $PWD/completions; kubectl completion fish | source";
    press_tab(&["fish"], ".config/fish/config.fish", startup)
}
