//! The funnel from all devices of a class down to those that are free.

use unstuck_cli::output::{Page, Style};
use unstuck_core::words;

use crate::report::DeviceFunnel;

/// Groups of devices shown for one rule without `-o wide`.
const GROUPS: usize = 2;

pub fn funnel(funnel: &DeviceFunnel, page: &mut Page) {
    let DeviceFunnel { class, needed, devices, steps, .. } = funnel;
    let names: Vec<_> =
        steps.iter().map(|step| format!("{:?}", step.rule).to_lowercase()).collect();
    let Some(width) = names.iter().map(String::len).max() else { return };
    let digits = devices.to_string().len();

    page.blank_line();
    page.paragraph(
        4,
        Style::Plain,
        format!(
            "{} of class {class}, {needed} needed on one node",
            words::count(*devices, "device")
        ),
    );
    for (step, rule) in steps.iter().zip(names) {
        let (mark, style) = if step.decisive { ('>', Style::Bold) } else { (' ', Style::Plain) };
        let mut lead = format!("  {mark} {:>digits$} after {rule:width$}  ", step.left);
        let (shown, rest) =
            step.lost.split_at(step.lost.len().min(if page.wide { usize::MAX } else { GROUPS }));
        for loss in shown {
            let subject = if page.wide {
                page.truncated_list(&loss.devices, loss.count, 3)
            } else {
                loss.count.to_string()
            };
            page.hanging(&[style.span(&lead)], &[style.span(format!("{subject} {}", loss.why))]);
            lead = " ".repeat(lead.len());
        }
        if !rest.is_empty() {
            let more = words::count(rest.iter().map(|loss| loss.count).sum(), "more device");
            page.paragraph(lead.len(), Style::Dim, format!("and {more}, in other ways"));
        }
    }
}
