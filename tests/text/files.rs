//! The files that the plugins write for the user.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use tempfile::TempDir;

use super::dumps::{AMBIGUOUS, as_kubectl_reads, incident};
use super::{HOSTILE, assert_inert};
use crate::fault_injection::kubeconfig;
use crate::fault_injection::shop::Shop;
use crate::run::{Run, in_repository, plugin_folder};

/// The paths of all files below a folder.
fn tree(folder: &Path) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        match path.is_dir() {
            true => {
                files.extend(tree(&path)?.iter().map(|file| format!("{}/{file}", name.display())))
            }
            false => files.push(name.display().to_string()),
        }
    }
    files.sort();
    Ok(files)
}

#[test]
fn no_name_steers_emit_out_of_its_folder_or_out_of_a_comment() -> Result<()> {
    let (sample, long) = (incident()?, "j".repeat(253));
    let breaking = format!("{HOSTILE}\nkind: Secret\u{2028}kind: Secret");
    for name in ["../../../x", "a/../../../x", "..", "..\\x", &breaking, &long] {
        let folder = sample.poisoned("jenkins", name)?;
        let ran = sample.command(&folder, "--emit a/b/c/out").run().exits(3);
        assert_inert(name, &ran.stderr);
        let files = tree(folder.path())?;
        let emitted: Vec<_> =
            files.iter().filter_map(|file| file.strip_prefix("a/b/c/out/")).collect();
        assert!(emitted.len() + 1 == files.len() && emitted.len() > 1, "{name:?}: {files:?}");
        for file in emitted {
            let text = fs::read_to_string(folder.path().join("a/b/c/out").join(file))?;
            assert_inert(file, &text);
            let read: Value = serde_yaml::from_str(&text)?;
            assert!(!file.contains('/') && read["kind"] != "Secret", "{file}: {text}");
        }
    }
    Ok(())
}

#[test]
fn an_emitted_patch_keeps_strings_as_strings_for_kubectl() -> Result<()> {
    let sample = incident()?;
    // The server takes no other as a label's value, and the scheduler then matches no node.
    for text in AMBIGUOUS.iter().filter(|text| !text.contains(['~', ':']) && !text.starts_with('.'))
    {
        // The remedy drops one rule of the affinity, and so repeats the other.
        let folder = sample.poisoned("titan-19", text)?;
        let report = sample.command(&folder, "-o json").run().json();
        let remedies = crate::run::each(&report["findings"][0]["remedies"]);
        let mut remedies =
            remedies.filter(|one| one["summary"].to_string().contains("hardware=rpi5"));
        let id = remedies.next().and_then(|one| one["id"].as_str()).unwrap_or_default();
        sample.command(&folder, &format!("--emit out --remedy {id}")).run().exits(3);
        let patch = folder.path().join("out/patch-deployment-jenkins-jenkins.yaml");
        let read = as_kubectl_reads(&fs::read_to_string(patch)?).to_string();
        assert!(read.contains(&format!(r#""titan-17","{text}"]"#)), "{text}: {read}");
    }
    Ok(())
}

/// Each command that writes a file, with that file.
const WRITERS: &[(&str, &str)] = &[
    (
        "why-pending --from examples/why-pending/jenkins-deadlock.yaml --emit .",
        "kustomization.yaml",
    ),
    ("buildmgr plan -f build.json -n shop --save-plan plan", "plan"),
    ("buildmgr status -n shop --save snapshot", "snapshot"),
    ("why-pending -n shop --save snapshot", "snapshot"),
    ("bmo-status -n metal --save snapshot", "snapshot"),
    ("rebalance plan -n shop --save snapshot", "snapshot"),
];

/// With a file of the user's own.
fn folder(file: &str) -> Result<TempDir> {
    let folder = TempDir::new()?;
    symlink(in_repository("examples"), folder.path().join("examples"))?;
    symlink(Shop::shared().folder.path().join("build.json"), folder.path().join("build.json"))?;
    fs::write(folder.path().join(file), "mine")?;
    Ok(folder)
}

#[test]
fn a_file_is_replaced_only_with_consent() -> Result<()> {
    for (line, file) in WRITERS {
        let folder = folder(file)?;
        let run = |flags: &str| {
            let line = format!("{line} {flags}");
            kubeconfig::direct(Shop::shared(), &line).current_dir(&folder).run()
        };
        let refused = run("");
        assert!(
            matches!(refused.code, Some(1 | 2)) && refused.stderr.contains("--yes"),
            "{refused:?}"
        );
        assert_eq!(fs::read_dir(&folder)?.count(), 3, "{line}");
        assert_eq!(fs::read(folder.path().join(file))?, b"mine");
        assert!(matches!(run("--yes").code, Some(0 | 3)), "{line}");
        assert_ne!(fs::read(folder.path().join(file))?, b"mine");
    }
    Ok(())
}

#[test]
fn a_full_disk_leaves_the_old_file_and_no_other() -> Result<()> {
    for (line, file) in WRITERS {
        let folder = folder(file)?;
        // Past the limit on a file's size, a write fails as on a full disk.
        let script = format!("trap '' XFSZ; ulimit -f 0; kubectl-{line} --yes");
        let mut shell = Shop::shared().command("sh", &[plugin_folder()]);
        let ran = shell.args(["-c", &script]).current_dir(&folder).run().exits(1);
        assert!(ran.stderr.contains("cannot write"), "{ran:?}");
        assert_eq!(fs::read_dir(&folder)?.count(), 3, "{line}");
        assert_eq!(fs::read(folder.path().join(file))?, b"mine");
    }
    Ok(())
}
