//! Reads kubectl's configuration files as leniently as kubectl does.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use kube::config::Kubeconfig;
use serde_json::{Value, json};
use serde_saphyr::DuplicateKeyPolicy;

/// The YAML documents in a file. No error quotes it, since it may hold credentials.
pub(crate) fn documents(path: &Path) -> Result<Vec<Value>, String> {
    let mut text = String::new();
    File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file).read_to_string(&mut text))
        .map_err(|error| error.to_string())?;
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
    serde_saphyr::from_str_multiple_with_options(&text, options).map_err(|error| {
        match error.location() {
            Some(at) => format!("line {}, column {} is not valid", at.line(), at.column()),
            None => "it is not valid YAML".to_owned(),
        }
    })
}

/// One kubeconfig file, with its relative paths resolved.
pub(crate) fn kubeconfig(path: &Path) -> Result<Kubeconfig, String> {
    let folder = std::path::absolute(path).map_err(|error| error.to_string())?;
    let folder = folder.parent().unwrap_or(&folder);
    documents(path)?.into_iter().try_fold(Kubeconfig::default(), |merged, mut document| {
        as_go_decodes(&mut document);
        let mut file: Kubeconfig = serde_path_to_error::deserialize(document)
            .map_err(|error| format!("{} is not valid", error.path()))?;
        file.kind = None;
        file.api_version = None;
        resolve_paths(&mut file, folder);
        merged.merge(file).map_err(|error| error.to_string())
    })
}

/// To Go, a field that is null, empty or absent is the same. kube's types tell them apart.
fn as_go_decodes(document: &mut Value) {
    drop_unset(document);
    for (list, field) in [("clusters", "cluster"), ("users", "user"), ("contexts", "context")] {
        let entries = document.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        for entry in entries.filter_map(Value::as_object_mut) {
            entry.entry("name").or_insert(json!(""));
            if let ("context", Some(Value::Object(context))) = (field, entry.get_mut(field)) {
                context.entry("cluster").or_insert(json!(""));
            }
        }
    }
}

pub(crate) fn drop_unset(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        Value::Object(fields) => fields.retain(|name, value| {
            if let ("extensions", Value::Array(entries)) = (&**name, &mut *value) {
                entries.retain(|entry| entry.get("extension").is_some());
            }
            // An extension is passed on to a credential plugin as it is.
            name == "extension" || {
                drop_unset(value);
                !value.is_null() && *value != ""
            }
        }),
        _ => {}
    }
}

fn resolve_paths(file: &mut Kubeconfig, folder: &Path) {
    let resolve = |path: &mut String| {
        // Without its `.` components, as a kuberc's allowlist has it.
        let plain = PathBuf::from_iter(folder.join(&*path).components());
        *path = plain.to_string_lossy().into_owned();
    };
    for cluster in file.clusters.iter_mut().filter_map(|entry| entry.cluster.as_mut()) {
        cluster.certificate_authority.iter_mut().for_each(resolve);
    }
    for user in file.auth_infos.iter_mut().filter_map(|entry| entry.auth_info.as_mut()) {
        let files = [&mut user.client_certificate, &mut user.client_key, &mut user.token_file];
        files.into_iter().flatten().for_each(resolve);
        // A bare command is looked up on PATH.
        let command = user.exec.as_mut().and_then(|exec| exec.command.as_mut());
        command.into_iter().filter(|it| it.contains(std::path::MAIN_SEPARATOR)).for_each(resolve);
    }
}
