//! Requests grow with pages and namespaces, and not with hosts. `benches/hosts.rs` has the times.

use anyhow::Result;
use unstuck_harness::metal3::objects::{bmc_secret, failure, host};
use unstuck_harness::objects::Edit;

use super::scenes::REFUSED_LOGIN;
use super::stage::{Cluster, ready_stub, upstream};

#[test]
fn forty_hosts_take_no_more_requests_than_two() -> Result<()> {
    let requests = |hosts: usize| -> Result<_> {
        let site = Cluster::shared().stage(|namespace| {
            let one = |index| {
                let name = format!("h{index}");
                [
                    bmc_secret(namespace, &name),
                    host(namespace, &name, "registering").with(failure(
                        "registration error",
                        3,
                        REFUSED_LOGIN,
                    )),
                ]
            };
            upstream(namespace, (0..hosts).flat_map(one))
        })?;
        let ironic = ready_stub()?;
        site.serve("ironic", ironic.port);
        let ran = site.run("-v 6").exits(3);
        // Other tests' operators come and go on this server.
        let own = ran
            .stderr
            .lines()
            .filter(|line| line.contains(&format!("/namespaces/{}/", site.namespace)));
        Ok((own.count(), ironic.requests().len()))
    };
    let few = requests(2)?;
    assert!(few.0 > 0 && few.1 > 0);
    assert_eq!(requests(40)?, few);
    Ok(())
}
