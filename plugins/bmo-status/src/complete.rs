//! Which names Tab offers where.

use unstuck_cli::completion::{Candidate, CommandLine, Completions};
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::Request;

use crate::cli::Type;
use crate::kinds::host::BareMetalHost;
use crate::kinds::{cluster_api, openshift};
use crate::machines::Machine;

pub fn offer(argument: &str, line: &CommandLine) -> Completions {
    let typed = line
        .partial()
        .split_once('/')
        .and_then(|(word, _)| Some((Type::of(word)?, format!("{word}/"))));
    match typed.unwrap_or((Type::Host, String::new())) {
        _ if argument != "hosts" => Completions::default(),
        (Type::Host, prefix) => hosts(line, prefix),
        (Type::Machine, prefix) => machines(line, prefix),
    }
}

fn hosts(line: &CommandLine, prefix: String) -> Completions {
    line.target().wide_by_default().objects(move |host: &BareMetalHost| {
        let state = &host.status.provisioning.state;
        let state = if state.is_empty() { "no status" } else { state };
        let note = format!("{state}, in {}", host.metadata.namespace);
        [Candidate::new(format!("{prefix}{}", host.metadata.name)).with_description(note)]
    })
}

fn machines(line: &CommandLine, prefix: String) -> Completions {
    let kinds = [cluster_api::Machine::KIND, openshift::Machine::KIND];
    let requests = move |namespace: Option<&Name>| {
        kinds.map(|kind| Request::list_kind(kind, namespace)).into()
    };
    line.target().wide_by_default().lists(kinds.into(), requests, move |snapshot, namespace| {
        let all = Machine::all(snapshot).into_iter();
        let in_scope = all.filter(|it| namespace.is_none_or(|own| *own == it.metadata.namespace));
        let offer = |it: Machine| {
            Candidate::new(format!("{prefix}{}", it.metadata.name))
                .with_description(format!("{}, in {}", it.phase, it.metadata.namespace))
        };
        in_scope.map(offer).collect()
    })
}
