//! Chooses a server and credentials by kubectl's rules, which kube's own loader departs from.

use std::path::{Path, PathBuf};
use std::{env, fs};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Uri;
use kube::Config;
use kube::config::{AuthInfo, Cluster, Context, Kubeconfig};
use percent_encoding::percent_decode_str;
use unstuck_core::redact;

use super::{file, proxy};
use crate::{ConnectionFlags, Error, tls};

/// Everything needed to reach one cluster.
pub(crate) struct Target {
    pub config: Config,
    pub cluster: Cluster,
    pub context: Option<String>,
    /// The name of the kubeconfig's user.
    pub user: String,
}

pub(crate) fn resolve(flags: &ConnectionFlags) -> Result<Target, Error> {
    choose(&files(flags)?, flags)
}

/// Each context's name and server.
pub fn contexts(flags: &ConnectionFlags) -> Vec<(String, String)> {
    let files = files(flags).unwrap_or_default();
    let server = |name: &str| {
        files.clusters.iter().find(|entry| entry.name == name)?.cluster.as_ref()?.server.clone()
    };
    files
        .contexts
        .iter()
        .map(|entry| {
            (
                entry.name.clone(),
                entry
                    .context
                    .as_ref()
                    .and_then(|context| server(&context.cluster))
                    .unwrap_or_default(),
            )
        })
        .collect()
}

pub fn clusters(flags: &ConnectionFlags) -> Vec<String> {
    files(flags).unwrap_or_default().clusters.into_iter().map(|entry| entry.name).collect()
}

pub fn users(flags: &ConnectionFlags) -> Vec<String> {
    files(flags).unwrap_or_default().auth_infos.into_iter().map(|entry| entry.name).collect()
}

/// A user as the files have it now, and the file that defines it.
pub(crate) fn user_and_file(
    name: &str,
    flags: &ConnectionFlags,
) -> Result<(PathBuf, AuthInfo), Error> {
    for path in paths(flags) {
        if let Some(entry) = load(&path)?.auth_infos.into_iter().find(|entry| entry.name == name) {
            return Ok((path, entry.auth_info.unwrap_or_default()));
        }
    }
    Err(Error::Config(format!("the kubeconfig no longer has the user {name:?}")))
}

fn files(flags: &ConnectionFlags) -> Result<Kubeconfig, Error> {
    merge(paths(flags))
}

fn paths(flags: &ConnectionFlags) -> Vec<PathBuf> {
    let listed = env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    match (given(&flags.kubeconfig), listed) {
        (Some(file), _) => vec![file.into()],
        (None, Some(list)) => existing(env::split_paths(&list)),
        (None, None) => existing(env::home_dir().map(|home| home.join(".kube").join("config"))),
    }
}

fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().filter(|path| path.try_exists().unwrap_or(true)).collect()
}

/// kubectl treats an empty flag or field as one that is not set.
fn given(text: &Option<String>) -> Option<String> {
    text.clone().filter(|text| !text.is_empty())
}

fn load(path: &Path) -> Result<Kubeconfig, Error> {
    file::kubeconfig(path).map_err(|problem| {
        Error::Config(format!("cannot read kubeconfig {}: {problem}", path.display()))
    })
}

/// The first file to define a name wins.
fn merge(paths: Vec<PathBuf>) -> Result<Kubeconfig, Error> {
    paths.into_iter().try_fold(Kubeconfig::default(), |merged, path| {
        merged.merge(load(&path)?).map_err(|error| Error::Config(error.to_string()))
    })
}

