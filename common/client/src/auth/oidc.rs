//! The token of a kubeconfig's `oidc` auth-provider.
//!
//! An issuer may accept a refresh token only once, so whoever uses it must save the next one.
//! kubectl does both: we have it send one request, and then read the kubeconfig again.

use std::env;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use unstuck_core::redact;

use crate::config::kubeconfig;
use crate::{ConnectionFlags, Error, kubectl};

/// kubectl refreshes 10 s before the expiry, so it always does when we ask.
const MARGIN: SignedDuration = SignedDuration::from_secs(5);
/// How long to wait for another command's refresh.
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const LOCK_POLL: Duration = Duration::from_millis(50);

pub(crate) struct IdToken {
    pub text: String,
    /// When to stop using it. `None` if that time is past or unknown.
    pub usable_until: Option<Timestamp>,
}

/// The id-token of the kubeconfig's `user`, refreshed first if it has expired.
pub(crate) async fn id_token(user: &str, flags: &ConnectionFlags) -> Result<IdToken, Error> {
    let failed = |problem: String| {
        Error::Config(format!("cannot refresh the OIDC token of user {user:?}: {problem}"))
    };
    let started = Instant::now();
    let (old, lock) = loop {
        // A file that another kubectl is writing at this moment may be empty or cut short.
        let stored = match stored(user, flags) {
            Ok((_, token)) if token.usable_until.is_some() => return Ok(token),
            other => other,
        };
        let is_late = started.elapsed() > LOCK_TIMEOUT;
        match stored {
            Ok((file, _)) => {
                let lock = try_lock(&file).map_err(|error| {
                    failed(format!("the new one could not be saved in {}: {error}", file.display()))
                })?;
                if let Some(lock) = lock {
                    break (self::stored(user, flags)?.1, lock);
                }
            }
            Err(error) if is_late => return Err(error),
            Err(_) => {}
        }
        if is_late {
            return Err(failed("another command is still waiting for the issuer".into()));
        }
        tokio::time::sleep(LOCK_POLL).await;
    };
    if old.usable_until.is_some() {
        return Ok(old);
    }
    let outcome = refresh(flags, &lock).await;
    let outcome = outcome.map_err(|error| kubectl::not_started("an OIDC refresh", &error))?;
    let (_, new) = stored(user, flags)?;
    match outcome {
        // With a new token, whatever failed was kubectl's request to the API server.
        Err(message) if new.text == old.text => Err(failed(format!("kubectl says: {message}"))),
        _ => Ok(new),
    }
}

/// The file that defines the user, and the token that it holds now.
fn stored(user: &str, flags: &ConnectionFlags) -> Result<(PathBuf, IdToken), Error> {
    let (file, user) = kubeconfig::user_and_file(user, flags)?;
    let text = user.auth_provider.and_then(|mut provider| provider.config.remove("id-token"));
    let text = text.unwrap_or_default();
    let usable_until = expiry(&text).and_then(|expiry| expiry.checked_sub(MARGIN).ok());
    let usable_until = usable_until.filter(|until| Timestamp::now() < *until);
    Ok((file, IdToken { text, usable_until }))
}

fn expiry(token: &str) -> Option<Timestamp> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let seconds = serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()?;
    Timestamp::from_second(seconds as i64).ok()
}

/// Keeps two of our commands from using the same refresh token, for which an issuer may end the
/// login. It fails if the kubeconfig is read-only, since the next refresh token would be lost.
fn try_lock(kubeconfig: &Path) -> io::Result<Option<File>> {
    let mut file = File::options().read(true).write(true).open(kubeconfig)?;
    if cfg!(windows) {
        // There a lock on the kubeconfig would keep kubectl out too.
        file = File::create(env::temp_dir().join("kubectl-unstuck-oidc.lock"))?;
    }
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        // On a file system that has no locks, we are as safe as kubectl is.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(Some(file)),
    }
}

/// Runs kubectl. If that fails, the inner error is what it printed.
///
/// kubectl must live to save the tokens, even if Ctrl-C, `--timeout` or the deadline of a Tab ends
/// this process. So it has its own process group and no pipe to us, and it inherits the lock.
async fn refresh(flags: &ConnectionFlags, lock: &File) -> io::Result<Result<(), String>> {
    let named = [
        ("kubeconfig", &flags.kubeconfig),
        ("context", &flags.context),
        ("cluster", &flags.cluster),
        ("user", &flags.user),
        ("server", &flags.server),
        ("certificate-authority", &flags.certificate_authority),
        ("tls-server-name", &flags.tls_server_name),
        ("insecure-skip-tls-verify", &flags.insecure_skip_tls_verify.map(|it| it.to_string())),
    ];
    let named =
        named.iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)));
    let mut command = kubectl::command();
    let mut errors = tempfile::tempfile()?;
    // The timeout bounds the request to the API server, and does not interrupt a refresh.
    command.args(["get", "--raw=/version", "--request-timeout=3s"]).args(named);
    command.stdin(lock.try_clone()?).stdout(Stdio::null()).stderr(errors.try_clone()?);
    #[cfg(unix)]
    command.process_group(0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x0200;
        command.creation_flags(CREATE_NEW_PROCESS_GROUP);
    }
    if command.status().await?.success() {
        return Ok(Ok(()));
    }
    let mut reply = Vec::new();
    errors.rewind()?;
    errors.read_to_end(&mut reply)?;
    Ok(Err(redact::text(String::from_utf8_lossy(&reply).trim())))
}
