//! `plan`: shows what `apply` would do, and saves that.

use std::fs;
use std::path::Path;

use unstuck_cli::exit::{Outcome, UsageError};
use unstuck_cli::output::{self, Style};
use unstuck_cli::source::Source;
use unstuck_dump::files;

use super::prepare::{Prepared, manifests, options, prepare};
use super::{Fallible, outcome};
use crate::cli::{Cli, PlanArgs};
use crate::clusters::Clusters;
use crate::plan::saved::Saved;
use crate::plan::{self, Options};

pub async fn run(source: &Source, cli: &Cli, args: &PlanArgs) -> Fallible<Outcome> {
    let clusters = Clusters::new(source, cli, cli.member.clone())?;
    let given = args.build.manifests.are_given();
    let options = Options { offline: args.offline, ..options(cli, &args.build) };
    let manifests =
        given.then(|| manifests(cli, &args.build, &clusters, args.offline)).transpose()?;
    let (manifests, options) = match clusters
        .recording
        .replayed_plan(manifests.as_ref(), &options)?
    {
        Some(saved) => {
            let caveat = "This is the saved plan. An edit to an env value or other secret since then does not show.";
            if given {
                cli.output.eprintln(Style::Dim, caveat);
            }
            saved
        }
        None => (
            manifests.ok_or(UsageError("give the build's manifests with -f or -k".into()))?,
            options,
        ),
    };
    let Prepared { plans, mut problems } = prepare(&manifests, &options, &clusters, cli).await?;
    clusters.recording.attach_plan(&manifests, &options, &plans);
    let mut changes = plan::changes(&plans);
    // The report is then the one that the file replays.
    if clusters.source.recorder().is_some() {
        let steps = changes.instances.iter_mut().flat_map(|instance| &mut instance.steps);
        steps.for_each(|step| step.diff.clone_from(&step.saved_diff));
    }
    let report = problems.report(changes);
    let unsaved = clusters.save(plans.first().map(|plan| &plan.build.namespace)).err();
    output::print(&report, &cli.output)?;
    match &args.save_plan {
        Some(_) if problems.has_errors() => {
            cli.output.eprintln(Style::Plain, "The plan is refused, so it was not saved.")
        }
        Some(path) => problems.failures.extend(
            save(path, &Saved::text(&manifests, &options, &plans), cli)
                .err()
                .map(|error| error.to_string()),
        ),
        None => {}
    }
    problems.failures.extend(unsaved.map(|error| error.to_string()));
    Ok(Outcome {
        has_changes: args.exit_code && !report.body.is_empty(),
        ..outcome(&report, problems, &clusters, cli)
    })
}

/// An earlier plan is replaced without asking. Any other file is not.
fn save(path: &Path, text: &str, cli: &Cli) -> Result<(), files::Error> {
    files::require_plain(path)?;
    let is_plan =
        fs::read_to_string(path).is_ok_and(|old| old.is_empty() || Saved::read(&old).is_ok());
    if path.symlink_metadata().is_ok() && !is_plan && !cli.write.yes {
        return Err(files::Error::Exists(path.into()));
    }
    files::write_private(path, text)
}
