//! Runs lookups in a process of their own, which has no terminal and a short life.
//!
//! A lookup can hang in a name server or on a pipe, and can start a credential plugin that asks for
//! a password on `/dev/tty`. Nothing inside one process rules all that out.

use std::io::{self, Write};
use std::process::{self, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use super::Candidate;
use super::candidates::Lookup;

/// The first argument of that process.
pub(super) const LOOKUP: &str = "__look";
/// With the start of kubectl and of two processes, a Tab then takes under two seconds.
const TIMEOUT: Duration = Duration::from_millis(1500);
/// By these a credential plugin could still open a browser or a dialog.
const PROMPT_VARIABLES: [&str; 4] = ["DISPLAY", "WAYLAND_DISPLAY", "SSH_ASKPASS", "GPG_TTY"];

/// What the lookups for these words find in time.
pub(super) fn ask(words: &[String]) -> Vec<Candidate> {
    let run = || {
        let mut command = Command::new(env::current_exe()?);
        command.arg(LOOKUP).args(words).stdin(Stdio::null()).stderr(Stdio::null());
        for variable in PROMPT_VARIABLES {
            command.env_remove(variable);
        }
        #[cfg(windows)]
        {
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        }
        command.env("BROWSER", "false").output()
    };
    let text = run().map(|output| output.stdout).unwrap_or_default();
    let batches = serde_json::Deserializer::from_slice(&text).into_iter::<Vec<Candidate>>();
    batches.map_while(Result::ok).flatten().filter_map(Candidate::sanitized).collect()
}

/// Prints what each lookup finds as soon as it has, so that a slow one costs only its own names.
pub(super) fn serve(lookups: Vec<Lookup>) -> ! {
    #[cfg(unix)]
    let leads_session = rustix::process::setsid().is_ok();
    let deadline = Instant::now() + TIMEOUT;
    let (sender, found) = mpsc::channel();
    let mut unfinished = lookups.len();
    for lookup in lookups {
        let sender = sender.clone();
        thread::spawn(move || sender.send(lookup()));
    }
    drop(sender);
    while let Ok(batch) = found.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        unfinished -= 1;
        let _ = writeln!(io::stdout(), "{}", serde_json::json!(batch));
    }
    #[cfg(unix)]
    if unfinished > 0 && leads_session {
        // The group is this process and what it started, such as a credential plugin that hangs.
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::KILL);
    }
    process::exit(i32::from(unfinished > 0))
}
