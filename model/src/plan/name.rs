//! The one grammar of plan names: `vfLANES-icCOUNT-TAIL`, then `graph` for a plan of lanecost's own, then a word for
//! each further choice. A plan has one name, so the words keep the order of the tables here.

mod block;
mod fault;

use super::{
    Dispatch, Ending, FAMILIES, ForcedPlan, GraphPlan, MOST_DISPATCH, MOST_OUTER, MOST_PARTS, Memory, Plan, Reduction,
    Tail, Width,
};
use fault::{Fault, MOST_INTERLEAVE, MOST_LANES, number};
use std::{fmt, str::FromStr};

/// The word that tells lanecost's own plans from LLVM's.
const GRAPH: &str = "graph";
const FIXED_NAMES: [(Plan, &str); 3] = [(Plan::Scalar, "scalar"), (Plan::Slp, "slp"), (Plan::Llvm, "llvm")];

/// The third word, with what it asks of LLVM, by its place in [`Tail::usual`], and what it asks of the plan graph.
const TAILS: [(&str, Option<usize>, Ending); 5] = [
    ("scalarepilogue", Some(0), Ending::ScalarEpilogue),
    ("vectorepilogue", Some(1), Ending::NarrowerVectors),
    ("overlap", None, Ending::Overlap),
    ("maskedepilogue", Some(2), Ending::MaskedStep),
    ("folded", Some(3), Ending::Folded),
];

