//! The heavy shape: who runs where. Each node has 700m of CPU left, and 2230m without its batch
//! pods, which is too little for any Pending pod.

mod objects;

use std::ops::Range;

use anyhow::Result;
use serde_json::{Value, json};

use self::objects::{App, anti_affinity, spread};
use super::model::{Model, Numbers};
use super::{LargeCluster, PODS_PER_NODE, Store};
use crate::ControlPlane;
use crate::objects::Edit;

const REPLICAS: usize = 25;
const NODES_PER_NAMESPACE: usize = 20;

/// The places on a node, by what runs there.
const DAEMONS: Range<usize> = 0..3;
const DATABASES: Range<usize> = 3..5;
const SOLITARY: Range<usize> = 5..10;
const SPREAD: Range<usize> = 10..14;
const ORDINARY: Range<usize> = 14..27;
const BATCH: Range<usize> = 27..PODS_PER_NODE;

/// The objects that each app has one of, and those that each of its pods has.
struct Models {
    shared: Vec<Model>,
    each: Vec<Model>,
}

fn admit(plane: &ControlPlane, objects: &[Value]) -> Result<Vec<Model>> {
    objects.iter().map(|object| Model::new(plane, object)).collect()
}

impl Models {
    fn new(plane: &ControlPlane, app: &App) -> Result<Self> {
        Ok(Self { shared: admit(plane, &app.shared())?, each: admit(plane, &app.each())? })
    }
}

fn copy(models: &[Model], numbers: Numbers, store: &mut Store) -> Result<()> {
    models.iter().try_for_each(|model| model.copy(numbers, store))
}

pub(super) fn load(crowd: &LargeCluster, plane: &ControlPlane, store: &mut Store) -> Result<()> {
    objects::fixtures().iter().try_for_each(|fixture| plane.create(fixture).map(drop))?;
    let (apps, spaces) =
        (crowd.nodes.div_ceil(REPLICAS), crowd.nodes.div_ceil(NODES_PER_NAMESPACE));
    let running = |kind, spec| App { kind, name: "app", replicas: REPLICAS, spec, running: true };
    let sorts = [
        (DAEMONS, App { replicas: crowd.nodes, ..running("DaemonSet", objects::daemon()) }),
        (DATABASES, running("StatefulSet", anti_affinity("qqapp").with(objects::high()))),
        (SOLITARY, running("Deployment", anti_affinity("qqapp"))),
        (SPREAD, running("Deployment", spread("app-qqapp"))),
        (ORDINARY, running("Deployment", json!({}))),
        (BATCH, running("Job", json!({"priorityClassName": "batch", "restartPolicy": "Never"}))),
    ];
    let waiting = |kind, spec| App { kind, name: "new", replicas: 1, spec, running: false };
    let pool = |name| json!({"nodeSelector": {"pool": name}});
    let waiting = [
        waiting("Deployment", pool("pool-qqpol")),
        waiting("Deployment", spread("app-qqpal")),
        waiting("Deployment", anti_affinity("qqpal")),
        waiting("Deployment", anti_affinity("qqpal").with(objects::high())),
        waiting("StatefulSet", json!({})),
        waiting("Deployment", pool("pol-qqpol")),
        waiting("Job", json!({"restartPolicy": "Never"})),
    ];

    // A model is deleted through the API, so all are made before the server is busy with copies.
    let namespace = admit(plane, &[objects::namespace()])?;
    let [open, reserved] = [false, true].map(|reserved| admit(plane, &objects::node(reserved)));
    let (open, reserved) = (open?, reserved?);
    let sorts = sorts.iter().map(|(places, app)| Ok((places.clone(), Models::new(plane, app)?)));
    let sorts = sorts.collect::<Result<Vec<_>>>()?;
    let waiting = waiting.iter().map(|app| Models::new(plane, app)).collect::<Result<Vec<_>>>()?;

    for space in 0..spaces {
        copy(&namespace, Numbers { app: space, ..Numbers::default() }, store)?;
    }
    for node in 0..crowd.nodes {
        let models = if node % 20 == 19 { &reserved } else { &open };
        copy(models, Numbers { node, ..Numbers::default() }, store)?;
        for (places, models) in &sorts {
            for place in places.clone() {
                let (app, pod) = match DAEMONS.contains(&place) {
                    true => (place, node),
                    false => (place * apps + node / REPLICAS, node % REPLICAS),
                };
                let numbers =
                    Numbers { space: app % spaces, app, pod, node, pal: 0, millicores: 490 };
                if pod == 0 {
                    copy(&models.shared, numbers, store)?;
                }
                copy(&models.each, numbers, store)?;
            }
        }
    }
    for app in 0..crowd.pending {
        let pal = SOLITARY.start * apps + app % (SOLITARY.len() * apps);
        let space = if app == 0 { 0 } else { pal % spaces };
        let numbers = Numbers { space, app, pod: 0, node: app, pal, millicores: 2301 + app };
        let models = &waiting[app % waiting.len()];
        copy(&models.shared, numbers, store)?;
        copy(&models.each, numbers, store)?;
    }
    Ok(())
}
