//! Armv8.1-M's low-overhead loops.

use super::registers::Gpr;
use super::state::{Arm, Core, emulate};
use super::syntax::Syntax;
use crate::Error;
use crate::lanes::Width;
use crate::machine::guest::Route;

/// `ldr pc, [sp, #-4]`. Setting the PC from a hook would make Unicorn leave its translated code, and a
/// conditional branch would need the guest's flags; the word below the stack pointer belongs to no one.
const JUMP_THROUGH_STACK: [u8; 4] = [0x5d, 0xf8, 0x04, 0xfc];

pub fn route(syntax: &Syntax, end: u64) -> Option<Route<Arm>> {
    let lanes = syntax.types.first().map(|lane| lane.width);
    let start = move |cpu: &mut Core, count| {
        Gpr::LR.set(cpu, count);
        cpu.state.predication.tail = lanes.or(cpu.state.predication.tail);
    };
    let target = syntax.immediate(syntax.count().saturating_sub(1));
    Some(match syntax.mnemonic.as_str() {
        "dls" | "dlstp" => {
            let count = syntax.gpr(1)?;
            emulate(move |cpu| start(cpu, count.get(cpu)))
        }
        "wls" | "wlstp" => {
            let count = syntax.gpr(1)?;
            branch(target?, end, move |cpu| {
                let count = count.get(cpu);
                if count != 0 {
                    start(cpu, count);
                }
                Ok(count == 0)
            })
        }
        "le" => {
            let counted = syntax.count() == 2;
            branch(target?, end, move |cpu| match cpu.state.predication.tail {
                Some(_) => Err(Error::Exception("ended a tail-predicated loop with `le`".into())),
                None => Ok(!counted || count_down(cpu, 1)),
            })
        }
        "letp" => branch(target?, end, |cpu| {
            let step = cpu.state.predication.tail.map_or(1, |width: Width| width.lanes(16));
            let again = count_down(cpu, step as u32);
            cpu.state.predication.tail.take_if(|_| !again);
            Ok(again)
        }),
        "lctp" => emulate(|cpu| cpu.state.predication.tail = None),
        _ => return None,
    })
}

/// Whether another iteration remains. The last one leaves LR as it is.
fn count_down(cpu: &mut Core, step: u32) -> bool {
    let left = Gpr::LR.get(cpu);
    if left > step {
        Gpr::LR.set(cpu, left - step);
    }
    left > step
}

fn branch(target: i64, end: u64, taken: impl Fn(&mut Core) -> Result<bool, Error> + 'static) -> Route<Arm> {
    let action = move |cpu: &mut Core| {
        let next = if taken(cpu)? { target as u32 } else { end as u32 };
        let slot = Gpr::SP.get(cpu).wrapping_sub(4);
        cpu.memory.write(slot.into(), 4)?.copy_from_slice(&(next | 1).to_le_bytes());
        Ok(())
    };
    Route::instead(Box::new(action), &JUMP_THROUGH_STACK)
}
