//! Parses `TYPE/NAME`, `-l`, `-f` and `--all` into a `Scope`.

use std::collections::HashSet;
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use unstuck_cli::exit::UsageError;
use unstuck_client::{Connection, Error};
use unstuck_core::Name;
use unstuck_core::objects::{Object, ObjectRef, unknown_fields};
use unstuck_core::report::Unchecked;
use unstuck_core::selector::Selector;
use unstuck_dump::manifests;

use super::{Fallible, Session};
use crate::analysis::selection::{Scope, Selection, Target};
use crate::cli::Workloads;
use crate::kinds::{self, Binding, Manifest, RebalancerManifest, WorkloadRebalancer, group};

pub struct Selected {
    pub scope: Scope,
    pub unchecked: Vec<Unchecked>,
    pub failures: Vec<String>,
    /// That of a WorkloadRebalancer among the manifests.
    pub ttl: Option<Duration>,
}

impl Session<'_> {
    pub(super) fn select(&self, given: &Workloads) -> Fallible<Selected> {
        let namespace = self.source.namespace(&self.cli.scope);
        let selector = self.cli.scope.selector.clone().filter(|selector| !selector.is_empty());
        if given.ways() > 1 || (selector.is_some() && (given.all || !given.targets.is_empty())) {
            return Err(UsageError(
                "name the workloads in one way only: TYPE/NAME, -l, -f or --all".into(),
            )
            .into());
        }
        if self.cli.scope.all_namespaces && !given.targets.is_empty() {
            let text = "a name could mean a workload in each namespace; give -n instead of -A";
            return Err(UsageError(text.into()).into());
        }
        let mut selected = Selected {
            scope: Scope { namespace, selection: Selection::All },
            unchecked: Vec::new(),
            failures: Vec::new(),
            ttl: None,
        };
        if given.manifests.are_given() {
            self.in_manifests(given, &selector.unwrap_or_default(), &mut selected)?;
        } else if !given.targets.is_empty() {
            selected.scope.selection =
                Selection::Named(Target::parse(&given.targets).map_err(UsageError)?);
        } else if let Some(selector) = selector {
            let labelled = self.labelled(&selector, &mut selected)?;
            selected.scope.selection = Selection::Labelled(selector, labelled);
        }
        Ok(selected)
    }

    /// The manifests of the workloads themselves, or a WorkloadRebalancer that names them.
    fn in_manifests(
        &self,
        given: &Workloads,
        selector: &Selector,
        selected: &mut Selected,
    ) -> Fallible<()> {
        let objects = given.manifests.load()?;
        for rebalancer in objects.iter().filter(|object| object.is(WorkloadRebalancer::KIND)) {
            rebalancer.validate(unknown_fields::<RebalancerManifest>)?;
        }
        let manifests = manifests::snapshot(
            &objects,
            kinds::IN_MANIFESTS,
            &selected.scope.namespace.clone().unwrap_or("default".into()),
        )?;
        let own = manifests.all::<Manifest>().filter(|manifest| {
            !group(&manifest.api_version).ends_with("karmada.io")
                && manifest.kind != "Namespace"
                && selector.matches(&manifest.metadata.labels)
        });
        let own = own.map(|manifest| Target {
            r#type: manifest.kind.clone(),
            group: (!manifest.api_version.is_empty()).then(|| group(&manifest.api_version).into()),
            namespace: Some(manifest.metadata.namespace.clone()),
            name: manifest.metadata.name.clone(),
        });
        let named = manifests
            .all::<WorkloadRebalancer>()
            .flat_map(|rebalancer| &rebalancer.spec.workloads)
            .map(|entry| Target::from_workload(&entry.workload()));
        let targets = own.chain(named).unique().collect_vec();
        if targets.is_empty() {
            return Err("the manifests hold no workload; give those that a policy propagates, or a WorkloadRebalancer".into());
        }
        selected.ttl = manifests
            .all::<WorkloadRebalancer>()
            .find_map(|rebalancer| rebalancer.ttl())
            .map(|ttl| ttl.unsigned_abs());
        selected.scope.selection = Selection::Named(targets);
        Ok(())
    }

    /// Lists each kind that has a binding in scope.
    fn labelled(
        &self,
        selector: &Selector,
        selected: &mut Selected,
    ) -> Fallible<HashSet<ObjectRef>> {
        let attachment = format!("labelled {selector}");
        if let Some(saved) = self.source.attached::<Labelled>(&attachment)? {
            selected.unchecked.extend(saved.unchecked);
            selected.failures.extend(saved.failures);
            return Ok(saved.found.into_iter().collect());
        }
        if !self.source.is_live() {
            selected.unchecked.push(Unchecked {
                what: "Workloads".into(),
                reason: "a dump is matched by the labels of its bindings alone".into(),
            });
            return Ok(HashSet::new());
        }
        let scope = &selected.scope;
        let kinds: Vec<_> = self.analyse(|snapshot| {
            snapshot.require(&scope.needs())?;
            Ok(Binding::all(snapshot)
                .map(|binding| {
                    (binding.spec.resource.api_version.clone(), binding.spec.resource.kind.clone())
                })
                .unique()
                .collect())
        })?;
        let mut found = HashSet::new();
        for (api_version, kind) in kinds {
            match self.source.run(async |connection| {
                with_labels(
                    connection,
                    &api_version,
                    &kind,
                    scope.namespace.as_ref(),
                    selector,
                    self.cli.connection.chunk_size,
                )
                .await
            }) {
                Ok(objects) => found.extend(objects),
                Err(error) if matches!(error.code(), Some(403 | 404)) => {
                    let is_forbidden = error.code() == Some(403);
                    selected.failures.extend(
                        is_forbidden.then(|| format!("-l may have missed a {kind}: {error}")),
                    );
                    selected.unchecked.push(Unchecked {
                        what: format!("The labels of each {kind}"),
                        reason: error.to_string(),
                    })
                }
                Err(error) => return Err(error.into()),
            }
        }
        let saved = Labelled {
            found: found.iter().cloned().sorted().collect(),
            unchecked: selected.unchecked.clone(),
            failures: selected.failures.clone(),
        };
        self.source.attach(&attachment, &saved);
        Ok(found)
    }
}

