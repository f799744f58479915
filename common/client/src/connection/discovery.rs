//! Finds the version at which the server has a kind, where that is not the one we were written for.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use serde::de::DeserializeOwned;
use unstuck_core::objects::Kind;

use crate::{Connection, Error};

impl Connection {
    /// The kind at the version that discovery has found for it, if it had to be asked.
    pub(crate) fn served(&self, kind: Kind) -> Kind {
        self.discovered.borrow().get(&kind).copied().unwrap_or(kind)
    }

    /// Runs `request`, and once more if discovery then shows the kind at another version.
    pub(crate) async fn at_served_version<T>(
        &self,
        kind: Kind,
        request: impl AsyncFn(Kind) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let tried = self.served(kind);
        match request(tried).await {
            Err(error) if error.is_unknown_path() && !kind.group.is_empty() => {
                let found = self.discover(kind).await?.filter(|it| it.version != tried.version);
                let found = found.ok_or(error)?;
                self.discovered.borrow_mut().replace(found);
                request(found).await
            }
            outcome => outcome,
        }
    }

    /// The kind at our own version if that is served, and else at the one that the server prefers.
    async fn discover(&self, kind: Kind) -> Result<Option<Kind>, Error> {
        let Some(group) = self.document::<APIGroup>(&format!("/apis/{}", kind.group)).await? else {
            return Ok(None);
        };
        // The server lists them in its order of preference.
        let mut versions = Vec::from_iter(group.versions.into_iter().map(|it| it.version));
        versions.sort_by_key(|version| version != kind.version);
        // Kubernetes redesigns its own APIs while they are alpha, so we would misread those.
        versions.retain(|version| !(kind.group.ends_with(".k8s.io") && version.contains("alpha")));
        for version in versions {
            let path = format!("/apis/{}/{version}", kind.group);
            let served = self.document::<APIResourceList>(&path).await?.unwrap_or_default();
            if served.resources.iter().any(|resource| resource.name == kind.plural) {
                // A few bytes for each kind, which keep `Kind` a `Copy` type.
                return Ok(Some(Kind { version: version.leak(), ..kind }));
            }
        }
        Ok(None)
    }

    async fn document<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Error> {
        match self.get(path).await {
            Ok(body) => self.parsed(path, &body).map(Some),
            Err(error) if error.code() == Some(404) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
