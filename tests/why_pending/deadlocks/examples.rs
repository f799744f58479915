//! The three dumps of the Jenkins incident.

use serde_json::Value;

use crate::run::{Run, alone, column};

fn report(dump: &str, args: &str, exit: i32) -> Value {
    let from = format!("--from examples/why-pending/jenkins-{dump}.yaml");
    let ran = alone(&format!("{from} -o json {args}")).run().exits(exit);
    assert!(!ran.stdout.contains("made-up-agent-secret"));
    ran.json()
}

#[test]
fn before_the_restart_there_is_only_a_risk() {
    assert_eq!(column(&report("before", "-A", 3)["findings"], "code"), ["insufficient-resources"]);
    let findings = &report("before", "-A --audit", 0)["findings"];
    assert_eq!(column(findings, "code"), ["deadlock-risk"]);
    assert_eq!(findings[0]["object"]["name"], "jenkins");
}

#[test]
fn the_deadlock_blocks_three_kustomizations_and_no_other() {
    for args in ["-A", "kustomization/hermes-chat"] {
        let findings = &report("deadlock", args, 3)["findings"];
        assert_eq!(column(findings, "code"), ["priority-deadlock"]);
        assert_eq!(column(&findings[0]["affects"], "name"), ["jenkins", "hermes", "hermes-chat"]);
        assert!(column(&findings[0]["remedies"], "id").contains(&"evict:jenkins/typhon-133-1pmgb"));
    }
    let unaffected = report("deadlock", "kustomization/cassandra", 0);
    assert_eq!(column(&unaffected["findings"], "code"), ["not-pending"]);
}

#[test]
fn a_foreign_agent_makes_only_a_full_pool() {
    let findings = &report("foreign-agent", "-A", 3)["findings"];
    assert_eq!(column(findings, "code"), ["insufficient-resources"]);
}
