//! Refuses a misspelt value in a pod's spec. Without a dry run, the simulation would take it for no rule
//! at all, or for a resource that no node has.

use serde_json::Value;

/// A path, in which each list stands for all its items, and the values that it can have.
const CHOICES: [(&str, &[&str]); 6] = [
    ("tolerations.effect", &["", "NoSchedule", "PreferNoSchedule", "NoExecute"]),
    ("tolerations.operator", &["", "Equal", "Exists", "Gt", "Lt"]),
    ("topologySpreadConstraints.whenUnsatisfiable", &["DoNotSchedule", "ScheduleAnyway"]),
    ("topologySpreadConstraints.nodeAffinityPolicy", &["Honor", "Ignore"]),
    ("topologySpreadConstraints.nodeTaintsPolicy", &["Honor", "Ignore"]),
    ("preemptionPolicy", &["PreemptLowerPriority", "Never"]),
];
const CONTAINERS: [&str; 2] = ["containers", "initContainers"];

/// `workload` is the spec around the template, which can add volumes.
pub fn check(spec: &Value, workload: &Value) -> Result<(), String> {
    for (path, allowed) in CHOICES {
        if let Some(value) = texts(spec, path).find(|value| !allowed.contains(value)) {
            let allowed: Vec<_> = allowed.iter().copied().filter(|it| !it.is_empty()).collect();
            return Err(format!(
                "{path} is {value:?}, and has to be one of {}",
                allowed.join(", ")
            ));
        }
    }
    let volumes: Vec<_> = texts(spec, "volumes.name")
        .chain(texts(workload, "volumeClaimTemplates.metadata.name"))
        .collect();
    for container in CONTAINERS.iter().flat_map(|list| at(spec, list)) {
        let name = container["name"].as_str().unwrap_or_default();
        if let Some(volume) = texts(container, "volumeMounts.name").find(|it| !volumes.contains(it))
        {
            return Err(format!(
                "container {name} mounts {volume:?}, which is no volume of the pod"
            ));
        }
        let lists =
            ["requests", "limits"].iter().filter_map(|it| container["resources"][it].as_object());
        if let Some(resource) = lists.flat_map(|list| list.keys()).find(|it| !is_resource(it)) {
            return Err(format!(
                "container {name} asks for {resource:?}, and a resource other than cpu, memory, ephemeral-storage or hugepages has a domain, as in example.com/gpu"
            ));
        }
    }
    Ok(())
}

fn is_resource(name: &str) -> bool {
    ["cpu", "memory", "ephemeral-storage"].contains(&name)
        || name.starts_with("hugepages-")
        || name.contains('/')
}

fn at<'v>(root: &'v Value, path: &str) -> Vec<&'v Value> {
    path.split('.').fold(vec![root], |values, field| {
        let fields = values.into_iter().map(|value| &value[field]);
        fields
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
            .collect()
    })
}

fn texts<'v>(root: &'v Value, path: &str) -> impl Iterator<Item = &'v str> + use<'v> {
    at(root, path).into_iter().filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_misspelt_value_is_named() {
        let mounts = json!({"containers": [{"volumeMounts": [{"name": "data"}]}]});
        for (spec, phrase) in [
            (json!({"tolerations": [{}, {"operator": "exists"}]}), "\"exists\""),
            (json!({"topologySpreadConstraints": [{"whenUnsatisfiable": "DoNot"}]}), "\"DoNot\""),
            (json!({"initContainers": [{"resources": {"limits": {"Memory": 1}}}]}), "\"Memory\""),
            (mounts.clone(), "\"data\""),
        ] {
            assert!(check(&spec, &Value::Null).unwrap_err().contains(phrase));
        }
        let set = json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}}]});
        assert_eq!(check(&mounts, &set), Ok(()));
    }
}
