//! Keeps one client whose credentials are current.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;

use http::Uri;
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use kube::config::AuthInfo;
use tokio::sync::Mutex;
use unstuck_core::progress::Progress;

use super::{exec, oidc};
use crate::config::kubeconfig::Target;
use crate::config::kuberc::PluginPolicy;
use crate::config::proxy;
use crate::{ConnectionFlags, Error, transport};

/// The kubelet replaces a service account's token while the pod runs.
const TOKEN_FILE_RELOAD: SignedDuration = SignedDuration::from_secs(60);

pub(crate) struct Sessions {
    target: Target,
    policy: PluginPolicy,
    flags: ConnectionFlags,
    /// Locked while credentials are fetched, so that concurrent requests share them.
    current: Mutex<Option<Session>>,
    /// Clients without credentials, for each other host that a redirect has led to.
    anonymous: RefCell<HashMap<String, Client>>,
}

#[derive(Clone)]
pub(crate) struct Session {
    pub client: Client,
    expires: Option<Timestamp>,
    serial: u64,
}

impl Sessions {
    pub(crate) fn new(
        mut target: Target,
        flags: &ConnectionFlags,
        user_agent: &str,
    ) -> Result<Self, Error> {
        let user_agent = user_agent.parse().map(|value| (http::header::USER_AGENT, value));
        target.config.headers.extend(user_agent);
        Ok(Self {
            target,
            policy: PluginPolicy::load(flags)?,
            flags: flags.clone(),
            current: Mutex::new(None),
            anonymous: RefCell::default(),
        })
    }

    pub(crate) fn server(&self) -> &Uri {
        &self.target.config.cluster_url
    }

    /// Whether asking again could yield other credentials.
    pub(crate) fn can_renew(&self) -> bool {
        let user = &self.target.config.auth_info;
        user.exec.is_some() || user.token_file.is_some() || user.auth_provider.is_some()
    }

    /// The current session, or a new one if that has expired or is the `rejected` one.
    pub(crate) async fn get(
        &self,
        rejected: Option<&Session>,
        progress: &dyn Progress,
    ) -> Result<Session, Error> {
        let mut current = self.current.lock().await;
        let usable = |session: &&Session| {
            session.expires.is_none_or(|expires| Timestamp::now() < expires)
                && rejected.is_none_or(|rejected| rejected.serial != session.serial)
        };
        if let Some(session) = current.as_ref().filter(usable) {
            return Ok(session.clone());
        }
        let mut config = self.target.config.clone();
        let expires = self.log_in(&mut config.auth_info, progress).await?;
        let serial = current.as_ref().map_or(0, |session| session.serial + 1);
        Ok(current.insert(Session { client: transport::client(&config)?, expires, serial }).clone())
    }

    /// Replaces the user's source of credentials with the credentials, and gives their expiry.
    async fn log_in(
        &self,
        user: &mut AuthInfo,
        progress: &dyn Progress,
    ) -> Result<Option<Timestamp>, Error> {
        if let Some(file) = user.token_file.take() {
            let token = fs::read_to_string(&file).map_err(|error| {
                Error::Config(format!("cannot read the token file {file}: {error}"))
            })?;
            user.token = Some(token.trim().into());
            return Ok(Timestamp::now().checked_add(TOKEN_FILE_RELOAD).ok());
        }
        if let Some(plugin) = user.exec.take() {
            self.policy.warning.iter().for_each(|why| progress.note(&format!("Warning: {why}")));
            let _quiet = progress.pause();
            let credential = exec::run(&plugin, &self.target.cluster, &self.policy).await?;
            let expires = credential.expiration_timestamp;
            credential.apply(user);
            return Ok(expires);
        }
        match user.auth_provider.take() {
            Some(provider) if provider.name == "oidc" => {
                let token = oidc::id_token(&self.target.user, &self.flags).await?;
                user.token = Some(token.text.into());
                Ok(token.usable_until)
            }
            Some(provider) => Err(Error::Config(format!(
                "the auth-provider {:?} is not supported, as in kubectl; use its credential plugin",
                provider.name
            ))),
            None => Ok(None),
        }
    }

    /// A client for another host, with no token, client certificate or impersonation.
    pub(crate) fn anonymous(&self, origin: &str) -> Result<Client, Error> {
        if let Some(client) = self.anonymous.borrow().get(origin) {
            return Ok(client.clone());
        }
        let mut config = self.target.config.clone();
        config.auth_info = AuthInfo::default();
        config.cluster_url =
            origin.parse().map_err(|_| Error::Config(format!("{origin} is not a URL")))?;
        config.proxy_url = proxy::for_server(&config.cluster_url, &self.target.cluster)?;
        let client = transport::client(&config)?;
        self.anonymous.borrow_mut().insert(origin.to_owned(), client.clone());
        Ok(client)
    }
}
