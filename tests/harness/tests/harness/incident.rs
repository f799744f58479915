//! The staged incident ends as the real one did.

use anyhow::{Context, Result};
use unstuck_harness::incident;
use unstuck_harness::objects::{condition, item};

#[test]
fn the_agent_takes_the_controllers_place() -> Result<()> {
    let plane = incident::plane()?;
    let agent = item("v1", "Pod", incident::NAMESPACE, incident::AGENT);
    incident::healthy(&plane)?;
    assert!(plane.refresh(&agent)?["spec"]["nodeName"].is_null());

    let controller = incident::deadlock(&plane)?;
    assert_eq!(plane.refresh(&agent)?["spec"]["nodeName"], "titan-11");
    let scheduled = condition(&controller, "PodScheduled").context("no condition")?;
    let message = scheduled["message"].as_str().context("no message")?;
    assert!(
        message.starts_with("0/9 nodes") && message.contains("3 Insufficient cpu"),
        "{message}"
    );
    assert!(incident::dump(&plane)?.contains("reason: DependencyNotReady"));
    Ok(())
}
