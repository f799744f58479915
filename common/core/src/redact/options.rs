//! The options of a mount that failed. Each driver has its own names for a password, so only the
//! options that are known to be harmless keep their values.

use itertools::Itertools;

use super::{MASK, value_length};

const HARMLESS: &str = "addr bsize clientaddr context dir_mode file_mode fstype gid mds_namespace \
    minorversion mon_addr mountport nfsvers port proto retrans rsize sec size timeo uid vers wsize";

/// What a list of options follows.
const MARKS: [&str; 6] =
    [" -o ", "[-o ", " --options ", " --options=", "mount options ", "mountOptions: "];

pub(super) fn masked(message: &str) -> String {
    let mut shown = String::new();
    let mut rest = message;
    loop {
        let Some(start) = MARKS.iter().filter_map(|mark| Some(rest.find(mark)? + mark.len())).min()
        else {
            return shown + rest;
        };
        shown += &rest[..start];
        rest = &rest[start..];
        if let Some((list, after)) = rest.strip_prefix('[').and_then(|it| it.split_once(']')) {
            shown += &format!("[{}]", list.split(' ').map(list_masked).join(" "));
            rest = after;
            continue;
        }
        let (list, after) = rest.split_at(list_length(&shown, rest));
        shown += &list_masked(list);
        rest = after;
    }
}

/// A password may hold spaces. The kubelet's line of arguments ends with the source and the target.
fn list_length(before: &str, text: &str) -> usize {
    let is_kubelets =
        before.lines().last().is_some_and(|line| line.contains("Mounting arguments: "));
    let line = if is_kubelets { text.lines().next().unwrap_or_default() } else { "" };
    line.rsplitn(3, ' ').nth(2).map_or(0, str::len).max(value_length(text))
}

/// A password may hold commas, so all that follows a masked value goes, but for harmless options.
fn list_masked(list: &str) -> String {
    let mut follows_mask = false;
    let options = list.split(',').filter_map(|option| match option.split_once('=') {
        Some((name, _)) if HARMLESS.split(' ').contains(name) => Some(option.to_owned()),
        _ if follows_mask => None,
        Some((name, _)) => {
            follows_mask = true;
            Some(format!("{name}={MASK}"))
        }
        None => Some(option.to_owned()),
    });
    options.collect_vec().join(",")
}
