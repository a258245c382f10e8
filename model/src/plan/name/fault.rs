//! What can be wrong with a plan's name.

pub(super) const MOST_LANES: u32 = 64;
pub(super) const MOST_INTERLEAVE: u32 = 16;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Fault {
    #[error("write scalar, slp, llvm, or a name such as vf8-ic2-folded or vfx4-ic1-maskedepilogue-graph")]
    Form,
    #[error("a width must be a power of two up to {MOST_LANES}")]
    Width,
    #[error("an interleave count must be a power of two up to {MOST_INTERLEAVE}")]
    Interleave,
    #[error("`{0}` takes a number from {1} to {2}")]
    Number(&'static str, u32, u32),
    #[error(
        "its third word must be scalarepilogue, vectorepilogue, maskedepilogue, folded or, before `graph`, overlap; \
         or for a block, `block` or `rows`"
    )]
    Tail,
    #[error("`{0}` is not a choice that it can make")]
    Choice(String),
    #[error("write it as {0}")]
    Order(String),
}

/// The number after a prefix, if the word has that prefix.
pub(super) fn number(word: &str, prefix: &'static str, least: u32, most: u32) -> Option<Result<u32, Fault>> {
    let number = word.strip_prefix(prefix)?.parse().ok().filter(|number| (least..=most).contains(number));
    Some(number.ok_or(Fault::Number(prefix, least, most)))
}
