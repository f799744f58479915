//! An object of any kind. Tables hold these, so that their code is compiled once for all kinds.

use std::any::Any;
use std::sync::Arc;

use jiff::Timestamp;

use super::{DecodeContext, DecodeError, Object};
use crate::Name;

/// The part of [`Object`] that a table needs, in a form that allows `dyn`.
pub(super) trait AnyObject: Any + Send + Sync {
    fn key(&self) -> (&Name, &Name);
    fn last_event(&self) -> Option<Timestamp>;
    fn outlives_list(&self, version: &str) -> bool;
    fn is_partial(&self) -> bool;
    fn completes(&self, partial: &Row) -> bool;
}

impl<T: Object> AnyObject for Arc<T> {
    fn key(&self) -> (&Name, &Name) {
        T::key(self)
    }

    fn last_event(&self) -> Option<Timestamp> {
        T::last_event(self)
    }

    fn outlives_list(&self, version: &str) -> bool {
        T::outlives_list(self, version)
    }

    fn is_partial(&self) -> bool {
        T::is_partial(self)
    }

    fn completes(&self, partial: &Row) -> bool {
        partial.downcast().is_some_and(|partial| T::completes(self, partial))
    }
}

#[derive(Clone)]
pub struct Row(pub(super) Arc<dyn AnyObject>);

impl Row {
    pub(crate) fn new<T: Object>(object: Arc<T>) -> Self {
        Self(Arc::new(object))
    }

    pub(super) fn from_json<T: Object>(
        json: &str,
        context: &mut DecodeContext,
    ) -> Result<Self, DecodeError> {
        Ok(Self::new(Arc::new(T::decode(json, context)?)))
    }

    pub(super) fn from_protobuf<T: Object>(
        message: &[u8],
        context: &mut DecodeContext,
    ) -> Result<Self, DecodeError> {
        let decode = T::PROTOBUF.ok_or_else(|| DecodeError("only JSON was asked for".into()))?;
        Ok(Self::new(Arc::new(decode(message, context)?)))
    }

    pub(crate) fn downcast<T: Object>(&self) -> Option<&Arc<T>> {
        (self.0.as_ref() as &dyn Any).downcast_ref()
    }

    pub(super) fn key(&self) -> (Name, Name) {
        let (namespace, name) = self.0.key();
        (namespace.clone(), name.clone())
    }
}
