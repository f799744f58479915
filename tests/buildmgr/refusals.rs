//! What is refused or flagged before anything is written.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::Edit;
use unstuck_harness::wait_until;

use super::lab::*;
use crate::run::Run;

#[test]
fn one_bad_step_keeps_every_cluster_untouched() -> Result<()> {
    let lab = Lab::open("refused")?;
    lab.arm.add(foreign_job("nav-taken"))?;
    lab.arm.add(plain(&[quick("c", ARM)]).with(named("nav-b")))?;
    let cases: [(Value, &str, &str); 7] = [
        (quick(&"x".repeat(60), ARM), "name-too-long", "has 64 characters"),
        (quick("Upper_case", ARM), "name-invalid", "lower-case"),
        (quick("fine", ARM), "step-duplicate", "more than one step"),
        (step("idle", ARM, ""), "step-empty", "neither a command nor a script"),
        (quick("taken", ARM), "name-collision", "is not this build's"),
        (quick("b-c", ARM), "name-collision", "step c of the build nav-b"),
        (quick("typo", ARM).with(json!({"instance": ARM})), "step-invalid", "mean instances?"),
    ];
    for (bad, code, phrase) in cases {
        lab.describe(&federated(&[quick("fine", CLOUD), bad]))?;
        let ran = lab.read_only(&format!("{APPLY} -o json")).exits(3).says(phrase);
        assert_eq!(codes(&ran.json()), [code]);
    }

    // The longest name that the plan allows is one that the server takes.
    lab.describe(&plain(&[quick(&"x".repeat(59), CLOUD)]))?;
    lab.run("apply -f build.json --dry-run=server").exits(0).says(&"x".repeat(59));
    Ok(())
}

#[test]
fn doubtful_targeting_is_flagged() -> Result<()> {
    let lab = Lab::open("flagged")?;
    let anywhere = json!({"name": "any", "workspace": "ws", "command": "true"});
    let build = federated(&[quick("lost", "arm-l"), anywhere]);
    lab.describe(&build)?;
    let plan = lab.read_only(PLAN).exits(0);
    plan.says("Step lost runs nowhere").says("Did you mean arm-1?").says("such a step nowhere");
    lab.read_only(&format!("{PLAN} --strict")).exits(3);
    lab.read_only(&format!("{PLAN} --instance arm-1")).exits(2);
    lab.read_only(&format!("{PLAN} --context cloud")).exits(2);
    lab.read_only(&format!("{APPLY} --member arm=cloud")).exits(3).says("the same server");
    lab.describe(&build.with(placed_on(&["cloud", "mars"])))?;
    lab.read_only(PLAN).exits(1).says("give --member mars=CONTEXT");
    Ok(())
}

#[test]
fn what_only_the_server_refuses_is_found_before_the_first_step() -> Result<()> {
    let lab = Lab::open("invalid")?;
    let both =
        json!({"name": "A", "value": SECRET, "valueFrom": {"fieldRef": {"fieldPath": "no"}}});
    let bad = quick("bad", CLOUD).with(json!({"env": [both]}));
    lab.describe(&plain(&[quick("fine", CLOUD), bad]))?;
    for args in ["apply -f build.json --dry-run=server", APPLY] {
        lab.run(args).exits(3).says("would refuse to create Job invalid/nav-bad");
        assert!(lab.cloud.attempts().iter().all(|write| !write.took_effect));
    }
    Ok(())
}

#[test]
fn rights_in_one_namespace_are_enough_and_too_few_are_named() -> Result<()> {
    let lab = Lab::open("limited")?;
    let grant = |name: &str, verbs: &str, resources: &str| {
        let role = format!("create role {name} --verb={verbs} --resource={resources}");
        lab.kubectl(&role).run().exits(0);
        lab.kubectl(&format!("create rolebinding {name} --role={name} --user=limited"))
            .run()
            .exits(0);
        let first = |list: &str| list.split(',').next().unwrap_or_default().to_owned();
        let ask = format!("auth can-i {} {} --as=limited", first(verbs), first(resources));
        wait_until("the role to hold", || Ok(lab.kubectl(&ask).output()?.status.success()))
    };
    lab.describe(&plain(&[quick("a", CLOUD)]))?;
    let apply = format!("{APPLY} --token {}", lab.cloud.limited_token());
    lab.read_only(&apply).exits(1).says("forbidden");
    grant("read", "list,get", "jobs,configmaps,pods,robots,buildmanagers,persistentvolumeclaims")?;
    assert!(lab.run(&apply).exits(1).stderr.contains("forbidden"));
    grant("write", "create,patch,delete", "jobs,configmaps")?;
    let ran = lab.run(&apply).exits(0).says("no operator was assumed");
    assert!(!(ran.stdout + &ran.stderr).contains(lab.cloud.limited_token()));
    lab.read_only(&format!("{APPLY} -n nowhere --image any --instance {CLOUD}"))
        .exits(3)
        .says("no namespace nowhere");
    Ok(())
}