fn choose(files: &Kubeconfig, flags: &ConnectionFlags) -> Result<Target, Error> {
    let missing = |what: &str, name: &str| {
        Error::Config(format!(
            "the kubeconfig has no {what} {name:?}; see `kubectl config get-{what}s`"
        ))
    };
    let mut name = given(&flags.context).or(files.current_context.clone());
    let context = match files.contexts.iter().find(|entry| Some(&entry.name) == name.as_ref()) {
        Some(entry) => entry.context.clone().unwrap_or_default(),
        None => match name.take() {
            Some(name)
                if given(&flags.context)
                    .or(given(&flags.server))
                    .is_none_or(|flag| flag == name) =>
            {
                return Err(Error::NoContext(name));
            }
            _ => Context::default(),
        },
    };

    let cluster_name = given(&flags.cluster).unwrap_or(context.cluster);
    let cluster = match files.clusters.iter().find(|entry| entry.name == cluster_name) {
        Some(entry) => entry.cluster.clone().unwrap_or_default(),
        None if given(&flags.cluster).is_none()
            && (cluster_name.is_empty() || flags.server.is_some()) =>
        {
            Cluster::default()
        }
        None => return Err(missing("cluster", &cluster_name)),
    };
    let user_name = given(&flags.user).or(context.user).unwrap_or_default();
    let user = match files.auth_infos.iter().find(|entry| entry.name == user_name) {
        Some(entry) => entry.auth_info.clone().unwrap_or_default(),
        None if given(&flags.user).is_none() => AuthInfo::default(),
        None => return Err(missing("user", &user_name)),
    };

    let cluster = override_cluster(cluster, flags);
    let mut user = override_user(user, flags)?;
    let mut config = match &cluster.server {
        Some(server) => for_server(server, &cluster, &user)?,
        None => in_cluster(&mut user)?,
    };
    if let Some((name, password)) = login(&config.cluster_url) {
        user.username = Some(name);
        user.password = Some(password.into());
        user.token = None;
        user.token_file = None;
    }
    if config.cluster_url.scheme_str() != Some("https") {
        // As in kubectl, credentials never travel in the clear.
        let AuthInfo {
            impersonate,
            impersonate_uid,
            impersonate_groups,
            impersonate_user_extra,
            ..
        } = user;
        user = AuthInfo {
            impersonate,
            impersonate_uid,
            impersonate_groups,
            impersonate_user_extra,
            ..AuthInfo::default()
        };
    }
    config.auth_info = user;
    config.default_namespace = given(&context.namespace).unwrap_or(config.default_namespace);
    config.proxy_url = proxy::for_server(&config.cluster_url, &cluster)?;
    config.disable_compression = cluster.disable_compression.unwrap_or(false);
    // A context's name would mislead once a flag points at another server.
    let context =
        if given(&flags.server).or(given(&flags.cluster)).is_none() { name } else { None };
    Ok(Target { config, cluster, context, user: user_name })
}

fn override_cluster(mut cluster: Cluster, flags: &ConnectionFlags) -> Cluster {
    let authority = given(&flags.certificate_authority);
    let insecure = flags.insecure_skip_tls_verify;
    if authority.is_some() || insecure == Some(true) {
        cluster.certificate_authority = authority;
        cluster.certificate_authority_data = None;
        cluster.insecure_skip_tls_verify = insecure;
    }
    if given(&flags.server).or(given(&flags.tls_server_name)).is_some() {
        cluster.tls_server_name = given(&flags.tls_server_name);
    }
    cluster.server = given(&flags.server).or(given(&cluster.server));
    cluster.proxy_url = given(&flags.proxy_url).or(cluster.proxy_url);
    cluster.disable_compression = flags.disable_compression.or(cluster.disable_compression);
    cluster
}

