//! Keeps code away from faults of LLVM 22 that verification cannot be trusted to meet. Each depends on the code around
//! the loop or on rare data, so the code that ships can reach it although the code that was verified did not.

use itertools::Itertools;
use llvm::ir::{Builder, Function, Opcode, Value};
use rustc_hash::FxHashMap;

/// The attribute of a function that has a plan's vector code, from [`note_plan`] until [`avoid`].
const PLANNED: &str = "lanecost-planned";

/// What is wrong with code for which [`reads_past_a_group`] holds.
pub const READS_PAST_A_GROUP: &str =
    "LLVM 22 turns a conditional strided load into a load of whole groups, which can read past the end of the array";

/// Follows each vector plan. Gaps are masked off at once, since later passes can hide which members are used.
pub(crate) fn note_plan(function: Function) {
    function.set_string_attribute(PLANNED, "");
    mask_off_gaps(function);
}

/// Whether [`avoid`] may have anything to do in a function.
#[cfg(feature = "client")]
pub(crate) fn needs_avoiding(function: Function) -> bool {
    function.string_attribute(PLANNED).is_some() || reads_past_a_group(function)
}

/// Edits a fully optimised function, so that it stays right whatever is done to it later, at link time too. Returns
/// whether LLVM's own plan for one of its loops had to be mended.
pub fn avoid(function: Function) -> bool {
    if function.string_attribute(PLANNED).is_some() {
        function.remove_string_attribute(PLANNED);
        hide_store_masks(function);
        drop_sse4a(function);
        keep_selects(function);
    }
    mask_off_gaps(function)
}

/// A masked load of groups whose last members nothing uses. LLVM counts on a later iteration to show that those exist,
/// but under a condition no later iteration need load anything.
struct GappedLoad<'m> {
    load: Value<'m>,
    /// The members of a group.
    factor: u32,
    /// One past the last member that is used.
    span: u32,
}

impl<'m> GappedLoad<'m> {
    fn of(load: Value<'m>) -> Option<Self> {
        let mask = load.calls("llvm.masked.load").then(|| load.operand(1))?;
        let (factor, used): (u32, Vec<u32>) = if mask.calls("llvm.vector.interleave") && mask.inputs().all_equal() {
            let groups = load.users().map(|user| user.calls("llvm.vector.deinterleave").then_some(user));
            let members = groups.collect::<Option<Vec<_>>>()?.into_iter().flat_map(Value::users);
            let members = members.map(|user| user.is(Opcode::LLVMExtractValue).then(|| user.extracted_member()));
            (mask.inputs().count() as u32, members.collect::<Option<_>>()?)
        } else {
            let repeated = mask.shuffled_lanes()?;
            let factor = mask.lanes() / mask.operand(0).lanes();
            if factor < 2 || !repeated.into_iter().zip(0..).all(|(from, lane)| from == Some(lane / factor)) {
                return None;
            }
            let lanes: Vec<_> = load.users().map(Value::shuffled_lanes).collect::<Option<_>>()?;
            (factor, lanes.into_iter().flatten().flatten().map(|lane| lane % factor).collect())
        };
        let span = used.into_iter().max()? + 1;
        (span < factor).then_some(Self { load, factor, span })
    }
}

/// Whether a function has the fault that [`READS_PAST_A_GROUP`] describes.
pub fn reads_past_a_group(function: Function) -> bool {
    function.instructions().any(|each| GappedLoad::of(each).is_some())
}

/// Returns whether there were any.
fn mask_off_gaps(function: Function) -> bool {
    let loads = function.instructions().filter_map(GappedLoad::of).collect_vec();
    for &GappedLoad { load, factor, span } in &loads {
        let (builder, mask) = (Builder::before(load), load.operand(1));
        let without_gaps = if mask.calls("llvm.vector.interleave") {
            let members = mask.inputs().zip(0..).map(|(on, member)| if member < span { on } else { on.ty().zero() });
            builder.call(&format!("vector.interleave{factor}"), mask.ty(), &members.collect_vec())
        } else {
            let is_used = |lane| mask.ty().element().integer((lane % factor < span).into());
            builder.and(mask, Value::vector(&(0..mask.lanes()).map(is_used).collect_vec()))
        };
        load.set_operand(1, without_gaps);
    }
    !loads.is_empty()
}

/// Whether a function plainly has the store that [`avoid`] guards in a plan. A pragma could not guard it.
pub fn narrows_under_a_mask(function: Function) -> bool {
    let narrows = |each: Value| each.calls("llvm.masked.store") && each.operand(0).is(Opcode::LLVMTrunc);
    function.has_feature("+avx512f") && function.instructions().any(narrows)
}

