//! The operator's readiness check, step by step, and then the nodes.

use std::collections::HashSet;
use std::time::Duration;

use http::{HeaderValue, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use unstuck_client::Connection;
use unstuck_core::objects::{Handle, Object};

use super::client::{self, Answer, Client};
use super::{Node, Probe, Readiness, Route, tls};
use crate::credentials::SecretStore;
use crate::discovery::{Endpoint, Target};
use crate::kinds::pod::Pod;
use crate::sanitize;

/// The version that every supported operator can use, and that has all the fields we read.
const VERSION: u32 = 89;
const HISTORY_SINCE: u32 = 78;
/// Each costs a request, and requests must not grow with the fleet.
const MAX_HISTORIES: usize = 8;
const MAX_LOCKS: usize = 32;
const LONGEST_HISTORY: usize = 20;
const MAX_PAGES: usize = 1000;

/// What is worth asking beyond the list of nodes.
#[derive(Default)]
pub struct ProbeOptions {
    /// The UUIDs and names of the nodes whose hosts the user named.
    pub named: HashSet<String>,
    /// Whether a host is yet to be registered, and could find its MAC address taken.
    pub ports: bool,
    /// The lowest version that the operator accepts.
    pub baseline: u32,
}

pub async fn probe(
    connection: &Connection,
    url: Option<&Endpoint>,
    (target, store): (&Target, &SecretStore),
    options: &ProbeOptions,
    limit: Duration,
) -> Probe {
    let (route, endpoint, tunnel) = match choose_route(connection, url, target) {
        Ok(route) => route,
        Err(why) => return Probe::not_tried(why),
    };
    let mut probe = Probe { route: Some(route), ..Probe::default() };
    // A user's own tunnel has another name than the certificate, which is for the operator's.
    let names = Vec::from_iter(target.endpoint.iter().chain([endpoint]).map(|it| it.host.as_str()));
    let tls = match endpoint.is_secure.then(|| tls::connector(target, store, &names)).transpose() {
        Ok(tls) => tls,
        Err(readiness) => return Probe { readiness, ..probe },
    };
    let is_downgrade = target.endpoint.as_ref().is_some_and(|own| own.is_secure)
        && !endpoint.is_secure
        && !endpoint.is_loopback();
    let login = match is_downgrade {
        true => Err("the operator uses HTTPS, so its login is not sent over plain HTTP".into()),
        false => store.login(&target.login).map(|login| login.and_then(client::basic)),
    };
    let client = Client { endpoint, tunnel, tls, limit, open: None };
    let mut session = Session { client, login, version: VERSION };
    probe.readiness =
        session.check(&mut probe, options.baseline).await.err().unwrap_or(Readiness::Ready);
    if let (Readiness::Tls(why), Some(false)) =
        (&probe.readiness, target.endpoint.as_ref().map(|own| own.is_secure))
    {
        probe.readiness = Readiness::Unknown(format!("{why}; the operator itself uses plain HTTP"));
    }
    if let (Readiness::Tls(why), None) = (&probe.readiness, target.skips_verification) {
        probe.readiness = Readiness::Unknown(format!("{why}; the operator may not verify it"));
    }
    if matches!(probe.readiness, Readiness::Ready | Readiness::NoDrivers)
        && let Err(why) = session.read_nodes(&mut probe, options).await
    {
        probe.nodes_gap = why;
    }
    probe
}

type ChosenRoute<'a> = (Route, &'a Endpoint, Option<(&'a Connection, Handle, u16)>);

fn choose_route<'a>(
    connection: &'a Connection,
    url: Option<&'a Endpoint>,
    target: &'a Target,
) -> Result<ChosenRoute<'a>, String> {
    if let Some(url) = url {
        return Ok((Route::Direct { url: url.to_string() }, url, None));
    }
    let endpoint = target.endpoint.as_ref().ok_or("its address is unknown; give --ironic-url")?;
    let app = target.app.as_ref().ok_or_else(|| {
        format!("the workload that serves {endpoint} could not be identified; give --ironic-url")
    })?;
    let pod = app.pods.iter().find(|pod| pod.is_running());
    let pod =
        pod.ok_or_else(|| format!("{} has no running pod that could be read", app.reference))?;
    let handle = Handle::new(Pod::KIND, &pod.metadata);
    let route = Route::PortForward { pod: handle.reference().path(), port: target.port };
    Ok((route, endpoint, Some((connection, handle, target.port))))
}

struct Session<'a> {
    client: Client<'a>,
    /// `Err` says why the operator's own cannot be used.
    login: Result<Option<HeaderValue>, String>,
    version: u32,
}

