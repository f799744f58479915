//! The kubectl commands that reports offer.

use crate::objects::ObjectRef;
use crate::shell;

/// Writes commands that reach the cluster that was read.
#[derive(Clone, Default)]
pub struct Kubectl {
    /// Such as `--context=prod`.
    pub flags: Vec<String>,
}

impl Kubectl {
    /// One of kubectl's own commands.
    pub fn plain(&self, words: &[&str]) -> String {
        shell::command([&["kubectl"], &*self.flags(), words].concat())
    }

    /// `kubectl VERB KIND NAME -n NAMESPACE REST`. The verb may be several words.
    pub fn on(&self, verb: &str, object: &ObjectRef, rest: &[&str]) -> String {
        let verb = Vec::from_iter(verb.split(' '));
        let kind = object.kind.to_lowercase();
        // `logs` takes a second word for a container, and a name from a dump can look like a flag.
        let joined = format!("{kind}/{}", object.name);
        let named: &[&str] = match verb == ["logs"] || object.name.starts_with('-') {
            true => &[&joined],
            false => &[&kind, &object.name],
        };
        self.plain(&[&verb, named, &scope(&object.namespace), rest].concat())
    }

    /// A plugin's command, such as `buildmgr logs`. kubectl allows no flag before a plugin's name.
    pub fn plugin(
        &self,
        command: &str,
        operands: &[&str],
        namespace: &str,
        rest: &[&str],
    ) -> String {
        let program = Vec::from_iter(["kubectl"].into_iter().chain(command.split(' ')));
        let flags = [&scope(namespace), rest, &self.flags()].concat();
        match operands.iter().any(|operand| operand.starts_with('-')) {
            true => shell::command([&program, &*flags, &["--"], operands].concat()),
            false => shell::command([&program, operands, &flags].concat()),
        }
    }

    fn flags(&self) -> Vec<&str> {
        self.flags.iter().map(String::as_str).collect()
    }
}

fn scope(namespace: &str) -> Vec<&str> {
    if namespace.is_empty() { Vec::new() } else { vec!["-n", namespace] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_stand_where_kubectl_takes_them_and_no_name_becomes_one() {
        let kubectl = Kubectl { flags: vec!["--context=a".into()] };
        let pod =
            |name: &str| ObjectRef { kind: "Pod".into(), namespace: "n".into(), name: name.into() };
        for (command, expected) in [
            (kubectl.on("delete", &pod("x"), &[]), "kubectl --context=a delete pod x -n n"),
            (kubectl.on("delete", &pod("--all"), &[]), "kubectl --context=a delete pod/--all -n n"),
            (kubectl.on("logs", &pod("x"), &["-p"]), "kubectl --context=a logs pod/x -n n -p"),
            (kubectl.plugin("rebalance gc", &[], "", &[]), "kubectl rebalance gc --context=a"),
            (
                kubectl.plugin("p", &["-A"], "n", &["--fix"]),
                "kubectl p -n n --fix --context=a -- -A",
            ),
        ] {
            assert_eq!(command, expected);
        }
    }
}
