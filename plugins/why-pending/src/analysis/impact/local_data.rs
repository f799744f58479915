//! The data that ends with a pod.

use unstuck_core::Name;
use unstuck_scheduler::objects::{Container, Phase, Pod, Volume};

use crate::analysis::{Context, owners};

/// Injected containers that can come first in a pod.
const PROXIES: [&str; 4] = ["istio-proxy", "linkerd-proxy", "kuma-sidecar", "consul-dataplane"];
/// How the names of sidecars end, separated by spaces. A plain `agent` may be the one that does the work.
const SIDECARS: &str = "config-reloader daprd datadog-agent envoy exporter filebeat fluent-bit \
    fluentbit fluentd forwarder log-agent log-collector logger logging-agent metrics otc-container \
    otel-agent otel-collector promtail proxy shipper tailer vault-agent vector";

/// Its emptyDirs on disk and its ephemeral volumes, but for those that only sidecars and init
/// containers write to. A pod that has not started has written nothing.
pub fn lost_with(pod: &Pod, context: &Context) -> Vec<Name> {
    if !pod.is_bound() || pod.phase == Phase::Pending {
        return Vec::new();
    }
    let spec = &pod.spec;
    let volumes = &pod.spec.volumes;
    let on_disk = volumes.empty_dirs.iter().filter(|dir| !dir.is_in_memory).map(|dir| &dir.name);
    let ephemeral = volumes.iter().filter_map(|volume| match volume {
        Volume::Ephemeral(name) => Some(name),
        _ => None,
    });
    let holds_data = |volume: &&Name| {
        let writes = |container: &Container| container.mounts.contains(volume);
        let mut own = spec.containers.iter().enumerate();
        own.any(|(index, container)| writes(container) && !is_sidecar(index, pod, context))
            || !spec.all_containers().any(writes)
    };

    on_disk.chain(ephemeral).filter(holds_data).cloned().collect()
}

/// Whether one of `spec.containers` has a sidecar's name, or was added by a webhook.
fn is_sidecar(index: usize, pod: &Pod, context: &Context) -> bool {
    let all = &pod.spec.containers;
    let name = &pod.spec.containers[index].name;
    let is_first = all[..index].iter().all(|other| PROXIES.contains(&other.name.as_str()));
    let is_injected = || {
        owners::above(&pod.metadata, context).first().is_some_and(|owner| {
            let template = owner.template().spec();
            let declared = template["containers"].as_array();
            declared.is_some_and(|all| all.iter().all(|it| it["name"] != name.as_str()))
        })
    };
    let ends_with =
        |end: &str| name.strip_suffix(end).is_some_and(|it| it.is_empty() || it.ends_with('-'));
    let is_named_so = || name.contains("sidecar") || SIDECARS.split(' ').any(ends_with);
    (all.len() > 1 && PROXIES.contains(&name.as_str()))
        || (!is_first && (is_named_so() || is_injected()))
}
