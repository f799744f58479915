//! Tries a change on the model, and offers it.

use itertools::Itertools;
use serde_json::{Value, json};
use unstuck_core::report::{Remedy, Risk};
use unstuck_core::{Name, words};

use super::cause::Subject;
use crate::analysis::command_for;
use crate::kinds::{Binding, CORDON, Cluster, MemberStatus, Placement, Policy};
use crate::scheduler::{Occasion, Outcome, Question, Refusal};

impl Subject<'_> {
    /// What the scheduler is asked after an edit, which is no trigger.
    fn after_change(&self) -> Question<'_> {
        Question { occasion: Occasion::Change, ..self.question }
    }

    /// Where the workload goes, if every outcome places it on ready clusters that have the room.
    /// One on which it is unhealthy keeps no more than its ready replicas.
    fn landing(&self, question: Question) -> Option<Placement> {
        let binding = self.question.binding;
        let fits = |(name, count): (&Name, &u32)| {
            let cluster = question.clusters.iter().find(|it| it.name() == name);
            let held = binding
                .placement()
                .get(name)
                .map_or(0, |held| binding.ready_on(name).unwrap_or((*held).into()));
            let is_failing = binding.member(name).is_some_and(MemberStatus::has_fault)
                && u64::from(*count) > binding.ready_on(name).unwrap_or(0);
            !is_failing
                && cluster.is_some_and(|it| {
                    it.is("Ready")
                        && it.closing_taint().is_none()
                        && u64::from(*count) <= held + question.real_room(it).replicas
                })
        };
        let each = question.predict().outcomes.into_iter().map(|outcome| match outcome {
            Outcome::Placed(placement) if !placement.is_empty() && placement.iter().all(fits) => {
                Some(placement)
            }
            _ => None,
        });
        each.collect::<Option<Vec<_>>>()?.into_iter().next()
    }

    /// It is verified if `question` places the workload.
    pub fn remedy(&self, kind: &str, summary: String, question: Question) -> Remedy {
        let object = self.question.binding.workload();
        let landing = self.landing(question);
        let note = landing.as_ref().map(|placement| {
            let each = placement.iter().map(|(name, count)| {
                if *count == 0 { name.to_string() } else { format!("{name} ({count})") }
            });
            format!(
                "It is then on {}.",
                words::truncated_list(&each.collect_vec(), placement.len(), 4)
            )
        });
        Remedy {
            verified: landing.is_some(),
            lasting: true,
            notes: note.into_iter().map(Into::into).collect(),
            ..Remedy::new(
                format!("{kind}:{}/{}", object.kind, object.path()),
                summary,
                Risk::Review,
            )
        }
    }

    pub fn advice(&self, kind: &str, summary: String) -> Remedy {
        self.remedy(kind, summary, Question { clusters: &[], ..self.question })
    }

    /// `what` follows "In POLICY,".
    pub fn with_policy(&self, kind: &str, what: String, edit: impl FnOnce(&mut Policy)) -> Remedy {
        self.with_policy_on(Occasion::Change, kind, what, edit)
    }

    /// With a trigger, the edit is to be followed by a rebalance.
    pub fn with_policy_on(
        &self,
        occasion: Occasion,
        kind: &str,
        what: String,
        edit: impl FnOnce(&mut Policy),
    ) -> Remedy {
        let mut policy = self.question.policy.clone();
        edit(&mut policy);
        let name =
            self.question.binding.policy_object().map_or("its policy".into(), |it| it.to_string());
        let mut remedy = self.remedy(
            kind,
            format!("In {name}, {what}."),
            Question { policy: &policy, occasion, ..self.question },
        );
        remedy.notes.push("That schedules every workload of the policy again.".into());
        if !self.question.binding.spec.clusters.is_empty() {
            remedy.risk = Risk::Disruptive;
        }
        remedy
    }

    /// Sets `minGroups` and `maxGroups` of a spread constraint.
    pub fn with_groups(&self, index: usize, least: usize, most: usize) -> Remedy {
        let spread = &self.question.policy.spread_constraints[index];
        let changes =
            [("minGroups", spread.min_groups, least), ("maxGroups", spread.max_groups, most)];
        let changes = changes.into_iter().filter(|(_, old, new)| old != new).collect_vec();
        let what = words::and(changes.iter().map(|(field, _, new)| format!("{field} to {new}")));
        let mut remedy = self.with_policy(
            "spread",
            format!("set {what} in the spread by {}", spread.field()),
            |policy| {
                let spread = &mut policy.spread_constraints[index];
                (spread.min_groups, spread.max_groups) = (least, most);
            },
        );
        let path = |field: &str| format!("/spec/placement/spreadConstraints/{index}/{field}");
        let guard = json!({"op": "test", "path": path("spreadByField"), "value": spread.field()});
        let writes = changes
            .iter()
            .map(|(field, _, new)| json!({"op": "add", "path": path(field), "value": new}));
        let patch = Value::from_iter([guard].into_iter().chain(writes)).to_string();
        let policy = self.question.binding.policy_object().filter(|_| remedy.verified);
        remedy
            .commands
            .extend(policy.map(|it| self.kubectl.on("patch", &it, &["--type=json", "-p", &patch])));
        remedy
    }

    /// For a change to the clusters that `picks` takes.
    pub fn with_clusters(
        &self,
        kind: &str,
        summary: String,
        picks: &[&Name],
        edit: impl Fn(&mut Cluster),
    ) -> Remedy {
        let edited =
            self.question.clusters.iter().filter(|it| picks.contains(&it.name())).map(|it| {
                let mut cluster = Cluster::clone(it);
                edit(&mut cluster);
                cluster
            });
        let edited = edited.collect_vec();
        let others =
            self.question.clusters.iter().copied().filter(|it| !picks.contains(&it.name()));
        self.remedy(
            kind,
            summary,
            Question { clusters: &others.chain(&edited).collect_vec(), ..self.after_change() },
        )
    }

    /// The most replicas that would be placed, unless that is none.
    pub fn fewer_replicas(&self) -> Option<Remedy> {
        let binding = self.question.binding;
        let scaled = |replicas| {
            let mut scaled = Binding::clone(binding);
            scaled.spec.replicas = replicas;
            scaled
        };
        let (mut most, mut too_many) = (0, binding.spec.replicas);
        while most + 1 < too_many {
            let replicas = most.midpoint(too_many);
            match self.landing(Question { binding: &scaled(replicas), ..self.after_change() }) {
                Some(_) => most = replicas,
                None => too_many = replicas,
            }
        }
        let summary =
            format!("Scale it from {} to {most}, if it can do with that.", binding.spec.replicas);
        (most > 0).then(|| {
            self.remedy(
                "scale",
                summary,
                Question { binding: &scaled(most), ..self.after_change() },
            )
        })
    }

    /// For each cluster that only a cordon keeps it off, if lifting that places it.
    pub fn uncordon(&self) -> Option<Remedy> {
        let cordoned = self
            .attempt
            .refused
            .iter()
            .filter(|(_, why)| matches!(why, Refusal::Taint(taint) if taint.key == CORDON));
        let names = cordoned.map(|(cluster, _)| cluster.name()).collect_vec();
        let summary =
            format!("Uncordon {}, once the reason for the cordon is gone.", words::and(&names));
        let remedy = self.with_clusters("taint", summary, &names, |it| {
            it.spec.taints.retain(|own| own.key != CORDON)
        });
        (remedy.verified && !names.is_empty()).then_some(remedy)
    }

    pub fn rebalance(&self) -> String {
        command_for(self.kubectl, "rebalance", &self.question.binding.workload(), &[])
    }
}
