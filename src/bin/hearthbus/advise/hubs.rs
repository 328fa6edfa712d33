//! Whether a hub can grow, and what its keys do before and after.

use std::collections::HashMap;
use std::rc::Rc;

use hearthbus::{HubDescription, Namespace, Tier};

use super::sample::Sample;
use super::spread::Spread;
use crate::Result;

pub struct HubAdvice {
    pub namespace: String,
    pub name: String,
    pub tier: Tier,
    pub partitions: usize,
    /// It is no more than `partitions` if the hub is already as large as was asked.
    pub grow_to: usize,
    /// Why the tier would refuse that growth.
    pub refusal: Option<String>,
    pub spread: Rc<Spread>,
}

pub struct HubAdviser<'a> {
    sample: &'a Sample,
    grow_to: Option<usize>,
    /// Hubs with the same count have the same spread, which is slow to work out for a large sample.
    spreads: HashMap<usize, Rc<Spread>>,
}

impl HubAdviser<'_> {
    pub fn new(sample: &Sample, grow_to: Option<usize>) -> HubAdviser<'_> {
        HubAdviser { sample, grow_to, spreads: HashMap::new() }
    }

    pub fn advise(&mut self, namespace: &Namespace, hub: &HubDescription) -> Result<HubAdvice> {
        let partitions = hub.partition_count();
        let grow_to = self.grow_to.unwrap_or(2 * partitions).max(partitions);
        let spread = self.spreads.entry(partitions);
        let spread = spread.or_insert_with(|| Spread::of(self.sample, partitions, grow_to).into());
        Ok(HubAdvice {
            namespace: namespace.name().to_owned(),
            name: hub.name().to_owned(),
            tier: namespace.tier(),
            partitions,
            grow_to,
            refusal: try_growth(namespace, hub, grow_to)?,
            spread: spread.clone(),
        })
    }
}

/// Grows the hub of a rehearsal, and then creates it anew, so that the next hub is judged alone.
fn try_growth(namespace: &Namespace, hub: &HubDescription, count: usize) -> Result<Option<String>> {
    if let Err(refusal) = namespace.grow_hub(hub.name(), count) {
        // The text starts with the error's kind and the hub's name, which add nothing here.
        let text = refusal.to_string();
        return Ok(Some(text.split_once(": ").map_or(&*text, |(_, cause)| cause).to_owned()));
    }
    namespace.delete_hub(hub.name())?;
    namespace.create_hub(hub.name(), hub.to_options())?;
    Ok(None)
}
