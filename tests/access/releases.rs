//! why-pending imitates the scheduler of the release that the server states.

use serde_json::json;
use unstuck_harness::objects;

use crate::fake_server::{FakeServer, response};
use crate::run::{Run, alone, each};

#[test]
fn the_servers_release_is_imitated_or_else_the_nearest_with_a_word() {
    for (stated, imitated, is_exact) in [
        ("v1.29.4", "v1.31.4", false),
        ("v1.31.4+k3s1", "v1.31.4", true),
        ("v1.32.3-eks-bc803b4", "v1.32.3", true),
        ("v1.33.4-gke.1036000", "v1.33.4", true),
        ("v1.36.0", "v1.36.0", true),
        ("v1.39.0", "v1.37", false),
    ] {
        let server = FakeServer::http(move |target, _| {
            let items = match target.split('?').next().and_then(|path| path.rsplit('/').next()) {
                Some("version") => return response(200, "", &json!({"gitVersion": stated})),
                Some("pods") => vec![objects::pod("default", "big", &[("cpu", "3")])],
                Some("nodes") => vec![objects::node("small", "2", "4Gi")],
                _ => Vec::new(),
            };
            response(200, "", &json!({"kind": "List", "metadata": {}, "items": items}))
        });
        let report = alone(&format!("--server {} -o json", server.url)).run().exits(3).json();
        assert_eq!(report["schedulerVersion"], imitated);
        let said = format!("{stated:.7} is not modelled, so {imitated} was imitated");
        let words: Vec<_> = each(&report["unchecked"]).map(|gap| gap["reason"].clone()).collect();
        assert_eq!(words, if is_exact { vec![] } else { vec![json!(said)] });
    }
}
