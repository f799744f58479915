//! kubectl's connection flags. A plugin gets its arguments untouched, so it parses them itself.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueHint::{DirPath, FilePath};
use clap::{ArgAction, Args};
use unstuck_core::duration;

// The help describes the common ones, and only names those with `hide_short_help`.
#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionFlags {
    /// The kubeconfig file to use
    #[arg(long, global = true, value_name = "FILE", value_hint = FilePath)]
    pub kubeconfig: Option<String>,

    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,

    /// The kubeconfig cluster to use
    #[arg(long, global = true, hide_short_help = true, value_name = "NAME")]
    pub cluster: Option<String>,

    /// The kubeconfig user to use
    #[arg(long, global = true, hide_short_help = true, value_name = "NAME")]
    pub user: Option<String>,

    /// The API server's address
    #[arg(short, long, global = true, hide_short_help = true, value_name = "URL")]
    pub server: Option<String>,

    /// A bearer token
    #[arg(long, global = true, hide_short_help = true)]
    pub token: Option<String>,

    /// The name for basic authentication
    #[arg(long, global = true, hide_short_help = true, value_name = "NAME")]
    pub username: Option<String>,

    /// The password for basic authentication
    #[arg(long, global = true, hide_short_help = true)]
    pub password: Option<String>,

    /// Act as this user or service account
    #[arg(long = "as", global = true, hide_short_help = true, value_name = "USER")]
    pub as_user: Option<String>,

    /// Act as a member of this group. Repeatable
    #[arg(long, global = true, hide_short_help = true, value_name = "GROUP")]
    pub as_group: Vec<String>,

    /// Act with this user ID
    #[arg(long, global = true, hide_short_help = true, value_name = "UID")]
    pub as_uid: Option<String>,

    /// Act with this extra attribute. Repeatable
    #[arg(long, global = true, hide_short_help = true, value_name = "KEY=VALUE", value_parser = pair)]
    pub as_user_extra: Vec<(String, String)>,

    /// The certificates that may sign the server's
    #[arg(long, global = true, hide_short_help = true, value_name = "FILE", value_hint = FilePath)]
    pub certificate_authority: Option<String>,

    /// A client certificate
    #[arg(long, global = true, hide_short_help = true, value_name = "FILE", value_hint = FilePath)]
    pub client_certificate: Option<String>,

    /// The client certificate's key
    #[arg(long, global = true, hide_short_help = true, value_name = "FILE", value_hint = FilePath)]
    pub client_key: Option<String>,

    /// Accept any server certificate, which lets others read the traffic
    #[arg(long, global = true, hide_short_help = true, action = ArgAction::Set, num_args = 0..=1)]
    #[arg(
        require_equals = true,
        default_missing_value = "true",
        value_name = "BOOL",
        hide_possible_values = true
    )]
    pub insecure_skip_tls_verify: Option<bool>,

    /// The name to expect in the server's certificate
    #[arg(long, global = true, hide_short_help = true, value_name = "NAME")]
    pub tls_server_name: Option<String>,

    /// Reach the API server through this http, https or socks5 proxy
    #[arg(long, global = true, hide_short_help = true, value_name = "URL")]
    pub proxy_url: Option<String>,

    /// The kuberc file, whose policy says which credential plugins may run
    #[arg(long, global = true, hide_short_help = true, value_name = "FILE", value_hint = FilePath)]
    pub kuberc: Option<String>,

    /// Exit 1 unless the server's version is kubectl's
    #[arg(long, global = true, hide_short_help = true, action = ArgAction::Set, num_args = 0..=1)]
    #[arg(
        require_equals = true,
        default_missing_value = "true",
        value_name = "BOOL",
        hide_possible_values = true
    )]
    pub match_server_version: Option<bool>,

    /// Give up on a single request after this long; 0 waits until --timeout
    #[arg(long, global = true, hide_short_help = true, value_name = "D", value_parser = duration::parse)]
    pub request_timeout: Option<Duration>,

    /// Objects to ask for in each request; 0 reads each list in one
    #[arg(long, global = true, hide_short_help = true, value_name = "N", default_value_t = 500)]
    pub chunk_size: u32,

    /// Do not ask for compressed responses
    #[arg(long, global = true, hide_short_help = true, action = ArgAction::Set, num_args = 0..=1)]
    #[arg(
        require_equals = true,
        default_missing_value = "true",
        value_name = "BOOL",
        hide_possible_values = true
    )]
    pub disable_compression: Option<bool>,

    /// Exit 1 if the server sends a warning
    #[arg(long, global = true, hide_short_help = true, action = ArgAction::Set, num_args = 0..=1)]
    #[arg(
        require_equals = true,
        default_missing_value = "true",
        value_name = "BOOL",
        hide_possible_values = true
    )]
    pub warnings_as_errors: Option<bool>,

    /// Accepted for kubectl's sake; nothing is cached
    #[arg(long, global = true, hide_short_help = true, value_name = "DIR", value_hint = DirPath)]
    pub cache_dir: Option<PathBuf>,

    /// From 6 up, log each request to stderr
    #[arg(
        short,
        long = "v",
        global = true,
        hide_short_help = true,
        value_name = "LEVEL",
        default_value_t = 0
    )]
    pub verbosity: u8,
}

impl ConnectionFlags {
    /// The flags for another context: the kubeconfig and the manner, but no server or credentials.
    pub fn for_context(&self, context: &str) -> Self {
        Self { context: Some(context.to_owned()), ..self.without_target() }
    }

    /// Whether any flag picks a server or credentials.
    pub fn picks_target(&self) -> bool {
        *self != self.without_target()
    }

    fn without_target(&self) -> Self {
        let Self {
            match_server_version,
            request_timeout,
            chunk_size,
            disable_compression,
            warnings_as_errors,
            verbosity,
            ..
        } = *self;
        let kubeconfig = self.kubeconfig.clone();
        let cache_dir = self.cache_dir.clone();
        Self {
            kubeconfig,
            kuberc: self.kuberc.clone(),
            cache_dir,
            match_server_version,
            request_timeout,
            chunk_size,
            disable_compression,
            warnings_as_errors,
            verbosity,
            ..Self::default()
        }
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}
