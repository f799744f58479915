//! `--install-completer`, in folders laid out as krew's are.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::Reply;
use crate::run::{PLUGINS, Ran, Run, plugin_folder};

/// A `bin` on `PATH` that links to one plugin in a versioned folder.
struct Krew {
    root: TempDir,
    name: String,
}

impl Krew {
    fn new(plugin: &str) -> Result<Self> {
        let root = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
        let krew = Self { root, name: plugin.replace('-', "_") };
        fs::create_dir(krew.path("bin"))?;
        fs::create_dir(krew.path("v1"))?;
        let built = plugin_folder().join(format!("kubectl-{}", krew.name));
        fs::hard_link(built, krew.path("v1/kubectl-*"))?;
        symlink(krew.path("v1/kubectl-*"), krew.path("bin/kubectl-*"))?;
        Ok(krew)
    }

    /// `*` stands for the plugin's name.
    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path.replace('*', &self.name))
    }

    fn run(&self, args: &str) -> Ran {
        let mut command = Command::new(self.path("bin/kubectl-*"));
        command.env_clear().env("PATH", self.path("bin")).current_dir(&self.root);
        command.args(args.split(' ')).run()
    }

    fn completes(&self, folder: &str) -> bool {
        let mut completer = Command::new(self.path(&format!("{folder}/kubectl_complete-*")));
        Reply::from_command(completer.env_clear().args(["-o", "j"])).words == ["json"]
    }
}

#[test]
fn each_plugin_sets_up_a_completer_that_outlives_an_upgrade() -> Result<()> {
    for plugin in PLUGINS {
        let krew = Krew::new(plugin.name)?;
        assert!(krew.run("--install-completer").exits(0).stderr.starts_with("Linked"));
        assert!(krew.run("--install-completer").exits(0).stderr.contains("set up already"));
        assert_eq!(fs::read_dir(krew.path("bin"))?.count(), 2);

        fs::rename(krew.path("v1"), krew.path("v2"))?;
        fs::remove_file(krew.path("bin/kubectl-*"))?;
        symlink(krew.path("v2/kubectl-*"), krew.path("bin/kubectl-*"))?;
        assert!(krew.completes("bin"));
    }
    Ok(())
}

#[test]
fn nothing_is_replaced_without_consent() -> Result<()> {
    let krew = Krew::new("why-pending")?;
    let completer = krew.path("bin/kubectl_complete-*");
    fs::write(&completer, "mine")?;
    krew.run("--install-completer").fails_with("add --yes");
    krew.run("--install-completer --yes --dry-run").exits(2);
    krew.run("web-0 --install-completer --yes").exits(2);
    assert_eq!(fs::read_to_string(&completer)?, "mine");
    krew.run("--install-completer --yes").exits(0);
    assert!(krew.completes("bin"));
    Ok(())
}

#[test]
fn another_folder_can_be_named() -> Result<()> {
    let krew = Krew::new("rebalance")?;
    krew.run("--install-completer=own").fails_with("cannot write own/");
    fs::create_dir(krew.path("own"))?;
    assert!(krew.run("--install-completer=own").exits(0).stderr.contains("Add own to PATH"));
    assert!(krew.completes("own"));
    Ok(())
}
