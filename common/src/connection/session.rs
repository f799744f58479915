//! Keeps one kube client whose credentials are current.

use std::time::Duration;

use jiff::Timestamp;
use kube::{Client, Config};
use tokio::sync::Mutex;

use super::{Error, exec, kubeconfig::Target};
use crate::output::Progress;

pub(super) struct Sessions {
    target: Target,
    /// Locked while a credential plugin runs, so that concurrent requests share its answer.
    current: Mutex<Option<Session>>,
}

#[derive(Clone)]
pub(super) struct Session {
    pub client: Client,
    expires: Option<Timestamp>,
    serial: u64,
}

impl Sessions {
    pub(super) fn new(mut target: Target, user_agent: &str) -> Self {
        let config = &mut target.config;
        config.default_retry = false;
        // Each request has a deadline of its own, which includes connecting.
        config.connect_timeout = Some(Duration::from_secs(3600));
        config.headers.extend(user_agent.parse().map(|value| (http::header::USER_AGENT, value)));
        Self { target, current: Mutex::new(None) }
    }

    /// Whether asking again could yield other credentials.
    pub(super) fn can_renew(&self) -> bool {
        let user = &self.target.config.auth_info;
        user.exec.is_some() || user.token_file.is_some()
    }

    /// The current session, or a new one if that has expired or is the `rejected` one.
    pub(super) async fn get(
        &self,
        rejected: Option<&Session>,
        progress: &Progress,
    ) -> Result<Session, Error> {
        let mut current = self.current.lock().await;
        let usable = |session: &&Session| {
            session.expires.is_none_or(|expires| Timestamp::now() < expires)
                && rejected.is_none_or(|rejected| rejected.serial != session.serial)
        };
        if let Some(session) = current.as_ref().filter(usable) {
            return Ok(session.clone());
        }
        let (mut config, mut expires) = (self.target.config.clone(), None);
        if let Some(plugin) = config.auth_info.exec.take() {
            let _quiet = progress.pause();
            let credential = exec::run(&plugin, &self.target.cluster).await?;
            expires = credential.expiration_timestamp;
            credential.apply(&mut config.auth_info);
        }
        let serial = current.as_ref().map_or(0, |session| session.serial + 1);
        Ok(current.insert(Session { client: client(config)?, expires, serial }).clone())
    }
}

fn client(config: Config) -> Result<Client, Error> {
    Client::try_from(config)
        .map_err(|error| Error::Config(format!("cannot use the kubeconfig: {error}")))
}
