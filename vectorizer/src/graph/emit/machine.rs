//! Calls the target's own instructions, one register at a time.

use crate::graph::code::Builder;
use crate::graph::patterns::{Form, Instruction};
use llvm::ir::{Type, Value};

#[derive(Clone, Copy)]
pub struct Machine<'a, 'm> {
    pub ir: &'a Builder<'m>,
    pub register_bits: u32,
}

impl<'m> Machine<'_, 'm> {
    /// The lanes in the smallest register that holds `lanes` of `bits`, or else in the largest.
    pub(super) fn register_lanes(&self, bits: u32, lanes: u32) -> u32 {
        (lanes * bits).next_power_of_two().clamp(128, self.register_bits) / bits
    }

    /// For each register's worth of lanes, the operands.
    fn registers(&self, operands: &[Value<'m>]) -> Vec<Vec<Value<'m>>> {
        let lanes = self.register_lanes(operands[0].ty().bits(), operands[0].lanes());
        let pieces: Vec<_> = operands.iter().map(|&operand| self.ir.split(operand, lanes)).collect();
        (0..pieces[0].len()).map(|index| pieces.iter().map(|of_operand| of_operand[index]).collect()).collect()
    }

    /// The same lanes, through which the optimiser cannot merge shuffles.
    pub fn opaque(&self, vector: Value<'m>) -> Value<'m> {
        let registers: Vec<_> = self.registers(&[vector]).into_iter().map(|it| self.ir.opaque(it[0])).collect();
        self.ir.slice(self.ir.concat(&registers), 0, vector.lanes())
    }

    /// Makes a call as `Instruction::call` spells it.
    fn invoke(&self, call: &str, result: Type<'m>, operands: &[Value<'m>], sum: Value<'m>) -> Value<'m> {
        let (names, pattern) = call.split_once(' ').unwrap_or((call, "a b"));
        let size = (operands[0].lanes() * operands[0].ty().bits() / 128).ilog2() as usize;
        let name = names.split('|').nth(size).expect("an instruction has a name for each size of register");
        let argument = |word| match word {
            "a" => operands[0],
            "b" => operands[1],
            "#b" => self.ir.resize(self.ir.extract(operands[1], self.ir.int(32, 0)), 32, false),
            "sum" => sum,
            "zero" => result.zero(),
            "all" => result.with_bits(1).integer(-1),
            number => self.ir.int(32, number.parse::<i64>().expect("other arguments are numbers")),
        };
        self.ir.call(name, result, &pattern.split(' ').map(argument).collect::<Vec<_>>())
    }

    /// Calls an instruction on each register, for a result with `bits` in each of `lanes(of the operands)` lanes.
    fn each_register(&self, call: &str, operands: &[Value<'m>], bits: u32, lanes: impl Fn(u32) -> u32) -> Value<'m> {
        let invoke = |operands: Vec<Value<'m>>| {
            let result = operands[0].ty().with_bits(bits).with_lanes(lanes(operands[0].lanes()));
            self.invoke(call, result, &operands, result.zero())
        };
        let results: Vec<_> = self.registers(operands).into_iter().map(invoke).collect();
        self.ir.slice(self.ir.concat(&results), 0, lanes(operands[0].lanes()))
    }

    pub fn instruction(&self, instruction: &Instruction, operands: &[Value<'m>]) -> Value<'m> {
        let (ir, call, lanes) = (self.ir, instruction.call, operands[0].lanes());
        let bits = instruction.form.result_bits(operands[0].ty().bits());
        match instruction.form {
            Form::Pairs => {
                let paired = [0, 1].map(|side| ir.interleave(&[operands[side], operands[side + 2]]));
                self.each_register(call, &paired, bits, |lanes| lanes / 2)
            }
            Form::SpreadPairs => ir.concat(&[0, 1].map(|odd| {
                let source = |lane: u32| lane / 2 * 2 + odd + lane % 2 * lanes;
                let paired = [0, 1].map(|side| ir.shuffle(operands[side], operands[side + 2], (0..lanes).map(source)));
                self.each_register(call, &paired, bits, |lanes| lanes / 2)
            })),
            Form::Neighbours(count) => self.each_register(call, operands, bits, |lanes| lanes / count),
            Form::Halves(top) => {
                ir.concat(&[call, top].map(|call| self.each_register(call, operands, bits, |it| it / 2)))
            }
            Form::Merge(top) => {
                let merge = |halves: Vec<Value<'m>>| {
                    let result = halves[0].ty().with_bits(bits).with_lanes(2 * halves[0].lanes());
                    self.invoke(top, result, &halves[1..], self.invoke(call, result, &halves, result.poison()))
                };
                let merged: Vec<_> = self.registers(&ir.split(operands[0], lanes / 2)).into_iter().map(merge).collect();
                ir.slice(ir.concat(&merged), 0, lanes)
            }
            Form::Pack => {
                let pack = |pair: &[Vec<Value<'m>>]| {
                    let (first, block) = (pair[0][0], 64 / bits);
                    let result = first.ty().with_bits(bits).with_lanes(2 * first.lanes());
                    let packed = self.invoke(call, result, &[first, pair[pair.len() - 1][0]], result.poison());
                    // Each 128 bits of the result take a block from the first operand and then one from the second.
                    let source = |lane: u32| {
                        lane % first.lanes() / block * 2 * block + lane / first.lanes() * block + lane % block
                    };
                    ir.pick(packed, (0..packed.lanes()).map(source))
                };
                ir.slice(ir.concat(&self.registers(operands).chunks(2).map(pack).collect::<Vec<_>>()), 0, lanes)
            }
            _ => self.each_register(call, operands, bits, |lanes| lanes),
        }
    }

    /// x86 widens the low halves of all of a register's 128-bit parts, and then their high halves. Narrowing undoes that,
    /// so what comes between is best left in that order. Gives the lane that each place then holds.
    pub fn unpacked_order(&self, lanes: u32, bits: u32) -> impl Iterator<Item = u32> + use<> {
        let (register, half) = (self.register_lanes(bits, lanes), 64 / bits);
        (0..lanes).map(move |place| {
            let (within, side) = (place % (register / 2), place % register / (register / 2));
            place / register * register + within / half * 2 * half + side * half + within % half
        })
    }

    /// An instruction of the form `Pairs` on whole registers, with its result in that order.
    pub fn unpacked_pairs(&self, instruction: &Instruction, operands: &[Value<'m>]) -> Value<'m> {
        let (bits, mut results) = (operands[0].ty().bits(), Vec::new());
        for operands in self.registers(operands) {
            let lanes = operands[0].lanes();
            for half in self.unpacked_order(lanes, bits).collect::<Vec<_>>().chunks(lanes as usize / 2) {
                let sources = || half.iter().flat_map(|&lane| [lane, lanes + lane]);
                let paired = [0, 1].map(|side| self.ir.shuffle(operands[side], operands[side + 2], sources()));
                results.push(self.each_register(instruction.call, &paired, 2 * bits, |lanes| lanes / 2));
            }
        }
        self.ir.concat(&results)
    }

    /// What an instruction that accumulates keeps its sum in, given the types of that sum and of an operand.
    pub fn accumulator(&self, instruction: &Instruction, sum: Type<'m>, operand: Type<'m>) -> Type<'m> {
        let lanes = self.register_lanes(operand.bits(), operand.lanes()) * operand.bits() / sum.bits();
        if matches!(instruction.form, Form::Across(..) | Form::Scalar(_)) {
            sum
        } else {
            sum.vector_of(lanes, operand.is_scalable())
        }
    }

    pub fn accumulate(&self, instruction: &Instruction, operands: &[Value<'m>], part: usize, slots: &mut [Value<'m>]) {
        let ir = self.ir;
        // A short vector is loaded already extended, so it must not be filled up.
        let is_short =
            matches!(instruction.form, Form::Across(..)) && operands[0].lanes() * operands[0].ty().bits() < 128;
        let registers = if is_short { vec![operands.to_vec()] } else { self.registers(operands) };
        for (index, operands) in registers.iter().enumerate() {
            let sum = &mut slots[(part * registers.len() + index) % slots.len()];
            let call = || self.invoke(instruction.call, sum.ty(), operands, *sum);
            *sum = match instruction.form {
                Form::Partial(_) => ir.add(*sum, call()),
                // A pair's sum can be 2^31, so only its negation is sure to fit in 32 signed bits.
                Form::LongPairs => {
                    let pairs = self.each_register(instruction.call, operands, 32, |lanes| lanes / 2);
                    let [even, odd] = ir.halves(ir.sub(pairs.ty().zero(), pairs), true);
                    ir.sub(*sum, ir.add(even, odd))
                }
                Form::Across(bits, signed) => {
                    let extended = operands.iter().map(|&operand| ir.resize(operand, bits, signed));
                    let terms = extended.reduce(|left, right| ir.mul(left, right)).expect("there is an operand");
                    ir.add(*sum, ir.call("vector.reduce.add", sum.ty(), &[terms]))
                }
                Form::EvenAndOdd(signed) => {
                    let [left, right] = [0, 1].map(|side| ir.halves(operands[side], signed));
                    ir.add(*sum, ir.add(ir.mul(left[0], right[0]), ir.mul(left[1], right[1])))
                }
                _ => call(),
            };
        }
    }
}
