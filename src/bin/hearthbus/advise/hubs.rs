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
    pub grow_to: usize,
    /// Why the tier would refuse that growth.
    pub refusal: Option<String>,
    pub spread: Rc<Spread>,
}

pub struct HubAdviser<'a> {
    sample: &'a Sample,
    grow_to: Option<usize>,
    /// Hubs with the same counts have the same spread, which is slow to work out for a large sample.
    spreads: HashMap<(usize, usize), Rc<Spread>>,
}

impl HubAdviser<'_> {
    pub fn new(sample: &Sample, grow_to: Option<usize>) -> HubAdviser<'_> {
        HubAdviser { sample, grow_to, spreads: HashMap::new() }
    }

    pub fn advise(&mut self, namespace: &Namespace, hub: &HubDescription) -> Result<HubAdvice> {
        let partitions = hub.partition_count();
        let grow_to = match self.grow_to {
            Some(count) => count,
            None => default_growth(namespace, hub)?,
        };
        let spread = self.spreads.entry((partitions, grow_to));
        let spread = spread
            .or_insert_with(|| Spread::of(self.sample, partitions, grow_to.max(partitions)).into());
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

/// Twice the hub's count, or the most below that which its tier allows.
fn default_growth(namespace: &Namespace, hub: &HubDescription) -> Result<usize> {
    let doubled = 2 * hub.partition_count();
    for count in (hub.partition_count() + 1..=doubled).rev() {
        if try_growth(namespace, hub, count)?.is_none() {
            return Ok(count);
        }
    }
    Ok(doubled)
}

/// Grows the hub of a rehearsal, and then creates it anew, so that the next hub is judged alone.
fn try_growth(namespace: &Namespace, hub: &HubDescription, count: usize) -> Result<Option<String>> {
    if count <= hub.partition_count() {
        return Ok(Some(format!(
            "it has {} already, and a hub never shrinks",
            hub.partition_count()
        )));
    }
    if let Err(refusal) = namespace.grow_hub(hub.name(), count) {
        // The text starts with the error's kind and the hub's name, which add nothing here.
        let text = refusal.to_string();
        return Ok(Some(text.split_once(": ").map_or(&*text, |(_, cause)| cause).to_owned()));
    }
    namespace.delete_hub(hub.name())?;
    namespace.create_hub(hub.name(), hub.to_options())?;
    Ok(None)
}
