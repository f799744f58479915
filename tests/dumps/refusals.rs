//! Input that no report may rest on.

use super::packing::{gzip, tar, zip};
use super::samples::{self, Sample, list, yaml};
use crate::run::{Ran, Run};

const MIB: usize = 1 << 20;

#[test]
fn a_file_that_was_cut_short_is_refused_by_name() {
    for sample in samples::all() {
        let objects = list(&sample.objects);
        let files = vec![("dump/all.json".into(), objects.to_string().into_bytes())];
        sample.reference("--save saved.gz");
        let forms = [
            ("dump.yaml", yaml(&objects).into_bytes()),
            ("dump.json", format!("{objects:#}").into_bytes()),
            ("dump.json.gz", gzip(objects.to_string())),
            ("dump.tar", tar(&files)),
            ("dump.tar.gz", gzip(tar(&files))),
            ("dump.zip", zip(&files)),
            ("saved.gz", std::fs::read(sample.path("saved.gz")).expect("it was saved")),
        ];
        for (name, bytes) in forms {
            for eighths in [1, 4, 6] {
                sample.write(name, &bytes[..bytes.len() * eighths / 8]);
                sample.run(&format!("--from {name}")).fails_with(&format!("cannot read {name}"));
            }
        }
    }
}

#[test]
fn a_damaged_file_of_objects_is_named_in_its_folder_or_archive() {
    for sample in samples::all() {
        let whole = format!("{:#}", list(&sample.objects));
        let mut packed = gzip(&whole);
        let checksum = packed.len() - 6;
        packed[checksum] ^= 1;
        for (name, damaged) in [
            ("cut.json", whole.as_bytes()[..whole.len() / 2].to_vec()),
            ("edited.yaml", yaml(&list(&sample.objects)).replacen("\n  kind", "\n kind", 1).into()),
            ("flipped.json.gz", packed),
        ] {
            let files = vec![("all.json".into(), whole.clone().into()), (name.into(), damaged)];
            files
                .iter()
                .for_each(|(path, bytes)| sample.write(&format!("of-{name}/{path}"), bytes));
            sample.write("dump.zip", zip(&files));
            for dump in [&format!("of-{name}"), "dump.zip"] {
                sample.run(&format!("--from {dump}")).fails_with(&format!("{dump}/{name}: "));
            }
        }
    }
}

#[test]
fn describe_and_tables_get_the_command_that_makes_a_dump() {
    let describe = "$ kubectl describe pod web\nName:             web\nNamespace:        shop\n";
    let table =
        "NAMESPACE   NAME   READY   STATUS    NODE\nshop        web    0/1     Pending   <none>\n";
    for sample in samples::all() {
        for (text, what) in [(describe, "`kubectl describe`"), (table, "a table")] {
            sample.write("pasted.txt", text);
            let ran = sample.run("--from pasted.txt");
            let command = ran.stderr.split("make a dump with `kubectl get ").nth(1);
            assert!(command.is_some_and(|rest| rest.contains("-A -o yaml`")), "{ran:?}");
            ran.fails_with(what);
        }
    }
}

/// With 400 MiB of address space and a minute of processor time, which is ample in a debug build.
fn capped(sample: &Sample, file: &str) -> Ran {
    let script = r#"ulimit -v 409600; ulimit -t 60; exec "$0" "$@""#;
    let mut shell = sample.program("/bin/sh");
    shell.args(["-c", script]).arg(sample.executable()).args(sample.command.split_whitespace());
    shell.args(["--from", file]).run()
}

#[test]
fn past_a_limit_input_is_refused_in_little_memory_and_time() {
    // Members of a gzip file add up, so these unpack to gigabytes.
    let endless = |start: &str, filler: &str| {
        [gzip(start), gzip(filler.repeat(MIB / filler.len())).repeat(4096)].concat()
    };
    // These shrink less than the limit allows.
    let held = |start: &str| {
        let item = format!(
            r#"{{"a": "{}{}"}},"#,
            (0..2000).map(|n| n.to_string()).collect::<String>(),
            "x".repeat(MIB)
        );
        [gzip(start), gzip(item).repeat(300)].concat()
    };
    let level = |n: usize| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(10));
    let laughs = "kind: Pod\nk0: &k0 lol\n".to_owned() + &(1..30).map(level).collect::<String>();
    let long =
        format!("kind: Pod\na: &a {}\nb: [{}]\n", "x".repeat(100_000), "*a,".repeat(100_000));
    let cases = [
        (endless("", " "), "more than 400 times its size"),
        (endless(r#"{"items": [{"a": ""#, "x"), "larger than the limit of 32 MiB"),
        (endless("kind: ", "x"), "larger than the limit of 32 MiB"),
        (endless(r#"{"kind": "#, "["), "nest more than 100 deep"),
        (format!("kind: {}", "[".repeat(100_000)).into(), "nest more than 100 deep"),
        (format!("{}x", "- ".repeat(100_000)).into(), "nest more than 100 deep"),
        (laughs.into(), "aliases expand"),
        (long.into(), "aliases expand"),
        (held("PK\x03\x04"), "zip archive of over 256 MiB"),
        (held(r#"{"items": ["#), "over 256 MiB of items have no `kind`"),
        ((0..7).fold(b"kind: Pod".to_vec(), |inner, _| gzip(inner)), "more than 6 layers"),
    ];
    // The reader is the same in every plugin, so they take turns.
    let samples = samples::all();
    for ((bytes, problem), sample) in cases.into_iter().zip(samples.iter().cycle()) {
        sample.write("hostile", bytes);
        capped(sample, "hostile").fails_with(problem);
    }
    for sample in samples {
        let (code, _) = sample.reference("");
        assert_eq!(capped(&sample, "reference.json").code, code);
    }
}
