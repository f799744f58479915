//! Fills a snapshot from a live cluster with what an analysis asks for.

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use unstuck_core::objects::Kind;
use unstuck_core::snapshot::{Clock, Needs, Snapshot};

use crate::connection::ListCache;
use crate::{Connection, Error};

/// The API server is often already busy when someone needs us.
const CONCURRENT_LISTS: usize = 4;

pub async fn start(connection: &Connection) -> Result<Snapshot, Error> {
    let mut snapshot = Snapshot::default();
    snapshot.context = Some(connection.name().to_owned());
    snapshot.server_version = connection.version().await?;
    Ok(snapshot)
}

/// A snapshot of one cluster with the lists that `needs` asks for, round after round.
pub async fn gather(
    connection: &Connection,
    now: Option<Timestamp>,
    needs: impl Fn(&Snapshot) -> Result<(), Needs>,
) -> Result<Snapshot, Error> {
    let mut snapshot = Snapshot::default();
    snapshot.context = Some(connection.name().to_owned());
    until_answered(connection, &mut snapshot, now, &needs).await?;
    Ok(snapshot)
}

pub async fn until_answered<T>(
    connection: &Connection,
    snapshot: &mut Snapshot,
    now: Option<Timestamp>,
    analyse: &impl Fn(&Snapshot) -> Result<T, Needs>,
) -> Result<T, Error> {
    let cache = ListCache::default();
    loop {
        snapshot.clock =
            Some(Clock { now: now.unwrap_or_else(|| connection.server_time()), exact: true });
        let requests = match analyse(snapshot) {
            Ok(answer) => return Ok(answer),
            Err(needs) => needs.into_requests(),
        };
        let lists = stream::iter(requests)
            .map(|request| async { (connection.list(&request, &cache).await, request) });
        let mut lists = lists.buffer_unordered(CONCURRENT_LISTS);
        while let Some((answer, request)) = lists.next().await {
            let answer = match answer {
                Ok(list) => Ok(list),
                Err(error) if let Some(why) = error.forbidden() => Err(why),
                Err(error) if error.code() == Some(404) => Err(Snapshot::UNSERVED.to_owned()),
                Err(error) if request.may_fail && matches!(error.code(), Some(500..)) => {
                    Err(error.to_string())
                }
                Err(error) if request.kind.group == Kind::METRICS => Err(error.to_string()),
                Err(error) => return Err(error),
            };
            snapshot.answer(request, answer);
        }
    }
}