impl Session<'_> {
    async fn check(&mut self, probe: &mut Probe, baseline: u32) -> Result<(), Readiness> {
        // Ironic serves this to anyone, but a proxy in front of it may want the login for everything.
        let mut root = self.client.get("", None, None).await?;
        if let (StatusCode::UNAUTHORIZED, Ok(Some(login))) = (root.status, &self.login) {
            root = self.client.get("", None, Some(login)).await?;
        }
        if !matches!(root.status.as_u16(), 200 | 300) {
            return Err(self.refusal("", &root));
        }
        self.note_version(&root, probe, baseline)?;
        self.check_drivers(probe).await
    }

    fn note_version(
        &mut self,
        root: &Answer,
        probe: &mut Probe,
        baseline: u32,
    ) -> Result<(), Readiness> {
        let said: Value = serde_json::from_slice(&root.body).unwrap_or_default();
        let highest =
            said["version"]["version"].as_str().or(said["versions"][0]["version"].as_str());
        probe.version = highest.and_then(|version| version.strip_prefix("1.")?.parse().ok());
        match probe.version {
            Some(version) if version >= baseline => self.version = version.min(VERSION),
            // Ironic named no version here before 1.67.
            None if said["id"] != "v1" => {
                return Err(Readiness::NotIronic("what answers there gives no API version".into()));
            }
            _ => return Err(Readiness::TooOld),
        }
        Ok(())
    }

    async fn check_drivers(&mut self, probe: &mut Probe) -> Result<(), Readiness> {
        let said: Value = self.get("drivers").await?;
        let drivers = said["drivers"].as_array();
        let drivers = drivers.ok_or(Readiness::NotIronic("its drivers are not a list".into()))?;
        let name = |driver: &Value| sanitize::sanitize(driver["name"].as_str().unwrap_or_default());
        probe.drivers = drivers.iter().map(name).collect();
        if drivers.is_empty() { Err(Readiness::NoDrivers) } else { Ok(()) }
    }

    async fn read_nodes(
        &mut self,
        probe: &mut Probe,
        options: &ProbeOptions,
    ) -> Result<(), String> {
        #[derive(Deserialize)]
        struct Port {
            address: String,
            node_uuid: String,
        }
        let mut nodes: Vec<Node> = self.list("nodes", Node::FIELDS).await?;
        if options.ports {
            let ports: Vec<Port> = self.list("ports", "uuid,address,node_uuid").await?;
            probe.ports = ports
                .into_iter()
                .map(|port| (port.address.to_lowercase(), port.node_uuid))
                .collect();
        }
        let is_wanted = |node: &&mut Node| match options.named.is_empty() {
            true => !node.last_error.is_empty() || !node.fault.is_empty(),
            false => options.named.contains(&node.uuid) || options.named.contains(&node.name),
        };
        let most = if self.version >= HISTORY_SINCE { MAX_HISTORIES } else { 0 };
        for node in nodes.iter_mut().filter(is_wanted).take(most) {
            if is_uuid(&node.uuid)
                && let Ok(said) = self.get::<Node>(&format!("nodes/{}/history", node.uuid)).await
            {
                node.history = said.history;
                node.history.sort_by_key(|event| event.created_at);
                node.history.drain(..node.history.len().saturating_sub(LONGEST_HISTORY));
            }
        }
        let locked =
            nodes.iter_mut().filter(|node| node.is_locked_at_rest() && is_uuid(&node.uuid));
        for node in locked.take(MAX_LOCKS) {
            let whole = self.get::<Node>(&format!("nodes/{}", node.uuid)).await;
            node.updated_at = whole.ok().and_then(|it| it.updated_at);
        }
        probe.nodes = Some(nodes);
        Ok(())
    }

    /// A `next` link only shows that there is more. Its address is never used.
    async fn list<T: DeserializeOwned>(
        &mut self,
        kind: &str,
        fields: &str,
    ) -> Result<Vec<T>, String> {
        let mut all = Vec::new();
        let mut marker = String::new();
        for _ in 0..MAX_PAGES {
            let page =
                self.get::<Value>(&format!("{kind}?fields={fields}&limit=1000{marker}")).await;
            let mut page = page.map_err(|failure| failure.to_string())?;
            let unreadable = || format!("its list of {kind} cannot be read");
            let items = page.get_mut(kind).map(Value::take).ok_or_else(unreadable)?;
            let last = items.as_array().and_then(|items| items.last()?["uuid"].as_str());
            let next = last.filter(|uuid| is_uuid(uuid)).map(|uuid| format!("&marker={uuid}"));
            all.extend(Vec::<T>::deserialize(items).map_err(|_| unreadable())?);
            match next {
                _ if page["next"].is_null() => return Ok(all),
                Some(next) if next != marker => marker = next,
                _ => break,
            }
        }
        Err(format!("its list of {kind} does not come to an end"))
    }

    async fn get<T: DeserializeOwned>(&mut self, path: &str) -> Result<T, Readiness> {
        let login = self.login.clone().unwrap_or_default();
        let answer = self.client.get(path, Some(self.version), login.as_ref()).await?;
        let path = path.split('?').next().unwrap_or(path);
        if answer.status != StatusCode::OK {
            return Err(self.refusal(path, &answer));
        }
        serde_json::from_slice(&answer.body).map_err(|_| {
            Readiness::NotIronic(format!("GET /v1/{path} gave something other than JSON"))
        })
    }

    /// The body is left out: a server can echo the request in it, login and all.
    fn refusal(&self, path: &str, answer: &Answer) -> Readiness {
        let said = format!("GET /v1/{path} gave {}", answer.status);
        match (answer.status.as_u16(), &self.login) {
            (401 | 403, Err(why)) => {
                Readiness::Unknown(format!("it answers, but wants a login, and {why}"))
            }
            (401 | 403, Ok(_)) => Readiness::Unauthorized(said),
            (406, _) => Readiness::TooOld,
            (500.., _) => Readiness::ServerError(said),
            (301..=399, _) => Readiness::Unknown(format!("{said}, and no redirect is followed")),
            _ => Readiness::NotIronic(said),
        }
    }
}

fn is_uuid(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}
