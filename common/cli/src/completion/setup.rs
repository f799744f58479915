//! `--install-completer`, for an install that brought only the plugin, as krew's does.
//!
//! The completer is a link to the plugin, which knows by its name how it was called. The link goes
//! through `PATH`'s own entry, which outlives an upgrade where krew's versioned folder does not.

use std::env::consts::EXE_SUFFIX;
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::{self, Path, PathBuf};
use std::{env, fs, process};

use clap::builder::OsStringValueParser;
use clap::{Arg, ArgAction, Command, ValueHint};
use unstuck_core::text::one_line;

use super::COMPLETER;

const FLAG: &str = "install-completer";

pub(super) fn flag() -> Arg {
    Arg::new(FLAG)
        .long(FLAG)
        .help("Set up Tab after a krew install")
        .help_heading(None)
        .value_name("DIR")
        .value_hint(ValueHint::DirPath)
        .value_parser(OsStringValueParser::new())
        .num_args(0..=1)
        .require_equals(true)
}

pub(super) fn is_wanted(words: &[String]) -> bool {
    let flags = words.iter().take_while(|word| *word != "--");
    flags.filter_map(|word| word.strip_prefix("--")?.split('=').next()).any(|name| name == FLAG)
}

pub(super) fn run(plugin: &Command) -> ! {
    let yes = Arg::new("yes").short('y').long("yes").action(ArgAction::SetTrue);
    let given = Command::new("kubectl")
        .bin_name(plugin.get_bin_name().unwrap_or(plugin.get_name()))
        .arg(flag())
        .arg(yes.help("Replace a file that has the completer's name"))
        .get_matches();
    let name = plugin.get_name().trim_start_matches("kubectl-").replace('-', "_") + EXE_SUFFIX;
    let folder = given.get_one::<std::ffi::OsString>(FLAG).filter(|folder| !folder.is_empty());
    let (text, code) = match install(&name, folder.map(Path::new), given.get_flag("yes")) {
        Ok(text) => (text, 0),
        Err(problem) => (format!("error: {problem}"), 1),
    };
    // With stderr closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", one_line(&text));
    process::exit(code)
}

fn install(name: &str, folder: Option<&Path>, replace: bool) -> Result<String, String> {
    let lost = |error| format!("cannot tell where this program is: {error}");
    let program = env::current_exe().map_err(lost)?;
    let on_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let mut entries = on_path.iter().map(|folder| folder.join(format!("kubectl-{name}")));
    let plugin = entries.find(|entry| is_same(entry, &program));
    let plugin = path::absolute(plugin.as_ref().unwrap_or(&program)).map_err(lost)?;
    let home = plugin.parent().unwrap_or(&plugin);
    let folder = folder.unwrap_or(home);
    let link = folder.join(format!("{COMPLETER}{name}"));
    let shown = link.display();

    let done = if is_same(&link, &program) {
        format!("{shown} is set up already.")
    } else if link.symlink_metadata().is_ok() && !replace {
        return Err(format!(
            "{shown} exists, so nothing was written; if Tab does not work, add --yes to replace it"
        ));
    } else {
        let target = match plugin.file_name() {
            Some(beside) if is_same(folder, home) => PathBuf::from(beside),
            _ => plugin.clone(),
        };
        link_to(&target, &link, folder).map_err(|error| {
            let cause = if folder.is_dir() {
                error.kind().to_string()
            } else {
                "there is no such folder".into()
            };
            format!("cannot write {shown}: {cause}; name a folder on PATH with --{FLAG}=DIR")
        })?;
        format!("Linked {shown} to {}.", plugin.display())
    };
    Ok(match on_path.iter().any(|entry| is_same(entry, folder)) {
        true => format!("{done} Tab works wherever `kubectl completion` is loaded."),
        false => format!("{done} Add {} to PATH for kubectl to find it.", folder.display()),
    })
}

/// Whatever has the link's name stays until the link is there to take its place.
fn link_to(target: &Path, link: &Path, folder: &Path) -> io::Result<()> {
    let draft = tempfile::Builder::new().make_in(folder, |path| symlink(target, path))?;
    fs::rename(draft.path(), link)
}

fn is_same(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}