/// What a word after the third chooses.
#[derive(Clone, Copy, PartialEq)]
enum Choice {
    EpilogueWidth(Width),
    Memory(Memory),
    Reduction(Reduction),
    Dispatch(Dispatch),
    Aligned,
    UnitStride,
    ShortFactors,
    Rare,
    Stretches,
    ByLane,
    KeepSums,
    Jam(u32),
    Outer(u32),
    Part(u32),
    Rewrite(&'static str),
}

/// The choices that take no number. `gather`, `inloop` and `ordered` are also families of the plan graph's patterns.
const WORDS: [(Choice, &str); 13] = [
    (Choice::Memory(Memory::Interleaved), "interleaved"),
    (Choice::Memory(Memory::Gather), "gather"),
    (Choice::Memory(Memory::Scalarized), "scalarized"),
    (Choice::Reduction(Reduction::InLoop), "inloop"),
    (Choice::Reduction(Reduction::Ordered), "ordered"),
    (Choice::Aligned, "aligned"),
    (Choice::UnitStride, "unitstride"),
    (Choice::ShortFactors, "shortfactors"),
    (Choice::Rare, "rare"),
    (Choice::Stretches, "stretches"),
    (Choice::ByLane, "bylane"),
    (Choice::KeepSums, "keepsums"),
    (Choice::Outer(1), "outer"),
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown plan `{name}`: {fault}")]
pub struct UnknownPlan {
    name: String,
    fault: Fault,
}

impl ForcedPlan {
    fn choices(&self) -> Vec<Choice> {
        let epilogue = self.tail.width().filter(|_| !Tail::usual(self.width).contains(&self.tail));
        let memory = (self.memory != Memory::Preferred).then_some(Choice::Memory(self.memory));
        let reduction = (self.reduction != Reduction::Preferred).then_some(Choice::Reduction(self.reduction));
        [epilogue.map(Choice::EpilogueWidth), memory, reduction].into_iter().flatten().collect()
    }

    /// `None` for a choice that it cannot make.
    fn choose(&mut self, choice: Choice) -> Option<()> {
        match (choice, &mut self.tail) {
            (Choice::EpilogueWidth(new), Tail::VectorEpilogue(width) | Tail::MaskedEpilogue(width)) => *width = new,
            (Choice::Memory(memory), _) => self.memory = memory,
            (Choice::Reduction(reduction), _) => self.reduction = reduction,
            _ => return None,
        }
        Some(())
    }
}

impl GraphPlan {
    fn choices(&self) -> Vec<Choice> {
        let schedule = [
            self.dispatch.map(Choice::Dispatch),
            self.aligned.then_some(Choice::Aligned),
            self.unit_stride.then_some(Choice::UnitStride),
            self.short_factors.then_some(Choice::ShortFactors),
            self.rare.then_some(Choice::Rare),
            self.stretches.then_some(Choice::Stretches),
            self.by_lane.then_some(Choice::ByLane),
            self.keeps_sums.then_some(Choice::KeepSums),
            (self.jam > 1).then_some(Choice::Jam(self.jam)),
            (self.outer > 0).then_some(Choice::Outer(self.outer)),
            (self.part > 0).then_some(Choice::Part(self.part)),
        ];
        schedule.into_iter().flatten().chain(self.rewrites.iter().copied().map(Choice::Rewrite)).collect()
    }

    /// `None` for a choice that it cannot make.
    fn choose(&mut self, choice: Choice) -> Option<()> {
        match choice {
            Choice::Dispatch(dispatch) => self.dispatch = Some(dispatch),
            Choice::Aligned => self.aligned = true,
            Choice::UnitStride => self.unit_stride = true,
            Choice::ShortFactors => self.short_factors = true,
            Choice::Rare => self.rare = true,
            Choice::Stretches => self.stretches = true,
            Choice::ByLane => self.by_lane = true,
            Choice::Part(number) if self.outer > 0 => self.part = number,
            Choice::KeepSums => self.keeps_sums = true,
            Choice::Jam(count) => self.jam = count,
            Choice::Outer(levels) => self.outer = levels,
            Choice::Rewrite(family) if !self.rewrites.contains(&family) => self.rewrites.push(family),
            _ => return None,
        }
        Some(())
    }
}

fn width(text: &str) -> Result<Width, Fault> {
    let lanes = text.strip_prefix('x').unwrap_or(text).parse().ok();
    let lanes = lanes.filter(|lanes: &u32| lanes.is_power_of_two() && *lanes <= MOST_LANES).ok_or(Fault::Width)?;
    Ok(Width { lanes, scalable: text.starts_with('x') })
}

impl Choice {
    fn read(word: &str, is_graph: bool) -> Result<Self, Fault> {
        let family = FAMILIES.iter().find(|&&family| is_graph && family == word).map(|&it| Ok(Self::Rewrite(it)));
        let limit = |prefix, kind: fn(u32) -> Dispatch| {
            Some(number(word, prefix, 1, MOST_DISPATCH)?.map(kind).map(Self::Dispatch))
        };
        family
            .or_else(|| WORDS.iter().find(|(_, known)| *known == word).map(|&(choice, _)| Ok(choice)))
            .or_else(|| Some(width(word.strip_prefix("evf")?).map(Self::EpilogueWidth)))
            .or_else(|| limit("upto", Dispatch::Masked))
            .or_else(|| limit("scalarto", Dispatch::Scalar))
            .or_else(|| Some(number(word, "jam", 2, 4)?.map(Self::Jam)))
            .or_else(|| Some(number(word, "outer", 2, MOST_OUTER)?.map(Self::Outer)))
            .or_else(|| Some(number(word, "part", 1, MOST_PARTS)?.map(Self::Part)))
            .unwrap_or_else(|| Err(Fault::Choice(word.into())))
    }
}

fn read(name: &str) -> Result<Plan, Fault> {
    if let Some((plan, _)) = FIXED_NAMES.into_iter().find(|(_, known)| *known == name) {
        return Ok(plan);
    }
    let words: Vec<_> = name.split('-').collect();
    let [first, second, third, ref rest @ ..] = words[..] else { return Err(Fault::Form) };
    let width = width(first.strip_prefix("vf").ok_or(Fault::Form)?)?;
    let interleave = number(second, "ic", 1, MOST_INTERLEAVE).ok_or(Fault::Form)??;
    if let Some(plan) = block::read(width, interleave, third, rest).transpose()? {
        return if plan.to_string() == name { Ok(Plan::Block(plan)) } else { Err(Fault::Order(plan.to_string())) };
    }
    let &(_, tail, ending) = TAILS.iter().find(|(word, ..)| *word == third).ok_or(Fault::Tail)?;
    if let [GRAPH, choices @ ..] = rest {
        let mut plan = GraphPlan::new(width, interleave, ending);
        for &word in choices {
            plan.choose(Choice::read(word, true)?).ok_or_else(|| Fault::Choice(word.into()))?;
        }
        return if plan.to_string() == name { Ok(Plan::Own(plan)) } else { Err(Fault::Order(plan.to_string())) };
    }
    let mut plan = ForcedPlan::new(width, interleave, Tail::usual(width)[tail.ok_or(Fault::Tail)?]);
    for &word in rest {
        plan.choose(Choice::read(word, false)?).ok_or_else(|| Fault::Choice(word.into()))?;
    }
    if interleave.is_power_of_two() { Ok(Plan::Forced(plan)) } else { Err(Fault::Interleave) }
}

impl fmt::Display for Width {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", if self.scalable { "x" } else { "" }, self.lanes)
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::EpilogueWidth(width) => write!(formatter, "evf{width}"),
            Self::Dispatch(Dispatch::Masked(limit)) => write!(formatter, "upto{limit}"),
            Self::Dispatch(Dispatch::Scalar(limit)) => write!(formatter, "scalarto{limit}"),
            Self::Jam(count) => write!(formatter, "jam{count}"),
            Self::Outer(levels @ 2..) => write!(formatter, "outer{levels}"),
            Self::Part(number) => write!(formatter, "part{number}"),
            Self::Rewrite(family) => formatter.write_str(family),
            plain => formatter.write_str(WORDS.iter().find(|(choice, _)| choice == plain).expect("it has a word").1),
        }
    }
}

