//! The graph as text.

use super::{Graph, Id, Layout, Method, Op, Roots, Scalar};
use itertools::Itertools;
use std::fmt;

impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(formatter, "i{bits}"),
            Self::Float(bits) => write!(formatter, "f{bits}"),
            Self::Pointer(_) => formatter.write_str("ptr"),
        }
    }
}

impl Op {
    /// The name by which patterns know it.
    pub fn name(self) -> String {
        let access = |name, layout: Layout| format!("{name}{}", if layout.reversed { "-reversed" } else { "" });
        match self {
            Self::Constant(_) | Self::Outer(_) | Self::Expression(_) => "invariant".into(),
            Self::Fetch(_) => "fetch".into(),
            Self::Active => "active".into(),
            Self::Induction => "induction".into(),
            Self::Previous => "previous".into(),
            Self::Lane(lane) => lane.name().into(),
            Self::Custom(_) => "custom".into(),
            Self::Offset(scale) => format!("offset*{scale}"),
            Self::Load(layout) => access("load", layout),
            Self::Store(layout) => access("store", layout),
            Self::Gather(_) => "gather".into(),
            Self::Repeated { shift, .. } => format!("load-each-{}-times", 1 << shift),
            Self::Held(index) => format!("held{index}"),
            Self::Scatter(_) => "scatter".into(),
            Self::Field(index) => format!("field{index}"),
            Self::Table(index) => format!("table{index}"),
            Self::Span(lanes) => format!("load{lanes}"),
            Self::Pick(number) => format!("pick{number}"),
            Self::Constants(number) => format!("constants{number}"),
            Self::Whole => "whole".into(),
            Self::Interleave => "interleave".into(),
            Self::Spread { signed } => format!("{}spread", if signed { "s" } else { "z" }),
            Self::Collect => "collect".into(),
            Self::Machine(instruction) => instruction.name.into(),
            Self::Start(index) => format!("start{index}"),
            Self::Reduce(lane, Method::AfterLoop) => format!("{}-all", lane.name()),
            Self::Reduce(lane, Method::Shuffles) => format!("{}-all-by-shuffles", lane.name()),
            Self::Reduce(lane, Method::InLoop) => format!("{}-all-in-loop", lane.name()),
            Self::Ordered => "ordered".into(),
            Self::Last => "last".into(),
            Self::Scan(lane) => format!("{}-so-far", lane.name()),
            Self::Compact(_) => "compact".into(),
            Self::Tally => "tally".into(),
            Self::Count => "count".into(),
            Self::Escape => "escape".into(),
            Self::Pinned(_) => "address".into(),
            Self::Enter(number) => format!("enter-loop{number}"),
            Self::Leave(number) => format!("leave-loop{number}"),
            Self::Turn(number) => format!("turn-of-loop{number}"),
            Self::Running(number) => format!("running-in-loop{number}"),
            Self::Current(number, slot) => format!("slot{slot}-in-loop{number}"),
            Self::Final(number, slot) => format!("slot{slot}-after-loop{number}"),
        }
    }
}

impl Graph {
    /// One line for each node but the constants, operands first.
    pub fn print(&self, roots: &Roots) -> String {
        let listed: Vec<_> =
            self.live(roots).into_iter().filter(|&id| !matches!(self[id].op, Op::Constant(_))).collect();
        let name = |&id: &Id| match (self.as_integer(id), self.as_float(id)) {
            (Some(value), _) if self.bits(id) == 1 => (value != 0).to_string(),
            (Some(value), _) => value.to_string(),
            (_, Some(value)) => format!("{value:?}"),
            _ => format!("v{}", listed.partition_point(|&each| each < id)),
        };
        let line = |id: &Id| {
            let node = &self[*id];
            let is_effect = matches!(node.op, Op::Store(_) | Op::Scatter(_) | Op::Tally | Op::Enter(_) | Op::Leave(_));
            let result = if is_effect { String::new() } else { format!("{} = ", name(id)) };
            let lanes = Some(self.factor(*id)).filter(|&factor| factor > 1).map(|factor| format!("x{factor}"));
            let operands = match node.op {
                Op::Outer(number) => self.names[number].clone(),
                _ => node.args.iter().map(name).join(", "),
            };
            format!("{result}{} {}{} {operands}", node.op.name(), node.ty, lanes.unwrap_or_default()).trim_end().into()
        };
        let results = roots.results.iter().enumerate().map(|(index, id)| format!("result{index} = {}", name(id)));
        listed.iter().map(line).chain(results).map(|line: String| line + "\n").collect()
    }
}
