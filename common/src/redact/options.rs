//! The options of a mount that failed. Each driver has its own names for a password, so only the
//! options that are known to be harmless keep their values.

use itertools::Itertools;

use super::{MASK, value_length};

const HARMLESS: &str = "addr bsize clientaddr context dir_mode file_mode fstype gid mds_namespace \
    minorversion mon_addr mountport nfsvers port proto retrans rsize sec size timeo uid vers wsize";

pub(super) fn masked(message: &str) -> String {
    let (mut shown, mut rest) = (String::new(), message);
    loop {
        let marks = [" -o ", "[-o ", " --options ", " --options="].into_iter();
        let Some(start) = marks.filter_map(|mark| Some(rest.find(mark)? + mark.len())).min() else {
            return shown + rest;
        };
        let (list, after) = rest[start..].split_at(value_length(&rest[start..]));
        shown += &rest[..start];
        shown += &list_masked(list);
        rest = after;
    }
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