fn override_user(mut user: AuthInfo, flags: &ConnectionFlags) -> Result<AuthInfo, Error> {
    if let Some(token) = given(&flags.token) {
        user.token = Some(token.into());
        user.token_file = None;
    } else if user.token_file.as_ref().is_some_and(|file| Path::new(file).is_file()) {
        // The file is the fresher of the two.
        user.token = None;
    } else if user.token.is_some() {
        user.token_file = None;
    }
    if let Some(file) = given(&flags.client_certificate) {
        user.client_certificate = Some(file);
        user.client_certificate_data = None;
    }
    if let Some(file) = given(&flags.client_key) {
        user.client_key = Some(file);
        user.client_key_data = None;
    }
    user.username = given(&flags.username).or(given(&user.username));
    user.password = given(&flags.password).map(Into::into).or(user.password);
    if user.username.is_some() {
        user.password.get_or_insert_default();
    }
    user.impersonate = given(&flags.as_user).or(given(&user.impersonate));
    user.impersonate_uid = given(&flags.as_uid).or(given(&user.impersonate_uid));
    if !flags.as_group.is_empty() {
        user.impersonate_groups = Some(flags.as_group.clone());
    }
    if !flags.as_user_extra.is_empty() {
        user.impersonate_user_extra =
            Some(itertools::Itertools::into_group_map(flags.as_user_extra.iter().cloned()));
    }
    let has_groups = user.impersonate_groups.as_ref().is_some_and(|groups| !groups.is_empty());
    let has_extra = user.impersonate_user_extra.as_ref().is_some_and(|extra| !extra.is_empty());
    if user.impersonate.is_none() && (has_groups || has_extra || user.impersonate_uid.is_some()) {
        return Err(Error::Config(
            "acting with a group, uid or extra attribute needs a user too: add --as".into(),
        ));
    }
    // As in kubectl, a credential that is already at hand wins over the plugin.
    let has_token = user.token.is_some() || user.token_file.is_some();
    if has_token || user.username.is_some() {
        user.exec = None;
        user.auth_provider = None;
    } else if has_certificate(&user) {
        user.exec = None;
    }
    Ok(user)
}

/// The user and password in a URL.
pub(crate) fn login(url: &Uri) -> Option<(String, String)> {
    let (login, _) = url.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(user), decode(password)))
}

fn has_certificate(user: &AuthInfo) -> bool {
    user.client_certificate.is_some() || user.client_certificate_data.is_some()
}

fn for_server(server: &str, cluster: &Cluster, user: &AuthInfo) -> Result<Config, Error> {
    let insecure = cluster.insecure_skip_tls_verify == Some(true);
    let roots = authority(cluster)?.map(|pem| certificates(&pem)).transpose()?;
    if insecure && roots.is_some() {
        return Err(Error::Config(
            "a certificate authority and insecure-skip-tls-verify exclude each other".into(),
        ));
    }
    let scheme = match server.contains("://") {
        true => "",
        false if insecure || roots.is_some() || has_certificate(user) => "https://",
        false => "http://",
    };
    let url = format!("{scheme}{server}").parse::<Uri>().ok();
    let url =
        url.filter(|url| matches!(url.scheme_str(), Some("http" | "https"))).ok_or_else(|| {
            Error::Config(format!(
                "the server {:?} is not an http or https URL",
                redact::address(server)
            ))
        })?;
    let mut config = Config::new(url);
    config.root_cert = roots;
    config.accept_invalid_certs = insecure;
    config.tls_server_name = given(&cluster.tls_server_name);
    Ok(config)
}

/// The cluster's certificate authority, as PEM.
pub(crate) fn authority(cluster: &Cluster) -> Result<Option<Vec<u8>>, Error> {
    let data = cluster.certificate_authority_data.as_deref();
    data_or_file("certificate-authority", data, &cluster.certificate_authority)
}

/// The contents of a field that is given either as base64 in `<field>-data` or as a file.
pub(crate) fn data_or_file(
    field: &str,
    data: Option<&str>,
    file: &Option<String>,
) -> Result<Option<Vec<u8>>, Error> {
    let read = match (data, file) {
        (Some(data), _) => BASE64_STANDARD
            .decode(data.split_whitespace().collect::<String>())
            .map_err(|_| format!("{field}-data is not base64")),
        (None, Some(file)) => {
            fs::read(file).map_err(|error| format!("cannot read the {field} {file}: {error}"))
        }
        (None, None) => return Ok(None),
    };
    read.map(Some).map_err(Error::Config)
}

fn certificates(pem: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
    let found = Vec::from_iter(tls::certificates(pem).iter().map(|der| der.to_vec()));
    if found.is_empty() {
        return Err(Error::Config("the certificate authority holds no PEM certificate".into()));
    }
    Ok(found)
}

