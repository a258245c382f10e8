//! Groups items by a key.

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