/// The back end makes `insertq` and `extrq` of some shuffles of bytes and halfwords. They have no VEX form, so on Zen 3
/// each stalls for over 300 cycles if any code before it has left the upper half of a register in use.
fn drop_sse4a(function: Function) {
    let is_narrow = |each: Value| each.ty().is_vector() && matches!(each.ty().element().integer_bits(), Some(8 | 16));
    let needs_it = function.has_feature("+fma4") || function.instructions().any(|each| each.calls("llvm.x86.sse4a"));
    if let Some(features) = function.string_attribute("target-features")
        && function.has_feature("+avx")
        && function.has_feature("+sse4a")
        && !needs_it
        && function.instructions().any(is_narrow)
    {
        function.set_string_attribute("target-features", &features.replace("+sse4a", "-sse4a"));
    }
}

/// The optimiser aborts on a scalable load that only bit casts use. It folds a single cast into the load before that.
pub(crate) fn freeze_recast_loads(function: Function) {
    let loads = |each: Value| each.is(Opcode::LLVMLoad) || each.calls("llvm.masked.load");
    let is_scalable = |&each: &Value| loads(each) && each.ty().is_vector() && each.ty().is_scalable();
    for load in function.instructions().filter(is_scalable).collect_vec() {
        let casts = load.users().filter(|user| user.is(Opcode::LLVMBitCast)).collect_vec();
        for cast in casts.into_iter().skip(1) {
            cast.set_operand(0, Builder::before(cast).freeze(load));
        }
    }
}

/// For several AArch64 cores, the back end makes branches of the selects in a loop, even of those that are marked as
/// unpredictable.
fn keep_selects(function: Function) {
    let is_marked = |each: Value| each.is(Opcode::LLVMSelect) && each.metadata("unpredictable").is_some();
    if let Some(features) = function.string_attribute("target-features")
        && function.triple().starts_with("aarch64")
        && function.instructions().any(is_marked)
    {
        function.set_string_attribute("target-features", &format!("{features},-enable-select-opt"));
    }
}

/// With AVX-512, the back end folds a truncation into a masked store. If the mask then turns out to be a constant with
/// one lane on, it stores that lane without truncating it. The back end also makes truncations of its own, out of
/// shuffles and of byte arithmetic, so every store of narrow integers gets a mask that it cannot see through.
fn hide_store_masks(function: Function) {
    if !function.has_feature("+avx512f") {
        return;
    }
    let most_lanes = if function.has_feature("+avx512bw") { 64 } else { 16 };
    let may_truncate = |store: &Value| store.operand(0).ty().element().integer_bits().is_some_and(|bits| bits < 64);
    let stores = function.instructions().filter(|each| each.calls("llvm.masked.store")).filter(may_truncate);
    let mut hidden = FxHashMap::default();
    for store in stores.collect_vec() {
        let (builder, mask) = (Builder::before(store), store.operand(2));
        store.set_operand(2, *hidden.entry((mask, store.block())).or_insert_with(|| hide(&builder, mask, most_lanes)));
    }
}

/// Passes a mask through mask registers, which hold from 8 to `most_lanes` lanes. No instruction comes of it.
fn hide<'m>(builder: &Builder<'m>, mask: Value<'m>, most_lanes: u32) -> Value<'m> {
    let lanes = mask.lanes();
    let size = lanes.next_power_of_two().clamp(8, most_lanes);
    let number = mask.context().int(32);
    // The lanes of `from` that lie in a range, and poison where the range goes past them.
    let slice = |from: Value<'m>, start: i64, count: u32| {
        let exists = |lane| (0..from.lanes().into()).contains(&lane);
        let picked =
            (start..).take(count as usize).map(|it| if exists(it) { number.integer(it) } else { number.poison() });
        match start == 0 && count == from.lanes() {
            true => from,
            false => builder.shuffle_by(from, from.ty().poison(), Value::vector(&picked.collect_vec())),
        }
    };
    let part = |start: u32| {
        let opaque = builder.empty_assembly("=^Yk,0", slice(mask, start.into(), size));
        (start, slice(opaque, -i64::from(start), lanes))
    };
    let join = |(_, low), (start, high)| {
        let picked = (0..lanes).map(|lane| number.integer(if lane < start { lane } else { lanes + lane }.into()));
        (start, builder.shuffle_by(low, high, Value::vector(&picked.collect_vec())))
    };
    (0..lanes).step_by(size as usize).map(part).reduce(join).expect("a mask has lanes").1
}
