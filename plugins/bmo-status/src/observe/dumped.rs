//! What a dump holds beside its objects: logs, and the values of its Secrets.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};

use unstuck_core::Name;
use unstuck_core::inputs::Inputs;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::Request;
use unstuck_dump::Log;

use crate::credentials::{Credentials, SecretStore, StoredValues};
use crate::discovery::{App, Installation, Installations};
use crate::ironic::Probe;
use crate::kinds::secret::{DumpedSecret, Secret};
use crate::log::Digest;
use crate::log::ironic::{NodeErrors, is_error_line};
use crate::observations::{Observations, Observed};
use crate::sanitize::sanitize;

/// By namespace and pod. Logs can come before the objects that say whose they are.
#[derive(Default)]
pub struct DumpedLogs {
    operators: BTreeMap<(Name, Name), Digest>,
    ironics: BTreeMap<(Name, Name), String>,
    node_errors: NodeErrors,
}

impl DumpedLogs {
    pub fn read(&mut self, log: &Log, text: &mut dyn BufRead) -> io::Result<()> {
        let pod = (log.namespace.clone(), log.pod.clone());
        let container = &log.container;
        if container == "manager" || container.ends_with("baremetal-operator") {
            return self.operators.entry(pod).or_default().read(text);
        }
        let mut line = Vec::new();
        while (container.contains("ironic") || container.ends_with("httpd"))
            && text.take(1 << 16).read_until(b'\n', &mut line)? > 0
        {
            let text = String::from_utf8_lossy(&line);
            if is_error_line(&text) && !(log.previous && self.ironics.contains_key(&pod)) {
                self.ironics.insert(pod.clone(), sanitize(&text));
            }
            if !log.previous {
                self.node_errors.add(&text);
            }
            line.clear();
        }
        Ok(())
    }

    pub fn observe(&self, inputs: &Inputs, installations: &Installations) -> Observations {
        Observations(
            installations
                .each()
                .map(|found| (Observations::key(found), self.observed(inputs, found)))
                .collect(),
        )
    }

    fn observed(&self, inputs: &Inputs, found: Option<&Installation>) -> Observed {
        let is_of = |app: &App, (namespace, pod): &(Name, Name)| {
            *namespace == app.reference.namespace && pod.starts_with(&*app.reference.name)
        };
        let logs = self.operators.iter().filter(|(pod, _)| match found {
            Some(found) => is_of(&found.operator, pod),
            None => pod.1.contains("baremetal-operator") && !pod.1.starts_with("cluster-"),
        });
        // Of several replicas, only the leader has much to say.
        let log = logs.map(|(_, log)| log).max_by_key(|log| (log.end, log.lines)).cloned();
        let ironic = found.and_then(|found| found.ironic.app.as_ref());
        let says = self.ironics.iter().find(|(pod, _)| ironic.is_some_and(|app| is_of(app, pod)));
        Observed {
            probe: Probe::not_tried("this is a dump"),
            credentials: found
                .map(|found| Credentials::check(&found.ironic, &store(inputs, found)))
                .unwrap_or_default(),
            log_gap: if log.is_none() {
                "not in the dump; give --operator-log".into()
            } else {
                String::new()
            },
            log,
            node_errors: self.node_errors.clone(),
            ironic_says: says.map(|(_, says)| says.clone()).unwrap_or_default(),
        }
    }
}

fn store(inputs: &Inputs, found: &Installation) -> SecretStore {
    let secrets =
        found.ironic.sources().filter(|stored| stored.kind == Secret::KIND).map(|stored| {
            let held = match inputs.snapshot.get::<DumpedSecret>(&stored.namespace, &stored.name) {
                Some(dumped) => StoredValues::Contents(dumped.contents.clone()),
                None => inputs
                    .snapshot
                    .gap(&Request::list::<Secret>(Some(&stored.namespace)))
                    .map_or(StoredValues::Missing, |gap| StoredValues::Unknown(gap.reason)),
            };
            (stored.object(), held)
        });
    SecretStore(secrets.collect())
}
