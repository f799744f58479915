//! The recorder and the committed corpus.

use std::collections::BTreeSet;
use std::mem;

use anyhow::Result;
use unstuck_harness::oracle::{self, FAMILIES, Recorder};

/// A second round sees whatever the first left behind in the cluster.
#[test]
fn every_family_records_the_same_case_twice() -> Result<()> {
    let mut recorder = Recorder::start()?;
    let mut round = || FAMILIES.iter().map(|family| recorder.record(family, 0)).collect();
    let (first, second): (Result<Vec<_>>, Result<Vec<_>>) = (round(), round());
    for (first, second) in first?.into_iter().zip(second?) {
        assert_eq!(first, second);
    }
    Ok(())
}

#[test]
fn the_corpus_has_several_verdicts_for_every_family() -> Result<()> {
    let cases = oracle::load(oracle::corpus())?;
    assert!(cases.len() >= 1000);
    assert_eq!(cases.iter().map(|case| &case.name).collect::<BTreeSet<_>>().len(), cases.len());
    // Only a pod that fits is scored.
    for family in FAMILIES.into_iter().filter(|family| *family != "scoring") {
        let own = cases.iter().filter(|case| case.family() == family);
        let mut verdicts: Vec<_> = own.map(|case| mem::discriminant(&case.expected)).collect();
        verdicts.dedup();
        assert!(verdicts.len() > 1, "{family}");
    }
    Ok(())
}