/// A pod's own service account, tried only when no server is configured at all.
fn in_cluster(user: &mut AuthInfo) -> Result<Config, Error> {
    let mut config = Config::incluster().map_err(|_| Error::NoCluster)?;
    if user.token.is_none() {
        user.token_file = config.auth_info.token_file.take();
    }
    config.default_namespace =
        given(&env::var("POD_NAMESPACE").ok()).unwrap_or(config.default_namespace);
    Ok(config)
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    const FIRST: &str = "
current-context: ''
contexts: [{name: prod, context: {cluster: prod, user: robot, namespace: shop}}]
users: [{name: robot, user: {exec: {command: login}}}]
";
    const SECOND: &str = "
current-context: prod
contexts: [{name: prod, context: {cluster: other}}]
clusters: [{name: prod, cluster: {server: 'https://127.0.0.1:1/prefix', tls-server-name: api}}]
";

    fn target(flags: ConnectionFlags) -> Result<Target, String> {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        fs::write(path("first"), FIRST).unwrap();
        fs::write(path("second"), SECOND).unwrap();
        let files =
            merge(existing([path("absent"), PathBuf::new(), path("first"), path("second")]))
                .unwrap();
        choose(&files, &flags).map_err(|error| error.to_string())
    }

    fn flag(value: &str) -> Option<String> {
        Some(value.to_owned())
    }

    #[test]
    fn the_first_file_wins_and_gaps_are_skipped() {
        let Target { config, context, .. } = target(ConnectionFlags::default()).unwrap();
        assert_eq!(context, flag("prod"));
        assert_eq!(config.cluster_url, "https://127.0.0.1:1/prefix");
        assert_eq!(
            (config.default_namespace.as_str(), config.tls_server_name),
            ("shop", flag("api"))
        );
        assert!(config.auth_info.exec.is_some());
    }

    #[test]
    fn a_server_and_a_token_replace_the_context_or_need_none() {
        let flags = ConnectionFlags {
            server: flag("https://127.0.0.1:2"),
            token: flag("t"),
            ..Default::default()
        };
        for Target { config, context, .. } in
            [target(flags.clone()).unwrap(), choose(&Kubeconfig::default(), &flags).unwrap()]
        {
            assert_eq!((context, config.tls_server_name), (None, None));
            assert_eq!(config.auth_info.token.unwrap().expose_secret(), "t");
            assert!(config.auth_info.exec.is_none());
        }
    }

    #[test]
    fn plain_http_gets_no_credentials() {
        let flags = ConnectionFlags {
            server: flag("127.0.0.1:8001"),
            token: flag("t"),
            as_user: flag("u"),
            ..Default::default()
        };
        let config = target(flags).unwrap().config;
        assert_eq!(config.cluster_url, "http://127.0.0.1:8001/");
        assert!(config.auth_info.token.is_none());
        assert_eq!(config.auth_info.impersonate, flag("u"));
    }

    #[test]
    fn a_name_that_is_not_there_is_an_error_and_never_a_fallback() {
        for (flags, expected) in [
            (ConnectionFlags { context: flag("x"), ..Default::default() }, "no context \"x\""),
            (ConnectionFlags { cluster: flag("x"), ..Default::default() }, "no cluster \"x\""),
            (ConnectionFlags { user: flag("x"), ..Default::default() }, "no user \"x\""),
            (ConnectionFlags { as_group: vec!["g".into()], ..Default::default() }, "add --as"),
        ] {
            let error = target(flags).err().unwrap();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn a_broken_file_is_located_but_not_quoted() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "users:\n- name: a\n  user: canary\n").unwrap();
        let error = load(file.path()).unwrap_err().to_string();
        assert!(error.contains("users[0].user") && !error.contains("canary"), "{error}");
        fs::write(&file, "users:\n- name: a\n  user: canary: x\n").unwrap();
        let error = load(file.path()).unwrap_err().to_string();
        assert!(error.contains("line 3") && !error.contains("canary"), "{error}");
    }
}