#[derive(Deserialize)]
struct Served {
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
struct Resource {
    name: String,
    kind: Name,
    namespaced: bool,
}

#[derive(Deserialize)]
struct Listed {
    metadata: Identity,
    items: Option<Vec<Listed>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Identity {
    namespace: Name,
    name: Name,
    r#continue: String,
}

/// What `-l` found, as `--save` keeps it.
#[derive(Serialize, Deserialize)]
struct Labelled {
    found: Vec<ObjectRef>,
    unchecked: Vec<Unchecked>,
    failures: Vec<String>,
}

async fn with_labels(
    connection: &Connection,
    api_version: &str,
    kind: &Name,
    namespace: Option<&Name>,
    selector: &Selector,
    page_size: u32,
) -> Result<Vec<ObjectRef>, Error> {
    let root =
        format!("/{}/{api_version}", if group(api_version).is_empty() { "api" } else { "apis" });
    let Served { resources } = connection.parsed(&root, &connection.get(&root).await?)?;
    let is_it = |resource: &&Resource| resource.kind == *kind && !resource.name.contains('/');
    let Some(resource) = resources.iter().find(is_it) else { return Ok(Vec::new()) };
    let scope = match namespace {
        Some(name) if resource.namespaced => format!("/namespaces/{name}"),
        _ => String::new(),
    };
    let mut found = Vec::new();
    let mut token = String::new();
    let mut limit = page_size;
    loop {
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("labelSelector", &selector.to_string())
            .append_pair("limit", &limit.to_string())
            .append_pair("continue", &token)
            .finish();
        let path = format!("{root}{scope}/{}?{query}", resource.name);
        let page: Listed = match connection.get(&path).await {
            // The server forgot the list's version before the last page. One page needs no token.
            Err(error) if error.code() == Some(410) && !token.is_empty() => {
                found = Vec::new();
                token = String::new();
                limit = 0;
                continue;
            }
            body => connection.parsed(&path, &body?)?,
        };
        found.extend(page.items.into_iter().flatten().map(|item| ObjectRef {
            kind: kind.clone(),
            namespace: item.metadata.namespace,
            name: item.metadata.name,
        }));
        token = page.metadata.r#continue;
        if token.is_empty() {
            return Ok(found);
        }
    }
}
