//! The search for devices that serve all of a pod's claims on one node.
//!
//! It goes depth first, through claims, requests and devices in the scheduler's order. So it chooses
//! the same devices, and meets the same errors.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::ResourceList;

use super::allocations::Holding;
use super::capacity;
use super::cel::Failure;
use super::inventory::Published;
use super::pool::PoolFault;
use super::selection::{Outcome, SelectorFailure};
use super::standing::{Site, Standing};
use super::wanted::{CLAIM_LIMIT, Choice, Wanted};
use crate::objects::{Attribute, DeviceSelector, NodeSelector, NodeSelectorTerm, Pod};

/// How many devices are tried on one node before the search gives up.
const STEPS: usize = 100_000;

/// An error, which ends the scheduler's whole attempt. A claim is `namespace/name`, and a pool
/// `driver/name`.
#[derive(Debug)]
pub enum AllocationError {
    /// A selector reads an attribute or a capacity that a device lacks.
    MissingKey {
        claim: String,
        /// If the selector is the class's, and not the request's.
        class: Option<Name>,
        index: usize,
        selector: DeviceSelector,
        device: String,
        key: Name,
    },
    /// A request for all devices cannot know them all.
    AllOfUnusablePool {
        claim: String,
        request: Name,
        pool: String,
        fault: PoolFault,
    },
    AllAgainstConstraint {
        claim: String,
        request: Name,
        device: String,
        attribute: Name,
    },
    TooManyDevices {
        claim: String,
        count: usize,
    },
    InvalidPool {
        driver: Name,
        pool: Name,
        why: Name,
    },
}

impl AllocationError {
    /// What tells each kind apart in the scheduler's message, in every release.
    pub(crate) const KEYWORDS: [&str; 5] =
        ["no such key", "asks for all devices", "claim constraint", "claim limit", "is invalid"];

    pub(crate) fn keywords(&self) -> &'static str {
        Self::KEYWORDS[match self {
            Self::MissingKey { .. } => 0,
            Self::AllOfUnusablePool { .. } => 1,
            Self::AllAgainstConstraint { .. } => 2,
            Self::TooManyDevices { .. } => 3,
            Self::InvalidPool { .. } => 4,
        }]
    }
}

#[derive(Clone, Debug)]
pub enum Interruption {
    Error(Arc<AllocationError>),
    /// The model cannot tell, for the reason in this clause.
    Undecided(Name),
}

impl From<AllocationError> for Interruption {
    fn from(error: AllocationError) -> Self {
        Self::Error(Arc::new(error))
    }
}

/// One device for one request.
pub(crate) struct Pick<'a> {
    pub claim: usize,
    pub request: usize,
    /// Which of the request's choices it serves.
    pub choice: usize,
    pool: usize,
    device: &'a Published,
    /// What it consumes of a device that stays free for others.
    share: Option<ResourceList>,
}

#[derive(Clone)]
enum Candidate<'a> {
    /// With the index of its pool. For `All`, it need not be free.
    Device(usize, &'a Published, bool),
    /// The search ends once it gets here, unless it has taken that device by then.
    Trap(Option<&'a Published>, Interruption),
}

/// Where the search is: a claim, a request and a choice.
type Place = (usize, usize, usize);

pub(crate) struct Search<'a> {
    site: &'a Site<'a>,
    claims: &'a [&'a Wanted],
    /// By claim, request and choice.
    candidates: Vec<Vec<Vec<Vec<Candidate<'a>>>>>,
    picks: Vec<Pick<'a>>,
    pub steps: usize,
}

