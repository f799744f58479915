//! The Ironic that an operator is set up to use, and how it logs in there.

use std::sync::Arc;

use itertools::Itertools;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use unstuck_core::inputs::{Inputs, Lookup};
use unstuck_core::objects::{Kind, Object, ObjectRef, Service};
use unstuck_core::selector::Selector;
use unstuck_core::snapshot::Request;
use unstuck_core::{Name, name};

use super::environment::{Environment, File, Setting, Stored};
use super::{App, Endpoint};
use crate::kinds::ironic::Ironic;
use crate::kinds::secret::Secret;
use crate::kinds::workload::{Container, DaemonSet, Deployment, Workload};

const API_PORT: u16 = 6385;
const API_CONTAINERS: [&str; 4] = ["ironic", "metal3-ironic", "ironic-api", "metal3-ironic-api"];

#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "there is one for each operator")]
pub enum Login {
    /// From an Ironic resource, the values are used as they are. From files they are trimmed.
    Basic {
        username: Stored,
        password: Stored,
        is_trimmed: bool,
    },
    Anonymous,
    Unknown,
}

pub struct Target {
    pub endpoint: Option<Endpoint>,
    pub resource: Option<Arc<Ironic>>,
    pub app: Option<App>,
    /// The port in the pod that the endpoint leads to.
    pub port: u16,
    /// Whether the way leads through a Service, which sends nothing to a pod that is not Ready.
    pub is_behind_service: bool,
    /// Whether it listens on one address only, and so not where a port-forward connects.
    pub binds_one_address: bool,
    /// The addresses that its workload is known to have.
    pub addresses: Vec<String>,
    /// Why the operator's settings lead nowhere, and the object at fault if it is not the operator.
    pub fault: Option<(Option<ObjectRef>, String)>,
    pub login: Login,
    pub authority: File,
    pub client_certificate: [File; 2],
    /// `None` if the setting could not be read. The certificate is then verified.
    pub skips_verification: Option<bool>,
    /// The users that Ironic accepts.
    pub htpasswd: Option<Stored>,
}

impl Default for Target {
    fn default() -> Self {
        Self {
            endpoint: None,
            resource: None,
            app: None,
            port: API_PORT,
            is_behind_service: false,
            binds_one_address: false,
            addresses: Vec::new(),
            fault: None,
            login: Login::Unknown,
            authority: File::Unknown,
            client_certificate: [File::Absent, File::Absent],
            skips_verification: Some(false),
            htpasswd: None,
        }
    }
}

struct Candidate<'s> {
    kind: Kind,
    workload: &'s Workload,
    container: &'s Container,
}

impl Target {
    pub(super) fn find(inputs: &Inputs, operator: &Environment) -> Self {
        let mut target = match operator.get("IRONIC_NAME") {
            Setting::Is(name) => Self::from_resource(inputs, operator, &name.into()),
            _ => Self::from_variables(operator),
        };
        target.locate(inputs, operator.namespace());
        // A watch then sees them change.
        for stored in target.sources().filter(|stored| stored.kind == Secret::KIND) {
            inputs.request(&Request::named::<Secret>(Some(&stored.namespace), &stored.name));
        }
        target
    }

    /// Everything that a check of the login and the connection has to read.
    pub fn sources(&self) -> impl Iterator<Item = &Stored> {
        let login = match &self.login {
            Login::Basic { username, password, .. } => vec![username, password],
            _ => Vec::new(),
        };
        let files =
            self.client_certificate.iter().chain([&self.authority]).filter_map(File::stored);
        login
            .into_iter()
            .chain(&self.htpasswd)
            .chain(files)
            .filter(|stored| name::is_valid(&stored.name))
    }

    fn from_variables(operator: &Environment) -> Self {
        let auth = |file| operator.file_named_by("METAL3_AUTH_ROOT_DIR", "/opt/metal3/auth", file);
        let login = match (auth("/ironic/username"), auth("/ironic/password")) {
            (File::Stored(username), File::Stored(password)) => {
                Login::Basic { username, password, is_trimmed: true }
            }
            (File::Absent, File::Absent) => Login::Anonymous,
            _ => Login::Unknown,
        };
        let (endpoint, fault) = match operator.get("IRONIC_ENDPOINT") {
            Setting::Is(url) => match url.parse() {
                Ok(endpoint) => (Some(endpoint), None),
                Err(why) => (None, Some(format!("its IRONIC_ENDPOINT is unusable, as {why}"))),
            },
            Setting::Unset if operator.get("IRONIC_NAME") == Setting::Unset => {
                (None, Some("it has neither IRONIC_ENDPOINT nor IRONIC_NAME".into()))
            }
            _ => (None, None),
        };
        let certs = |variable, default| operator.file_named_by(variable, default, "");
        let insecure = match operator.get("IRONIC_INSECURE") {
            Setting::Is(value) => Some(value.eq_ignore_ascii_case("true")),
            Setting::Unset => Some(false),
            Setting::Unknown => None,
        };
        Self {
            endpoint,
            fault: fault.map(|why| (None, why)),
            login,
            authority: certs("IRONIC_CACERT_FILE", "/opt/metal3/certs/ca/tls.crt"),
            client_certificate: [
                certs("IRONIC_CLIENT_CERT_FILE", "/opt/metal3/certs/client/tls.crt"),
                certs("IRONIC_CLIENT_PRIVATE_KEY_FILE", "/opt/metal3/certs/client/tls.key"),
            ],
            skips_verification: insecure,
            ..Self::default()
        }
    }

