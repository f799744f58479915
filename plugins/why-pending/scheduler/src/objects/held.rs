//! What a kubelet says that a pod holds, which differs from its spec during an in-place resize.

use unstuck_core::Name;
use unstuck_core::objects::ResourceList;

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Held {
    /// Whether the node has refused the resize for good.
    pub is_infeasible: bool,
    /// Without that, only the containers that hold something other than their spec asks for.
    pub containers: Vec<HeldByContainer>,
    /// The pod's own `allocatedResources`.
    pub allocated: ResourceList,
    /// The requests of the pod's own `status.resources`.
    pub actual: Option<ResourceList>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct HeldByContainer {
    pub name: Name,
    pub allocated: ResourceList,
    pub actual: Option<ResourceList>,
}

impl Held {
    pub fn container(&self, name: &Name) -> Option<&HeldByContainer> {
        self.containers.iter().find(|container| container.name == *name)
    }

    /// The most of each resource that was granted or is in effect, or that is `wanted` unless the
    /// node has refused that.
    pub fn greatest(
        &self,
        wanted: &ResourceList,
        allocated: &ResourceList,
        actual: &ResourceList,
    ) -> ResourceList {
        let mut most = actual.clone();
        most.raise_to(allocated);
        if !self.is_infeasible {
            most.raise_to(wanted);
        }
        most
    }
}
