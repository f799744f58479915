//! What may be typed next: the words that are known at once, and ways to look up more.

use clap::ValueHint;
use serde::{Deserialize, Serialize};
use unstuck_client as client;
use unstuck_client::ConnectionFlags;
use unstuck_core::Name;
use unstuck_core::objects::{Kind, Object};
use unstuck_core::snapshot::{Request, Snapshot};

use super::line::{CommandLine, SourceFlags};
use crate::source::Source;

#[derive(Debug, Serialize, Deserialize)]
pub struct Candidate {
    pub(super) word: String,
    pub(super) description: String,
}

impl Candidate {
    /// A word that ends in `/` or `=` is only a beginning, and the shell adds no space to it.
    pub fn new(word: impl Into<String>) -> Self {
        Self { word: word.into(), description: String::new() }
    }

    /// Adds what the shell shows beside the word.
    pub fn with_description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Only a word that means nothing but itself to a terminal, a shell, kubectl and our own parser.
    /// A shell's script may expand a candidate before it quotes it, so no quoting of ours would do.
    pub(super) fn sanitized(mut self) -> Option<Self> {
        let is_plain = |c: char| c.is_alphanumeric() || "-._/:@=+,".contains(c);
        self.description.retain(|c| is_plain(c) || c == ' ');
        (self.word.starts_with(char::is_alphanumeric) && self.word.chars().all(is_plain))
            .then_some(self)
    }
}

pub(super) type Lookup = Box<dyn FnOnce() -> Vec<Candidate> + Send>;

#[derive(Default)]
pub struct Completions {
    pub(super) known: Vec<Candidate>,
    pub(super) lookups: Vec<Lookup>,
    pub(super) fallback: Vec<Candidate>,
    /// Which paths the shell should offer, if any.
    pub(super) paths: ValueHint,
}

impl Completions {
    pub fn new(known: impl IntoIterator<Item = Candidate>) -> Self {
        Self { known: known.into_iter().collect(), ..Self::default() }
    }

    /// For words that take I/O to find. The lookup may block for good: it is not waited for long.
    pub fn later(lookup: impl FnOnce() -> Vec<Candidate> + Send + 'static) -> Self {
        Self { lookups: vec![Box::new(lookup)], ..Self::default() }
    }

    pub fn and(mut self, other: Self) -> Self {
        self.known.extend(other.known);
        self.lookups.extend(other.lookups);
        self.fallback.extend(other.fallback);
        if self.paths == ValueHint::Unknown {
            self.paths = other.paths;
        }
        self
    }

    /// Adds words for when something has been typed, and nothing else begins like it.
    pub fn or_else(mut self, fallback: impl IntoIterator<Item = Candidate>) -> Self {
        self.fallback.extend(fallback);
        self
    }
}

/// The cluster or dump that the line's flags pick, and the namespace that they put in scope.
#[derive(Clone)]
pub struct Target {
    source: Option<SourceFlags>,
    plugin: String,
}

impl CommandLine {
    pub fn target(&self) -> Target {
        Target { source: self.source(), plugin: self.plugin.clone() }
    }
}

impl Target {
    /// The cluster of another context. A dump stays the same.
    pub fn in_context(mut self, context: &str) -> Self {
        if let Some(source) = &mut self.source {
            source.connection = source.connection.for_context(context);
        }
        self
    }

    /// For a command that looks in every namespace unless `-n` is given.
    pub fn wide_by_default(mut self) -> Self {
        if let Some(SourceFlags { scope, .. }) = &mut self.source {
            scope.all_namespaces = scope.given_namespace().is_none();
        }
        self
    }

    /// Offers what `each` makes of every object of a kind that is in scope.
    pub fn objects<T: Object, I: IntoIterator<Item = Candidate>>(
        &self,
        each: impl Fn(&T) -> I + Send + 'static,
    ) -> Completions {
        self.selected(|all| all, each)
    }

    /// As [`Self::objects`], with a narrower request. A dump has no selectors, so `each` must check.
    pub fn selected<T: Object, I: IntoIterator<Item = Candidate>>(
        &self,
        narrow: fn(Request) -> Request,
        each: impl Fn(&T) -> I + Send + 'static,
    ) -> Completions {
        let request = move |namespace: Option<&Name>| vec![narrow(Request::list::<T>(namespace))];
        self.lists(vec![T::KIND], request, move |snapshot, namespace| {
            let in_scope = snapshot.all::<T>().filter(|object| {
                !T::KIND.namespaced || namespace.is_none_or(|own| own == object.key().0)
            });
            in_scope.flat_map(|object| each(object)).collect()
        })
    }

    /// Offers the name of every object of a kind that is in scope.
    pub fn names(&self, kind: Kind, prefix: &str) -> Completions {
        let prefix = prefix.to_owned();
        let request = move |namespace: Option<&Name>| vec![Request::list_kind(kind, namespace)];
        self.lists(vec![kind], request, move |snapshot, scope| {
            let keys = snapshot.keys(kind).into_iter();
            let in_scope = keys.filter(|(namespace, _)| {
                !kind.namespaced || scope.is_none_or(|own| own == namespace)
            });
            in_scope.map(|(_, name)| Candidate::new(format!("{prefix}{name}"))).collect()
        })
    }

    /// Offers what `read` makes of several lists. Both closures get the namespace in scope.
    pub fn lists(
        &self,
        kinds: Vec<Kind>,
        requests: impl Fn(Option<&Name>) -> Vec<Request> + Send + 'static,
        read: impl Fn(&Snapshot, Option<&Name>) -> Vec<Candidate> + Send + 'static,
    ) -> Completions {
        let Self { source: Some(flags), plugin } = self.clone() else {
            return Completions::default();
        };
        Completions::later(move || {
            let found = Source::open(&flags.input, &flags.connection, &plugin).and_then(|source| {
                let namespace = source.namespace(&flags.scope);
                source.collect(&kinds, |snapshot| {
                    snapshot.require(&requests(namespace.as_ref()))?;
                    Ok(read(snapshot, namespace.as_ref()))
                })
            });
            found.unwrap_or_default()
        })
    }

    /// Offers the kubeconfig's contexts.
    pub fn contexts(&self, prefix: &str) -> Completions {
        let prefix = prefix.to_owned();
        self.in_kubeconfig(move |flags| {
            let all = client::contexts(flags).into_iter();
            all.map(|(name, _)| format!("{prefix}{name}")).collect()
        })
    }

    pub(super) fn in_kubeconfig(
        &self,
        names: impl FnOnce(&ConnectionFlags) -> Vec<String> + Send + 'static,
    ) -> Completions {
        self.source.clone().map_or_else(Completions::default, |source| {
            Completions::later(move || {
                names(&source.connection).into_iter().map(Candidate::new).collect()
            })
        })
    }
}
