//! Finds the hosts that a shell command tries to reach, as in `until nc -z db 5432; do sleep 1; done`.

use super::{Host, in_word};

/// Programs that take the host as an operand.
const BY_OPERAND: [&str; 12] = [
    "curl", "dig", "getent", "host", "nc", "ncat", "netcat", "nslookup", "ping", "telnet",
    "wait-for", "wget",
];
/// Clients that take it after `-h`.
const BY_FLAG: [&str; 9] = [
    "mariadb",
    "mariadb-admin",
    "mysql",
    "mysqladmin",
    "pg_dump",
    "pg_isready",
    "psql",
    "redis-cli",
    "valkey-cli",
];
/// Flags whose value is no host, and may be a credential.
const WITH_VALUE: [&str; 14] = [
    "-u",
    "--user",
    "--password",
    "-H",
    "--header",
    "-d",
    "--data",
    "-o",
    "-O",
    "--output",
    "--output-document",
    "-P",
    "-A",
    "-X",
];
/// Their operands are text, in which the name of a program means nothing.
const PRINTERS: [&str; 2] = ["echo", "printf"];

/// `env` gives the literal value of one of the container's variables.
pub fn in_commands<'a>(
    arguments: impl Iterator<Item = &'a str>,
    env: impl Fn(&str) -> Option<&'a str>,
) -> Vec<Host> {
    let mut hosts = Vec::new();
    let mut program = "";
    let mut previous = "";
    // The empty word stands between two commands.
    let commands = arguments.flat_map(|argument| {
        let commands = argument.split([';', '|', '&', '\n']).enumerate();
        commands.flat_map(|(index, command)| {
            (index > 0).then_some("").into_iter().chain(command.split_whitespace())
        })
    });
    for word in commands {
        let text = word.trim_matches(['"', '\'']);
        let name = text.rsplit(['/', '(', '`']).next().unwrap_or(text);
        let operand = match text.split_once("/dev/tcp/") {
            Some((_, address)) => Some(address),
            None if BY_FLAG.contains(&program) => match previous {
                "-h" => Some(text),
                _ => text.strip_prefix("-h"),
            },
            None => Some(text).filter(|text| {
                BY_OPERAND.contains(&program)
                    && !WITH_VALUE.contains(&previous)
                    && !text.ends_with("hosts")
            }),
        };
        if let Some(host) = operand.and_then(|operand| host(operand, &env)) {
            hosts.push(host);
            program = "";
        } else if word.is_empty()
            || [&BY_OPERAND[..], &BY_FLAG, &PRINTERS].iter().any(|it| it.contains(&name))
        {
            // `ping` is also an operand of mysqladmin and redis-cli.
            program = if word.is_empty() || program.is_empty() { name } else { program };
        } else if let (Some(last), Ok(port), "") = (hosts.last_mut(), text.parse(), program)
            && previous.starts_with(last.name.as_str())
        {
            last.is_telemetry |= super::is_telemetry_port(port);
        }
        previous = text;
    }
    hosts
}

fn host<'a>(operand: &'a str, env: impl Fn(&str) -> Option<&'a str>) -> Option<Host> {
    let operand = match operand.strip_prefix('$') {
        Some(variable) => env(variable.trim_matches(['{', '}', '(', ')']))?,
        None => operand,
    };
    // The namespace is often filled in by the shell, and is then the pod's own.
    let operand = operand.split(".$").next()?;
    let address = operand.split('/').next()?.trim_end_matches(')');
    let is_duration = address.trim_end_matches(['s', 'm']).parse::<f32>().is_ok();
    if is_duration || operand.contains("://") {
        return None;
    }
    let host = in_word("host", address)?;
    Some(Host { setting: Default::default(), ..host })
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn found(arguments: &[&str]) -> Vec<Host> {
        in_commands(arguments.iter().copied(), |name| (name == "DB").then_some("pg"))
    }

    #[test]
    fn finds_the_host_that_a_command_tries() {
        for (script, expected) in [
            ("until nc -z db 5432; do sleep 1; done", "db"),
            ("while ! /bin/nc -w 2 -zv db.shop 5432\ndo echo waiting\ndone", "db.shop"),
            ("until nslookup db.$(cat /run/namespace).svc; do echo db is away; done", "db"),
            ("pg_isready -U app -h db -p 5432 && redis-cli -h cache ping", "db cache"),
            ("mysqladmin ping -hdb --silent", "db"),
            ("getent hosts db || curl -u me:word -sf api/health", "db api"),
            ("until (echo >/dev/tcp/db/5432); do :; done", "db"),
            ("nc -z \"${DB}\" 5432; nc -z $OTHER 80", "pg"),
            ("echo unknown host db; wget -O db api/file", "api"),
            ("echo hunter2; psql -U app orders", ""),
        ] {
            assert_eq!(
                found(&["sh", "-c", script]).iter().map(|host| &host.name).join(" "),
                expected
            );
        }
        assert_eq!(found(&["nc", "-z", "db", "5432"])[0].name, "db");
        assert!(found(&["nc -z sink 4317"])[0].is_telemetry);
    }
}