impl<'a> Search<'a> {
    pub fn new(site: &'a Site<'a>, claims: &'a [&'a Wanted]) -> Self {
        Self { site, claims, candidates: Vec::new(), picks: Vec::new(), steps: 0 }
    }

    /// The devices, or `None` if there is no way to serve all claims.
    pub fn run(&mut self) -> Result<Option<Vec<Pick<'a>>>, Interruption> {
        for claim in self.claims {
            let prepare = |choices: &Vec<Arc<Choice>>| {
                choices.iter().map(|choice| self.candidates_for(claim, choice)).try_collect()
            };
            let candidates: Vec<Vec<_>> = claim.requests.iter().map(prepare).try_collect()?;
            let least =
                claim.requests.iter().zip(&candidates).filter_map(|(choices, candidates)| {
                    choices.iter().zip(candidates).map(|(choice, all)| needed(choice, all)).min()
                });
            let count = least.fold(0, usize::saturating_add);
            if count > CLAIM_LIMIT {
                return Err(AllocationError::TooManyDevices { claim: path(claim), count }.into());
            }
            self.candidates.push(candidates);
        }
        let succeeds = !self.is_hopeless() && self.serve_request(0, 0)?;
        Ok(succeeds.then(|| std::mem::take(&mut self.picks)))
    }

    fn candidates_for(
        &self,
        claim: &Wanted,
        choice: &Choice,
    ) -> Result<Vec<Candidate<'a>>, Interruption> {
        let site = self.site;
        let wants_all = choice.spec.exact_count().is_none();
        let mut all = Vec::new();
        for (index, pool) in site.pools.iter().enumerate() {
            match &pool.fault {
                Some(fault) if wants_all => {
                    let (claim, request) = (path(claim), choice.own_name().clone());
                    let (pool, fault) = (format!("{}/{}", pool.driver, pool.name), fault.clone());
                    return Err(
                        AllocationError::AllOfUnusablePool { claim, request, pool, fault }.into()
                    );
                }
                Some(_) if site.features.skips_unusable_pools => continue,
                Some(PoolFault::Invalid(why)) => {
                    let (driver, pool, why) = (pool.driver.clone(), pool.name.clone(), why.clone());
                    all.push(Candidate::Trap(
                        None,
                        AllocationError::InvalidPool { driver, pool, why }.into(),
                    ));
                    return Ok(all);
                }
                _ => {}
            }
            for device in &pool.devices {
                if let Outcome::Failed(failure) = &choice.selection.outcomes[device.serial as usize]
                {
                    let interruption = of_selector(failure, claim, choice, device);
                    if wants_all {
                        return Err(interruption);
                    }
                    // A device that is taken is passed over before any selector runs.
                    if choice.spec.admin_access || site.usage.consumed(device.id).is_some() {
                        all.push(Candidate::Trap(Some(device), interruption));
                    }
                    continue;
                }
                let standing = site.standing(choice, index, device);
                let is_free = standing == Standing::Free;
                if is_free || (wants_all && self.is_among_all(&standing, choice, device)) {
                    all.push(Candidate::Device(index, device, is_free));
                }
            }
        }
        Ok(all)
    }

    /// Whether a device that is not free is one of those that `All` has to get.
    fn is_among_all(&self, standing: &Standing, choice: &Choice, published: &Published) -> bool {
        let (features, device) = (self.site.features, published.device());
        let has_capacity = || {
            capacity::consumption(&choice.spec.capacity.requests, device).is_some_and(|mut all| {
                all.add(&self.site.usage.consumed(published.id).unwrap_or_default());
                capacity::holds(device, &all)
            })
        };
        !matches!(standing, Standing::OtherClass | Standing::Rejected(_))
            && (features.dra_device_binding_conditions || device.binding_conditions.is_empty())
            && (!features.dra_consumable_capacity
                || features.all_includes_small_devices
                || has_capacity())
    }

    /// Whether plain counting shows that the search fails, and that it meets no error on its way.
    fn is_hopeless(&self) -> bool {
        let requests = self.claims.iter().flat_map(|claim| &claim.requests);
        let requests = requests.zip(self.candidates.iter().flatten()).collect_vec();
        let (mut exclusive, mut wanted) = (Vec::new(), 0);
        let mut lacks_devices = false;
        for (choices, candidates) in requests {
            let has_trap = candidates.iter().flatten().any(|it| matches!(it, Candidate::Trap(..)));
            if has_trap || choices.iter().any(|it| it.spec.exact_count().is_none()) {
                return false;
            }
            let mut each = choices.iter().zip(candidates);
            lacks_devices |= each.all(|(choice, all)| all.len() < needed(choice, all));
            let devices = candidates.iter().flatten().filter_map(Candidate::device);
            if !choices.iter().any(|it| it.spec.admin_access)
                && !devices.clone().any(|it| self.site.is_shareable(it))
            {
                exclusive.extend(devices.map(|it| it.serial));
                wanted += choices.iter().filter_map(|it| it.spec.exact_count()).min().unwrap_or(0);
            }
        }
        lacks_devices || exclusive.into_iter().sorted_unstable().dedup().count() < wanted
    }

    /// Serves this request and all that follow it.
    fn serve_request(&mut self, claim: usize, request: usize) -> Result<bool, Interruption> {
        let Some(requests) = self.candidates.get(claim) else { return Ok(true) };
        let Some(choices) = requests.get(request).map(Vec::len) else {
            return self.serve_request(claim + 1, 0);
        };
        for choice in 0..choices {
            if self.serve_choice((claim, request, choice), 0, 0)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Goes on with a choice that `has` some devices, from the candidate at `start`.
    fn serve_choice(
        &mut self,
        place: Place,
        has: usize,
        start: usize,
    ) -> Result<bool, Interruption> {
        let (claim, request, index) = place;
        let choice = self.choice(place);
        let candidates = &self.candidates[claim][request][index];
        let count = needed(choice, candidates);
        if has >= count {
            return Ok(count > 0 && self.serve_request(claim, request + 1)?);
        }
        let missing = count - has;
        if self.picks.iter().filter(|pick| pick.claim == claim).count().saturating_add(missing)
            > CLAIM_LIMIT
        {
            return Ok(false);
        }
        let wants_all = choice.spec.exact_count().is_none();
        let has_trap = candidates.iter().any(|it| matches!(it, Candidate::Trap(..)));
        let tried = match wants_all {
            true => has..has + 1,
            false if has_trap => start..candidates.len(),
            false => start..(candidates.len() + 1).saturating_sub(missing),
        };
        let loses_place = wants_all && self.site.features.loses_subrequest_for_all;
        for at in tried {
            let (pool, device) = match self.candidates[claim][request][index][at].clone() {
                Candidate::Trap(Some(device), _) if self.is_picked(device, place) => continue,
                Candidate::Trap(_, interruption) => return Err(interruption),
                Candidate::Device(_, _, false) => continue,
                Candidate::Device(pool, device, true) => (pool, device),
            };
            if self.try_pick(place, pool, device)? {
                let (next, start) =
                    if loses_place { ((claim, request, 0), 0) } else { (place, at + 1) };
                if self.serve_choice(next, has + 1, start)? {
                    return Ok(true);
                }
                self.picks.pop();
            }
        }
        Ok(false)
    }

    fn choice(&self, (claim, request, choice): Place) -> &'a Choice {
        &self.claims[claim].requests[request][choice]
    }

    /// With `adminAccess`, a request can have what another claim has.
    fn is_picked(&self, device: &Published, place: Place) -> bool {
        let is_admin = self.choice(place).spec.admin_access;
        let mut same = self.picks.iter().filter(|pick| pick.device.id == device.id);
        same.any(|pick| pick.share.is_none() && (!is_admin || pick.claim == place.0))
    }

    /// Takes a free device, if it goes with those that were taken before.
    fn try_pick(
        &mut self,
        place: Place,
        pool: usize,
        device: &'a Published,
    ) -> Result<bool, Interruption> {
        self.steps += 1;
        if self.steps > STEPS {
            let why =
                format!("the search for its devices was given up after {STEPS} steps on one node");
            return Err(Interruption::Undecided(why.into()));
        }
        let (site, choice) = (self.site, self.choice(place));
        let of_pool = self.picks.iter().filter(|pick| pick.pool == pool).map(|pick| pick.device);
        if self.is_picked(device, place) || !site.has_counters_for(pool, device, of_pool) {
            return Ok(false);
        }
        let share = site.is_shareable(device).then(|| {
            capacity::consumption(&choice.spec.capacity.requests, device.device())
                .unwrap_or_default()
        });
        if let Some(mut all) = share.clone() {
            let earlier = self.picks.iter().filter(|pick| pick.device.id == device.id);
            earlier.filter_map(|pick| pick.share.as_ref()).for_each(|share| all.add(share));
            all.add(&site.usage.consumed(device.id).unwrap_or_default());
            if !capacity::holds(device.device(), &all) {
                return Ok(false);
            }
        }
        if let Some(attribute) = self.broken_constraint(place, device)? {
            if choice.spec.exact_count().is_some() {
                return Ok(false);
            }
            let (claim, request) = (path(self.claims[place.0]), choice.own_name().clone());
            let (device, attribute) = (device.to_string(), attribute.clone());
            return Err(AllocationError::AllAgainstConstraint {
                claim,
                request,
                device,
                attribute,
            }
            .into());
        }
        let (claim, request, choice) = place;
        self.picks.push(Pick { claim, request, choice, pool, device, share });
        Ok(true)
    }

    /// The attribute of a constraint that the device would break.
    fn broken_constraint(
        &self,
        place: Place,
        device: &'a Published,
    ) -> Result<Option<&'a Name>, Interruption> {
        let constraints = self.claims[place.0].constraints.iter();
        for constraint in constraints.filter(|it| self.choice(place).is_under(it)) {
            let name = constraint.attribute();
            let value = |it: &'a Published| it.device().attribute(name, &it.slice.spec.driver);
            let own = value(device);
            if own == Some(&Attribute::Other) {
                let why = format!("its constraint is on {name}, whose type is not implemented");
                return Err(Interruption::Undecided(why.into()));
            }
            let mut others = self.picks.iter().filter(|it| {
                it.claim == place.0
                    && self.choice((it.claim, it.request, it.choice)).is_under(constraint)
            });
            let must_match = !constraint.match_attribute.is_empty();
            if own.is_none() || others.any(|it| (value(it.device) == own) != must_match) {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}

impl<'a> Candidate<'a> {
    fn device(&self) -> Option<&'a Published> {
        if let Self::Device(_, device, _) = self { Some(device) } else { None }
    }
}

fn needed(choice: &Choice, candidates: &[Candidate]) -> usize {
    choice.spec.exact_count().unwrap_or(candidates.len())
}

fn path(claim: &Wanted) -> String {
    format!("{}/{}", claim.namespace, claim.name)
}

fn of_selector(
    SelectorFailure { is_in_class, index, failure }: &SelectorFailure,
    claim: &Wanted,
    choice: &Choice,
    device: &Published,
) -> Interruption {
    let class = is_in_class.then(|| choice.class.metadata.name.clone());
    match failure {
        Failure::MissingKey(key) => {
            let selectors =
                if *is_in_class { &choice.class.spec.selectors } else { &choice.spec.selectors };
            let (selector, key) = (selectors[*index].clone(), key.clone());
            let (claim, device) = (path(claim), device.to_string());
            AllocationError::MissingKey { claim, class, index: *index, selector, device, key }
                .into()
        }
        Failure::Undecided(why) => {
            let owner = class
                .map_or(format!("request {}", choice.path()), |it| format!("DeviceClass {it}"));
            Interruption::Undecided(format!("the selector of {owner} {why}").into())
        }
    }
}

impl Holding {
    /// What a claim holds once it has been given these of the picks, for a pod that has its node.
    pub(crate) fn of_picks(name: Name, claim: &Wanted, picks: &[&Pick], pod: &Arc<Pod>) -> Self {
        let is_local = |it: &Published| {
            !it.slice.spec.node_name.is_empty()
                || !it.device().node_name.is_empty()
                || it.device().binds_to_node
        };
        let selectors = picks.iter().flat_map(|it| {
            [&it.device.slice.spec.node_selector, &it.device.device().node_selector]
        });
        let terms = selectors.flatten().flat_map(|selector| selector.terms.first().cloned());
        let common = terms.reduce(|one, other| NodeSelectorTerm {
            expressions: one.expressions.into_iter().chain(other.expressions).collect(),
            fields: one.fields.into_iter().chain(other.fields).collect(),
            usable: one.usable && other.usable,
        });
        let taken =
            picks.iter().filter(|it| !claim.requests[it.request][it.choice].spec.admin_access);
        Self {
            namespace: claim.namespace.clone(),
            claim: name,
            pods: vec![pod.clone()],
            other_consumers: 0,
            nodes: match picks.iter().any(|pick| is_local(pick.device)) {
                true => Some(NodeSelector::only(&pod.node)),
                false => common.map(|term| NodeSelector { terms: vec![term] }),
            },
            devices: taken.map(|pick| (pick.device.id, pick.share.clone())).collect(),
        }
    }
}