impl fmt::Display for ForcedPlan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let kind = std::mem::discriminant;
        let is_meant = |place: usize| kind(&Tail::usual(self.width)[place]) == kind(&self.tail);
        let (tail, ..) = TAILS.iter().find(|(_, place, _)| place.is_some_and(is_meant)).expect("each tail has a word");
        write!(formatter, "vf{}-ic{}-{tail}", self.width, self.interleave)?;
        self.choices().iter().try_for_each(|choice| write!(formatter, "-{choice}"))
    }
}

impl fmt::Display for GraphPlan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (tail, ..) = TAILS.iter().find(|(.., ending)| *ending == self.ending).expect("each ending has a word");
        write!(formatter, "vf{}-ic{}-{tail}-{GRAPH}", self.width, self.interleave)?;
        self.choices().iter().try_for_each(|choice| write!(formatter, "-{choice}"))
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Forced(plan) => formatter.pad(&plan.to_string()),
            Self::Own(plan) => formatter.pad(&plan.to_string()),
            Self::Block(plan) => formatter.pad(&plan.to_string()),
            fixed => formatter.pad(FIXED_NAMES.iter().find(|(plan, _)| plan == fixed).expect("it has a name").1),
        }
    }
}

impl FromStr for Plan {
    type Err = UnknownPlan;

    fn from_str(name: &str) -> Result<Self, UnknownPlan> {
        read(name).map_err(|fault| UnknownPlan { name: name.into(), fault })
    }
}

impl FromStr for GraphPlan {
    type Err = UnknownPlan;

    fn from_str(name: &str) -> Result<Self, UnknownPlan> {
        let Plan::Own(plan) = name.parse()? else { return Err(UnknownPlan { name: name.into(), fault: Fault::Form }) };
        Ok(plan)
    }
}

impl From<UnknownPlan> for crate::Error {
    fn from(unknown: UnknownPlan) -> Self {
        Self::Usage(unknown.to_string())
    }
}

impl TryFrom<String> for Plan {
    type Error = UnknownPlan;

    fn try_from(name: String) -> Result<Self, UnknownPlan> {
        name.parse()
    }
}

impl From<Plan> for String {
    fn from(plan: Plan) -> Self {
        plan.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_reads_back_as_itself() {
        for name in [
            "scalar",
            "vf8-ic2-folded",
            "vfx4-ic1-maskedepilogue",
            "vf16-ic4-vectorepilogue-evf4",
            "vfx8-ic2-vectorepilogue-evfx2-gather-inloop",
            "vf8-ic8-vectorepilogue-graph-outer",
            "vf4-ic1-folded-graph-outer2",
            "vf4-ic1-overlap-graph-rare-stretches-bylane-outer-part2",
            "vf8-ic3-overlap-graph-unitstride-shortfactors-gather",
            "vfx4-ic2-folded-graph-scalarto7-aligned-jam2-narrow-dot",
        ] {
            assert_eq!(name.parse::<Plan>().unwrap().to_string(), name);
        }
    }

    #[test]
    fn nonsense_is_refused() {
        let forced = ["", "vf8", "vf3-ic1-folded", "vf8-ic0-folded", "vf8-ic3-folded", "vf128-ic1-folded", "Llvm"];
        let mixed = ["vf8-ic1-folded-evf4", "vf8-ic1-overlap", "vf8-ic1-folded-aligned", "vf8-ic1-sideways-graph"];
        let choices = [
            "upto0",
            "upto99999",
            "jam1",
            "outer1",
            "dot-dot",
            "dot-upto8",
            "upto8-upto16",
            "scalarized",
            "part1",
            "magic",
            "",
        ];
        let own = choices.map(|choices| format!("vf8-ic1-folded-graph-{choices}"));
        for name in forced.into_iter().chain(mixed).chain(own.iter().map(String::as_str)) {
            assert!(name.parse::<Plan>().is_err(), "{name}");
        }
    }

    #[test]
    fn steps_scale_with_the_vector_length() {
        assert_eq!("vfx4-ic2-vectorepilogue".parse::<Plan>().unwrap().steps(512), [32, 4]);
    }
}
