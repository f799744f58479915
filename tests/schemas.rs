//! The schemas in `schemas/` are generated. `UPDATE=1 cargo test schemas` rewrites them.
//!
//! Every report that any test reads is checked against its schema, by [`assert_valid`].

use std::sync::LazyLock;

use anyhow::Result;
use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::{Value, json};

use crate::run::{PLUGINS, Plugin, Run, assert_generated, direct};

static COMPILED: LazyLock<(Schemas, [SchemaIndex; 4])> = LazyLock::new(|| {
    let (mut all, mut compiler) = (Schemas::new(), Compiler::new());
    compiler.enable_format_assertions();
    let indexes = PLUGINS.map(|plugin| {
        let id = format!("urn:schema:{}", plugin.name);
        compiler.add_resource(&id, (plugin.schema)()).expect("the id is a URI");
        compiler.compile(&id, &mut all).expect("it is a valid JSON Schema")
    });
    (all, indexes)
});

fn validate(plugin: &Plugin, report: &Value) -> Result<(), String> {
    let (all, indexes) = &*COMPILED;
    let own = PLUGINS.iter().zip(indexes).find(|(other, _)| other.name == plugin.name);
    all.validate(report, *own.ok_or("no such plugin")?.1).map_err(|error| format!("{error:#}"))
}

#[track_caller]
pub fn assert_valid(plugin: &Plugin, report: &Value) {
    if let Err(problem) = validate(plugin, report) {
        panic!("a report of {} breaks its schema: {problem}", plugin.name);
    }
}

#[test]
fn schemas_match_the_types() -> Result<()> {
    for Plugin { name, schema, .. } in PLUGINS {
        let text = serde_json::to_string_pretty(&schema())? + "\n";
        assert_generated(&format!("schemas/{name}.schema.json"), &text, "schemas")?;
    }
    Ok(())
}

#[test]
fn real_reports_fit_and_may_gain_fields_but_not_lose_or_change_them() {
    for plugin in &PLUGINS {
        let report = direct(plugin.name).args(plugin.example()).arg("-ojson").run().json();
        let edited = |edit: &dyn Fn(&mut Value)| {
            let mut copy = report.clone();
            edit(&mut copy);
            validate(plugin, &copy)
        };
        assert_eq!(edited(&|_| {}), Ok(()));
        let grown = edited(&|report| {
            report["later"] = json!(1);
            report["findings"][0]["later"] = json!(1);
            report["findings"][0]["object"]["later"] = json!(1);
            report[plugin.list][0]["later"] = json!(1);
        });
        assert_eq!(grown, Ok(()));
        assert!(edited(&|report| report["findings"][0]["code"] = json!("no-such-code")).is_err());
        assert!(edited(&|report| report["schemaVersion"] = json!(2)).is_err());
        assert!(edited(&|report| report["findings"][0]["severity"] = json!("grave")).is_err());
        assert!(edited(&|report| report[plugin.list][0] = json!({})).is_err());
        assert!(edited(&|report| report["writes"] = Value::Null).is_err());
    }
}
