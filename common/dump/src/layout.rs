//! What a file's path says about it in a must-gather, a support bundle or a `cluster-info dump`.

use unstuck_core::Name;
use unstuck_core::objects::Kind;

use crate::logs::Log;

const OBJECTS: [&str; 5] = ["json", "jsonl", "ndjson", "yaml", "yml"];
const ARCHIVES: [&str; 3] = ["tar", "tgz", "zip"];
/// What people call a file into which they have pasted or redirected output.
const UNTYPED: [&str; 4] = ["", "txt", "out", "dump"];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Role {
    /// Objects, or JSON or YAML that has nothing to do with Kubernetes.
    Plain,
    Archive,
    /// Objects only if it starts like them.
    Unknown,
    Ignored,
    /// The collector's answer for a kind, in a namespace unless the kind has none.
    Listing {
        root: String,
        tool: Tool,
        kind: Kind,
        namespace: Name,
    },
    /// The namespaces that were collected, or all that there are.
    Namespaces {
        root: String,
    },
    /// What a support bundle failed to collect of a kind, or else of custom resources.
    Errors(Option<Kind>),
    Log(Log),
    /// The logs of one pod, each between two marks.
    MarkedLogs,
    ServerVersion,
    /// When a must-gather began and ended.
    Times,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tool {
    MustGather,
    SupportBundle,
}

/// The name without its extension, and the extension in lower case. A final `.gz` does not count.
pub(super) fn split_name(name: &str) -> (&str, String) {
    let name = name.strip_suffix(".gz").unwrap_or(name);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    (stem, extension.to_ascii_lowercase())
}

/// `path` is whole, and leads through any archives that the file is in.
pub(super) fn role(path: &str, kinds: &[Kind]) -> Role {
    let mut folders: Vec<&str> = path.split('/').collect();
    let (stem, extension) = split_name(folders.pop().unwrap_or_default());
    let file = File { folders: &folders, stem, extension: &extension, kinds };
    file.errors().or_else(|| file.in_support_bundle()).or_else(|| file.in_must_gather()).unwrap_or(
        match (stem, &*extension) {
            ("logs", "txt") => Role::MarkedLogs,
            ("timestamp", "") => Role::Times,
            (_, known) if OBJECTS.contains(&known) => Role::Plain,
            (_, known) if ARCHIVES.contains(&known) => Role::Archive,
            // These cannot be unpacked here, and must not be passed over in silence.
            (inner, "xz" | "zst" | "bz2") if OBJECTS.contains(&&*split_name(inner).1) => {
                Role::Archive
            }
            (_, known) if UNTYPED.contains(&known) => Role::Unknown,
            _ => Role::Ignored,
        },
    )
}

/// The namespace, if this is a support bundle's list of its pods, which every collected one has.
pub(super) fn bundled_namespace(path: &str) -> Option<Name> {
    let (folder, name) = path.strip_suffix(".json")?.rsplit_once('/')?;
    folder.ends_with("/cluster-resources/pods").then(|| name.into())
}

struct File<'a> {
    folders: &'a [&'a str],
    stem: &'a str,
    extension: &'a str,
    kinds: &'a [Kind],
}