    fn from_resource(inputs: &Inputs, operator: &Environment, name: &Name) -> Self {
        let namespace = match (operator.get("IRONIC_NAMESPACE"), operator.get("POD_NAMESPACE")) {
            (Setting::Is(namespace), _) | (Setting::Unset, Setting::Is(namespace)) => {
                namespace.into()
            }
            (Setting::Unknown, _) => return Self::default(),
            _ => operator.namespace().clone(),
        };
        let found = match name::is_valid(name) && name::is_valid(&namespace) {
            true => {
                inputs.get::<Ironic>(&namespace, name, "Ironic's address and login are unknown")
            }
            false => Lookup::Missing,
        };
        let Some(resource) = found.found() else {
            let object = ObjectRef { kind: "Ironic".into(), namespace, name: name.clone() };
            let why = format!("its IRONIC_NAME names {object}, which does not exist");
            return Self {
                fault: found.is_missing().then_some((Some(object), why)),
                ..Self::default()
            };
        };
        let credentials = &resource.spec.api_credentials_name;
        let certificate = &resource.spec.tls.certificate_name;
        let stored = |name, key| Stored::in_secret(&namespace, name, key);
        let scheme = if certificate.is_empty() { "http" } else { "https" };
        Self {
            endpoint: format!("{scheme}://{name}.{namespace}.svc").parse().ok(),
            resource: Some(resource.clone()),
            port: resource.spec.networking.api_port.unwrap_or(API_PORT),
            binds_one_address: resource.spec.networking.bind_interface,
            login: match credentials.is_empty() {
                true => Login::Unknown,
                false => Login::Basic {
                    username: stored(credentials, "username"),
                    password: stored(credentials, "password"),
                    is_trimmed: false,
                },
            },
            htpasswd: (!credentials.is_empty()).then(|| stored(credentials, "htpasswd")),
            authority: match certificate.is_empty() {
                true => File::Absent,
                false => File::Stored(stored(certificate, "tls.crt")),
            },
            ..Self::default()
        }
    }

    /// Finds the workload that the endpoint leads to. Credentials may go there, so one in another
    /// namespace is taken only if the endpoint is seen to be its own.
    fn locate(&mut self, inputs: &Inputs, own_namespace: &Name) {
        let service = self.endpoint.as_ref().and_then(Endpoint::service);
        let service =
            service.filter(|(namespace, name)| name::is_valid(namespace) && name::is_valid(name));
        let namespace = service.as_ref().map_or(own_namespace, |(namespace, _)| namespace);
        inputs.is_available(&Request::list::<DaemonSet>(Some(namespace)));
        if inputs.snapshot.refused(&Request::list::<Deployment>(None)) {
            inputs.is_available(&Request::list::<Deployment>(Some(namespace)));
        }
        let candidates = candidates(inputs);
        let is_near = |candidate: &&Candidate| candidate.workload.metadata.namespace == *namespace;
        let near = candidates.iter().filter(is_near).collect_vec();
        let chosen = match (&service, self.endpoint.clone()) {
            (Some((_, name)), Some(endpoint)) => {
                self.is_behind_service = true;
                self.behind_service(inputs, namespace, name, &endpoint, &near)
            }
            (_, endpoint) => {
                let host = endpoint.as_ref().map(|endpoint| &endpoint.host);
                self.port = endpoint.as_ref().map_or(API_PORT, |endpoint| endpoint.port);
                let has_address = |candidate: &&Candidate| {
                    host.is_some_and(|host| {
                        addresses(inputs, &candidate.app(inputs)).contains(host)
                    })
                };
                let near_owner = near.iter().copied().find(has_address);
                let owner =
                    near_owner.or_else(|| candidates.iter().filter(has_address).exactly_one().ok());
                // A short Service name or an ingress has a port of its own.
                if owner.is_none() && [80, 443].contains(&self.port) {
                    self.port = API_PORT;
                }
                owner.or(near.iter().copied().exactly_one().ok())
            }
        };
        let Some(chosen) = chosen else { return };
        let app = chosen.app(inputs);
        let containers = &app.workload.spec.template.spec.containers;
        let environments =
            || containers.iter().map(|it| Environment::new(inputs, &app.workload, it));
        self.htpasswd = self.htpasswd.take().or_else(|| {
            environments().find_map(|environment| {
                let file = environment.file("/auth/ironic/htpasswd").stored().cloned();
                let variables = ["IRONIC_HTPASSWD", "HTTP_BASIC_HTPASSWD"];
                file.or_else(|| variables.iter().find_map(|name| environment.secret_behind(name)))
            })
        });
        self.binds_one_address |= environments().any(|environment| {
            environment.get("LISTEN_ALL_INTERFACES") == Setting::Is("false".into())
        });
        self.addresses = addresses(inputs, &app);
        self.app = Some(app);
    }

