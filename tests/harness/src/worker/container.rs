//! A pod's first container as a process. With no mount namespace, its paths are rewritten instead.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Worker, namespace_of};

pub(super) const KILLED: i32 = 137;
pub(super) const POLL: Duration = Duration::from_millis(20);

/// Kills its process group once standard input closes, so that no command outlives the tests.
const SUPERVISOR: &str = r#"
exec 3<&0
{ read -r _ <&3; kill -9 0; } &
"$@" 3<&- </dev/null
"#;

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Fails where a kubelet would keep the pod waiting.
pub(super) fn prepare(worker: &Worker, pod: &Value, root: &Path) -> Result<Command> {
    let (container, namespace) = (&pod["spec"]["containers"][0], namespace_of(pod));
    let mut mounts = Vec::new();
    for mount in each(&container["volumeMounts"]) {
        let volume = each(&pod["spec"]["volumes"]).find(|volume| volume["name"] == mount["name"]);
        let folder = provide(worker, namespace, volume.context("no such volume")?, root)?;
        mounts.push((text(&mount["mountPath"]).to_owned(), folder));
    }
    let mut env = BTreeMap::new();
    for variable in each(&container["env"]) {
        let value = match variable.get("valueFrom") {
            Some(source) => look_up(worker, pod, source)?,
            None => expand(text(&variable["value"]), &env),
        };
        env.insert(text(&variable["name"]).to_owned(), value);
    }
    // With no volume there, a build makes this folder in its container's own file system.
    mounts.extend(env.get("WORKSPACES_PATH").map(|path| (path.clone(), root.join("workspaces"))));
    let log = File::options().append(true).open(root.join("log"))?;
    fs::create_dir_all(worker.scratch(namespace))?;
    let words = each(&container["command"]).chain(each(&container["args"]));
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", SUPERVISOR, "container"])
        .args(words.map(|word| relocate(&expand(text(word), &env), &mounts)))
        .env_clear()
        .envs(env.iter().map(|(name, value)| (name, relocate(value, &mounts))))
        .env("PATH", "/usr/bin:/bin")
        .env("SCRATCH", worker.scratch(namespace))
        .current_dir(root)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(log.try_clone()?)
        .stderr(log);
    Ok(command)
}

/// Gives the exit code.
pub(super) fn run(mut command: Command, is_doomed: impl Fn() -> bool) -> Result<i32> {
    let mut child = command.spawn()?;
    while child.try_wait()?.is_none() && !is_doomed() {
        thread::sleep(POLL);
    }
    Ok(child.wait()?.code().unwrap_or(KILLED))
}

fn provide(worker: &Worker, namespace: &str, volume: &Value, root: &Path) -> Result<PathBuf> {
    let folder = match volume["persistentVolumeClaim"]["claimName"].as_str() {
        Some(claim) => worker.claim(namespace, claim),
        None => root.join(text(&volume["name"])),
    };
    fs::create_dir_all(&folder)?;
    let source = &volume["configMap"];
    for item in each(&source["items"]) {
        let file = folder.join(text(&item["path"]));
        fs::create_dir_all(file.parent().unwrap_or(&folder))?;
        // Written by another process: a thread that forks meanwhile would keep the file open for
        // writing, and it could then not be executed.
        let contents = entry(worker, namespace, &source["name"], &item["key"])?;
        let mut write = Command::new("/bin/sh");
        write.args(["-c", r#"printf %s "$1" >"$0""#]).arg(&file).arg(contents).status()?;
        let mode = item["mode"].as_u64().unwrap_or(0o644);
        fs::set_permissions(file, Permissions::from_mode(mode.try_into()?))?;
    }
    Ok(folder)
}

fn entry(worker: &Worker, namespace: &str, map: &Value, key: &Value) -> Result<String> {
    let found =
        worker.api.get(&format!("/api/v1/namespaces/{namespace}/configmaps/{}", text(map)))?;
    let value = found["data"][text(key)].as_str();
    Ok(value.with_context(|| format!("ConfigMap {map} has no key {key}"))?.to_owned())
}

fn look_up(worker: &Worker, pod: &Value, source: &Value) -> Result<String> {
    if let Some(path) = source["fieldRef"]["fieldPath"].as_str() {
        return Ok(text(path.split('.').fold(pod, |value, field| &value[field])).to_owned());
    }
    let reference = source.get("configMapKeyRef").context("this kind of source is not played")?;
    entry(worker, namespace_of(pod), &reference["name"], &reference["key"])
}

/// As the kubelet: `$$` is `$`, and `$(NAME)` is a variable if there is one of that name.
fn expand(input: &str, env: &BTreeMap<String, String>) -> String {
    let (mut output, mut rest) = (String::new(), input);
    while let Some((before, after)) = rest.split_once('$') {
        output.push_str(before);
        rest = match after.strip_prefix('(').and_then(|inner| inner.split_once(')')) {
            Some((name, after)) => {
                output.push_str(&env.get(name).cloned().unwrap_or_else(|| format!("$({name})")));
                after
            }
            None => {
                output.push('$');
                after.strip_prefix('$').unwrap_or(after)
            }
        };
    }
    output + rest
}

/// Replaces each mount path that begins a word with its folder.
fn relocate(input: &str, mounts: &[(String, PathBuf)]) -> String {
    let words = input.split_inclusive([' ', '\n', '\'', '"', '=']).map(|word| {
        let mount = mounts.iter().find(|(path, _)| word.starts_with(path));
        mount.map_or(word.to_owned(), |(path, folder)| {
            format!("{}{}", folder.display(), &word[path.len()..])
        })
    });
    words.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn expands_as_the_kubelet_does() {
        let env = [("A".to_owned(), "1".to_owned())].into();
        assert_eq!(super::expand("$(A) $$(A) $(B) $$ $$$$ $A $(", &env), "1 $(A) $(B) $ $$ $A $(");
    }
}