impl File<'_> {
    /// These count wherever they are, since a bundle may have been packed from within its folders.
    fn errors(&self) -> Option<Role> {
        match self.stem.strip_suffix("-errors")? {
            _ if self.extension != "json" => None,
            "custom-resources" => Some(Role::Errors(None)),
            name => Some(Role::Errors(Some(self.bundled(name)?))),
        }
    }

    fn in_support_bundle(&self) -> Option<Role> {
        const TOP: &str = "cluster-resources";
        const CUSTOM: &str = "custom-resources";
        let listing =
            |root, kind, namespace| self.listing(root, Tool::SupportBundle, kind, namespace);
        match (self.folders, self.extension) {
            ([.., "cluster-info"], "json") if self.stem == "cluster_version" => {
                Some(Role::ServerVersion)
            }
            ([.., TOP, "pods", "logs", namespace, pod], "log") => {
                let container = self.stem.strip_suffix("-previous");
                let log = log(namespace, pod, container.unwrap_or(self.stem), container.is_some());
                (!self.stem.ends_with("-logs-errors")).then_some(Role::Log(log))
            }

            ([root @ .., TOP, CUSTOM], "json" | "yaml") => {
                listing(root, self.custom(self.stem)?, "")
            }
            ([root @ .., TOP, CUSTOM, name], "json" | "yaml") => {
                listing(root, self.custom(name)?, self.stem)
            }
            ([root @ .., TOP], "json") if self.stem == "namespaces" => {
                Some(Role::Namespaces { root: root.join("/") })
            }
            ([root @ .., TOP], "json") => listing(root, self.bundled(self.stem)?, ""),
            ([root @ .., TOP, name], "json") => listing(root, self.bundled(name)?, self.stem),
            _ => None,
        }
    }

    fn in_must_gather(&self) -> Option<Role> {
        const TOP: &str = "cluster-scoped-resources";
        let listing = |root, group: &str, plural: &str, namespace| {
            let group = if group == "core" { "" } else { group };
            let kind =
                self.kinds.iter().find(|kind| (kind.group, kind.plural) == (group, plural))?;
            self.listing(root, Tool::MustGather, *kind, namespace)
        };
        let namespaces = |root: &[&str]| Some(Role::Namespaces { root: root.join("/") });
        match (self.folders, self.extension) {
            ([.., "namespaces", namespace, "pods", pod, container, _, "logs"], "log") => {
                let previous = match self.stem.trim_end_matches(".insecure") {
                    "current" => false,
                    "previous" => true,
                    _ => return None,
                };
                Some(Role::Log(Log { stamped: true, ..log(namespace, pod, container, previous) }))
            }
            ([root @ .., TOP, "core"], "yaml") if self.stem == "namespaces" => namespaces(root),
            ([root @ .., TOP, "core", "namespaces"], "yaml") => namespaces(root),
            ([root @ .., TOP, group], "yaml") => listing(root, group, self.stem, ""),
            ([root @ .., TOP, group, plural], "yaml") => listing(root, group, plural, ""),
            ([root @ .., "namespaces", namespace], "yaml") if self.stem == *namespace => {
                namespaces(root)
            }
            ([root @ .., "namespaces", namespace, "pods", pod], "yaml") if self.stem == *pod => {
                listing(root, "core", "pods", namespace)
            }
            ([root @ .., "namespaces", namespace, group], "yaml") => {
                listing(root, group, self.stem, namespace)
            }
            ([root @ .., "namespaces", namespace, group, plural], "yaml") => {
                listing(root, group, plural, namespace)
            }
            _ => None,
        }
    }

    fn listing(&self, root: &[&str], tool: Tool, kind: Kind, namespace: &str) -> Option<Role> {
        (kind.namespaced != namespace.is_empty()).then(|| Role::Listing {
            root: root.join("/"),
            tool,
            kind,
            namespace: namespace.into(),
        })
    }

    /// By a support bundle's name for it.
    fn bundled(&self, name: &str) -> Option<Kind> {
        let plural = match name {
            "pvs" => "persistentvolumes".into(),
            "pvcs" => "persistentvolumeclaims".into(),
            "ingress" => "ingresses".into(),
            "resource-quota" => "resourcequotas".into(),
            other => other.replace('-', ""),
        };
        self.kinds.iter().find(|kind| kind.plural == plural && !kind.is_custom()).copied()
    }

    fn custom(&self, definition: &str) -> Option<Kind> {
        let name = definition.split_once('.')?;
        self.kinds.iter().find(|kind| (kind.plural, kind.group) == name).copied()
    }
}

fn log(namespace: &str, pod: &str, container: &str, previous: bool) -> Log {
    let namespace = namespace.into();
    let pod = pod.into();
    let container = container.into();
    Log { namespace, pod, container, previous, stamped: false }
}