    fn behind_service<'c>(
        &mut self,
        inputs: &Inputs,
        namespace: &Name,
        name: &Name,
        endpoint: &Endpoint,
        near: &[&'c Candidate<'c>],
    ) -> Option<&'c Candidate<'c>> {
        let object =
            ObjectRef { kind: "Service".into(), namespace: namespace.clone(), name: name.clone() };
        let mut set_fault = |why: String| self.fault = Some((Some(object.clone()), why));
        let own = format!("{name}-service");
        let by_name =
            near.iter().copied().find(|candidate| candidate.workload.metadata.name == own);
        let likeliest = by_name.or(near.iter().copied().exactly_one().ok());
        let found = inputs.get::<Service>(namespace, name, "the way to Ironic was not checked");
        let Some(service) = found.found() else {
            if found.is_missing() {
                set_fault(format!("its endpoint names {object}, which does not exist"));
            }
            return likeliest;
        };
        if service.spec.selector.is_empty() {
            return likeliest;
        }
        let selector = Selector::from(&service.spec.selector);
        let labels = |candidate: &'c Candidate| &candidate.workload.spec.template.metadata.labels;
        let selected = near.iter().copied().find(|candidate| selector.matches(labels(candidate)));
        let port = service.spec.ports.iter().find(|port| port.port == endpoint.port);
        match (port, selected, likeliest) {
            (None, ..) => set_fault(format!("{object} has no port {}", endpoint.port)),
            (_, None, Some(other)) => set_fault(format!(
                "{object} selects {selector}, which the pods of {} lack",
                other.workload.metadata.name
            )),
            _ => {}
        }
        let number = match port.map(|port| (port.port, &port.target_port)) {
            Some((_, Some(IntOrString::Int(number)))) => u16::try_from(*number).ok(),
            Some((_, Some(IntOrString::String(name)))) => selected.and_then(|candidate| {
                let containers = &candidate.workload.spec.template.spec.containers;
                let mut ports = containers.iter().flat_map(|container| &container.ports);
                ports.find(|port| port.name == name).map(|port| port.container_port)
            }),
            Some((number, None)) => Some(number),
            None => None,
        };
        self.port = number.unwrap_or(self.port);
        selected.or(likeliest)
    }
}

impl Candidate<'_> {
    fn app(&self, inputs: &Inputs) -> App {
        App::new(inputs, self.kind, self.workload, self.container)
    }
}

fn candidates<'s>(inputs: &Inputs<'s>) -> Vec<Candidate<'s>> {
    let deployments = inputs.snapshot.all::<Deployment>().map(|it| (Deployment::KIND, &***it));
    let daemons = inputs.snapshot.all::<DaemonSet>().map(|it| (DaemonSet::KIND, &***it));
    let found = deployments.chain(daemons).filter_map(|(kind, workload): (_, &Workload)| {
        let mut containers = workload.spec.template.spec.containers.iter();
        let container = containers.find(|it| API_CONTAINERS.contains(&it.name.as_str()))?;
        Some(Candidate { kind, workload, container })
    });
    found.collect()
}

fn addresses(inputs: &Inputs, app: &App) -> Vec<String> {
    let environment = Environment::new(inputs, &app.workload, &app.container);
    let set = ["PROVISIONING_IP", "IRONIC_IP"]
        .into_iter()
        .filter_map(|name| environment.get(name).known());
    let of_pods = app.pods.iter().flat_map(|pod| [&pod.status.pod_ip, &pod.status.host_ip]);
    set.map(|address| address.split('/').next().unwrap_or_default().to_owned())
        .chain(of_pods.map(Name::to_string))
        .filter(|address| !address.is_empty())
        .unique()
        .collect()
}
