//! A core's execution ports, and which of them an instruction takes.

use super::pipeline::Pipeline;
use crate::Error;
use itertools::Itertools;
use llvm::mc::Decoder;
use llvm::sched::{Resource, ResourceUse};
use regex::Regex;
use smallvec::SmallVec;

pub const MAX_PORTS: usize = 64;

/// A bit for each port.
pub type PortSet = u64;

/// So many cycles, on any of a set of ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub ports: PortSet,
    pub cycles: u16,
}

pub type Uses = SmallVec<[Use; 3]>;

#[derive(Debug)]
pub struct Units {
    /// Each kind of unit, and the ports that are of that kind.
    kinds: Vec<(String, PortSet)>,
    /// The ports of each of LLVM's resources, by id.
    resources: Vec<PortSet>,
    names: Vec<String>,
}

impl Units {
    pub fn new(decoder: &Decoder, pipeline: &Pipeline) -> Result<Self, Error> {
        let resources: Vec<Resource> = decoder.resources().collect();
        let (kinds, groups): (Vec<&Resource>, Vec<_>) = resources.iter().partition(|kind| kind.members.is_empty());
        let prefix = shared_prefix(&kinds);
        let mut units = Self { kinds: Vec::new(), resources: vec![0; resources.len() + 1], names: Vec::new() };
        for kind in kinds {
            units.resources[usize::from(kind.id)] = units.add(&kind.name[prefix..], kind.units, pipeline)?;
        }
        for group in groups {
            let ports = group.members.iter().fold(0, |ports, &member| ports | units.resources[member as usize]);
            units.resources[usize::from(group.id)] = ports;
        }
        for (count, name) in pipeline.extra_ports.iter().sorted().dedup_with_count() {
            units.add(name, count as u32, pipeline)?;
        }
        pipeline.port_counts.keys().try_for_each(|name| units.kind(name, "port_counts").map(drop))?;
        Ok(units)
    }

    fn add(&mut self, name: &str, count: u32, pipeline: &Pipeline) -> Result<PortSet, Error> {
        let (first, count) = (self.names.len(), pipeline.port_counts.get(name).copied().unwrap_or(count));
        if first + count as usize > MAX_PORTS {
            return Err(Error::CoreFile(format!("a core has at most {MAX_PORTS} ports")));
        }
        self.names.extend((0..count).map(|index| if count == 1 { name.into() } else { format!("{name}.{index}") }));
        let ports = (((1_u128 << count) - 1) << first) as PortSet;
        self.kinds.push((name.into(), ports));
        Ok(ports)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub fn counts(&self) -> impl Iterator<Item = (String, usize)> {
        self.kinds.iter().map(|(name, ports)| (name.clone(), ports.count_ones() as usize))
    }

    pub fn matching(&self, pattern: &Regex) -> PortSet {
        self.kinds.iter().filter(|(name, _)| pattern.is_match(name)).fold(0, |all, (_, ports)| all | ports)
    }

    /// Takes out the repeats of each use that LLVM lists under wider groups.
    pub fn own_uses(&self, listed: &[ResourceUse]) -> Uses {
        let convert = |listed: &ResourceUse| Use {
            ports: self.resources[usize::from(listed.resource)],
            cycles: listed.release.saturating_sub(listed.acquire),
        };
        let mut uses: Uses = listed.iter().map(convert).collect();
        uses.sort_by_key(|used| used.ports.count_ones());
        for index in 0..uses.len() {
            let narrow = uses[index];
            for wider in uses[index + 1..].iter_mut().filter(|wider| wider.ports & narrow.ports == narrow.ports) {
                wider.cycles = wider.cycles.saturating_sub(narrow.cycles);
            }
        }
        uses.retain(|used| used.cycles > 0 && used.ports != 0);
        uses
    }

    fn kind(&self, name: &str, within: &str) -> Result<PortSet, Error> {
        self.kinds.iter().find(|(known, _)| known == name).map(|&(_, ports)| ports).ok_or_else(|| {
            let known = self.kinds.iter().map(|(name, _)| name).join(", ");
            Error::CoreFile(format!("unknown port `{name}` in `{within}`; the core's ports are {known}"))
        })
    }

    /// Reads text such as `FP0|FP1*2 + Divider*9`.
    pub fn parse(&self, text: &str) -> Result<Uses, Error> {
        let term = |term: &str| {
            let (names, cycles) = term.split_once('*').unwrap_or((term, "1"));
            let cycles = cycles.trim().parse().ok().filter(|cycles| (1..=1000).contains(cycles));
            let cycles =
                cycles.ok_or_else(|| Error::CoreFile(format!("`*` needs a count from 1 to 1000 in `{text}`")))?;
            let ports =
                names.split('|').map(|name| self.kind(name.trim(), text)).fold_ok(0, |all, ports| all | ports)?;
            Ok(Use { ports, cycles })
        };
        // A kind whose count is 0 limits nothing.
        text.split('+').filter(|term| !term.trim().is_empty()).map(term).filter_ok(|used| used.ports != 0).collect()
    }

    /// The inverse of [`Self::parse`].
    pub fn print<'a>(&self, uses: impl IntoIterator<Item = &'a Use>) -> String {
        let term = |used: &Use| {
            let names = self.kinds.iter().filter(|(_, ports)| ports & used.ports != 0).map(|(name, _)| name).join("|");
            if used.cycles == 1 { names } else { format!("{names}*{}", used.cycles) }
        };
        uses.into_iter().map(term).join(" + ")
    }
}

/// The length of the model's own name, such as `Zn4` or `V2Unit`, at the start of each unit's.
fn shared_prefix(kinds: &[&Resource]) -> usize {
    let Some(first) = kinds.first() else { return 0 };
    let shared = |length: &usize| {
        kinds.iter().all(|kind| kind.name.len() > *length && kind.name[..*length] == first.name[..*length])
    };
    let length = (0..first.name.len()).take_while(shared).last().unwrap_or(0);
    // Keeps `Port0` from becoming `0`.
    first.name[..length].strip_suffix("Port").map_or(length, str::len)
}
