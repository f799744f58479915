//! Writes what `kubectl get -A -o json` or `-o yaml` would. kubectl itself needs 15 GiB for that.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::ControlPlane;

const LISTS: [(&str, &str); 6] = [
    ("/api/v1", "pods nodes namespaces services persistentvolumeclaims persistentvolumes"),
    ("/apis/apps/v1", "deployments replicasets statefulsets daemonsets"),
    ("/apis/batch/v1", "jobs"),
    ("/apis/policy/v1", "poddisruptionbudgets"),
    ("/apis/scheduling.k8s.io/v1", "priorityclasses"),
    ("/apis/storage.k8s.io/v1", "storageclasses csinodes volumeattachments"),
];

fn each_object(plane: &ControlPlane, mut write: impl FnMut(&Value) -> Result<()>) -> Result<()> {
    for (root, plural) in
        LISTS.iter().flat_map(|(root, all)| all.split(' ').map(move |it| (root, it)))
    {
        let mut query = String::new();
        loop {
            let mut page = plane.get(&format!("{root}/{plural}?limit=2000&{query}"))?;
            let (version, kind) = (page["apiVersion"].take(), page["kind"].take());
            for item in page["items"].as_array_mut().into_iter().flatten() {
                item["apiVersion"] = version.clone();
                item["kind"] = json!(kind.as_str().and_then(|kind| kind.strip_suffix("List")));
                item["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
                write(item)?;
            }
            let Some(token) = page["metadata"]["continue"].as_str() else { break };
            query = format!("continue={token}");
        }
    }
    Ok(())
}

fn file(
    plane: &ControlPlane,
    name: &str,
    fill: impl FnOnce(&mut BufWriter<File>) -> Result<()>,
) -> Result<PathBuf> {
    let (path, draft) = (plane.folder().join(name), plane.folder().join("draft"));
    if !path.exists() {
        let mut file = BufWriter::new(File::create(&draft)?);
        fill(&mut file)?;
        file.flush()?;
        fs::rename(draft, &path)?;
    }
    Ok(path)
}

pub fn json(plane: &ControlPlane) -> Result<PathBuf> {
    file(plane, "dump.json", |file| {
        write!(file, "{{\n    \"apiVersion\": \"v1\",\n    \"items\": [")?;
        let mut comma = "";
        each_object(plane, |object| {
            file.write_all(std::mem::replace(&mut comma, ",").as_bytes())?;
            // kubectl indents by four, and serde_json by two.
            for line in serde_json::to_string_pretty(object)?.lines() {
                let indent = &line[..line.len() - line.trim_start().len()];
                write!(file, "\n        {indent}{line}")?;
            }
            Ok(())
        })?;
        Ok(writeln!(file, "\n    ],\n    \"kind\": \"List\"\n}}")?)
    })
}

pub fn yaml(plane: &ControlPlane) -> Result<PathBuf> {
    file(plane, "dump.yaml", |file| {
        writeln!(file, "apiVersion: v1\nitems:")?;
        each_object(plane, |object| Ok(serde_yaml::to_writer(&mut *file, &[object])?))?;
        Ok(writeln!(file, "kind: List")?)
    })
}
