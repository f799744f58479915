//! A named host's path, next try and timeline.

use itertools::Itertools;
use unstuck_cli::output::{Page, Style};
use unstuck_core::duration;
use unstuck_core::snapshot::Clock;

use crate::fleet::format_time;
use crate::report::{HostRow, Retry};

const ENTRIES_SHOWN: usize = 15;
/// An error that is longer is printed only once.
const LONG: usize = 60;

pub(super) fn render(host: &HostRow, clock: Option<Clock>, page: &mut Page) {
    let Some(history) = &host.story else { return };
    page.blank_line();
    page.paragraph(0, Style::Bold, format!("{}/{}", host.namespace, host.name));
    let here = if host.blocked { Style::Error } else { Style::Success };
    let steps = history.path.iter().enumerate().map(|(index, step)| {
        match Some(index).cmp(&history.position) {
            std::cmp::Ordering::Less => Style::Plain.span(*step),
            std::cmp::Ordering::Equal => here.span(format!("[{step}]")),
            std::cmp::Ordering::Greater => Style::Dim.span(*step),
        }
    });
    let before = history.position.is_none().then(|| {
        here.span(format!("[{}]", if host.state.is_empty() { "no status" } else { &host.state }))
    });
    let steps = Itertools::intersperse(before.into_iter().chain(steps), Style::Dim.span(" > "));
    page.hanging(&[Style::Plain.span("  ")], &steps.collect_vec());
    if let Some(next) = &host.next_retry {
        page.paragraph(
            2,
            Style::Plain,
            format!("The operator's next try: {}.", retry(next, clock)),
        );
    }
    page.blank_line();
    let hidden = if page.wide { 0 } else { history.timeline.len().saturating_sub(ENTRIES_SHOWN) };
    if hidden > 0 {
        page.paragraph(2, Style::Dim, format!("-o wide has {hidden} earlier."));
    }
    let shown = &history.timeline[hidden..];
    for (index, event) in shown.iter().enumerate() {
        // An error is in the status, an Event and the log, each with its own first words.
        let (lead, error) = event.text.split_once(": ").unwrap_or_default();
        let text =
            match error.len() > LONG && shown[..index].iter().any(|it| it.text.contains(error)) {
                true => format!("{lead}: the same error."),
                false => event.text.clone(),
            };
        page.hanging(
            &[Style::Dim.span(format!("  {} {:<6} ", format_time(event.time), event.source))],
            &[Style::Plain.span(text)],
        );
    }
}

pub(super) fn retry(retry: &Retry, clock: Option<Clock>) -> String {
    let Retry { earliest: Some(earliest), latest: Some(latest), is_backoff: true, .. } = *retry
    else {
        return retry.reason.clone();
    };
    let until = |clock: Clock, now| duration::human(Clock { now, ..clock }.since(clock.now));
    let when = match clock.filter(|clock| clock.exact) {
        Some(clock) if latest < clock.now => {
            format!("overdue by {}", duration::human(clock.since(latest)))
        }
        Some(clock) if earliest < clock.now => format!("within {}", until(clock, latest)),
        Some(clock) => format!("in {} to {}", until(clock, earliest), until(clock, latest)),
        None => format!("between {} and {}", format_time(earliest), format_time(latest)),
    };
    format!("{when}, {}", retry.reason)
}
