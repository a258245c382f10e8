//! Groups items by a key, or into vectors.

use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Groups in the order of their first members.
pub(super) fn grouped<T, K: Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut groups, mut numbers) = (Vec::<Vec<T>>::new(), FxHashMap::default());
    for item in items {
        let number = *numbers.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(number + 1), Vec::new);
        groups[number].push(item);
    }
    groups
}

/// Cuts runs into pieces whose sizes are powers of two, and fills vectors of up to `lanes` with them, largest first.
pub(super) fn fill<'a, T>(runs: impl Iterator<Item = &'a [T]>, lanes: usize) -> Vec<Vec<&'a [T]>> {
    let cut =
        |mut run: &'a [T]| std::iter::from_fn(move || run.split_off(..1 << run.len().min(lanes).checked_ilog2()?));
    let pieces = runs.flat_map(cut).sorted_by_key(|piece| std::cmp::Reverse(piece.len())).collect_vec();
    let mut left: usize = pieces.iter().map(|piece| piece.len()).sum();
    let (mut pieces, mut vectors) = (pieces.into_iter(), Vec::new());
    while let Some(power) = left.min(lanes).checked_ilog2() {
        let mut room = 1 << power;
        left -= room;
        let next = || (room > 0).then(|| pieces.next())?.inspect(|piece| room -= piece.len());
        vectors.push(std::iter::from_fn(next).collect());
    }
    vectors
}
