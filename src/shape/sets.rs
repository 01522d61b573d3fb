//! Disjoint sets (union-find), for finding connected components.

use std::collections::BTreeMap;

/// A partition of `0..count`, stored as each member's parent. Each member starts in its own set.
pub(super) struct DisjointSets(Vec<usize>);

impl DisjointSets {
    pub(super) fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    /// The lowest member of the set that `member` is in.
    fn root(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    pub(super) fn join(&mut self, a: usize, b: usize) {
        let a = self.root(a);
        let b = self.root(b);
        self.0[a.max(b)] = a.min(b);
    }

    /// Groups items by the set of the member that each is tagged with. No group is empty.
    pub(super) fn group<T>(mut self, items: impl IntoIterator<Item = (usize, T)>) -> Vec<Vec<T>> {
        let mut groups = BTreeMap::<_, Vec<T>>::new();
        for (member, item) in items {
            groups.entry(self.root(member)).or_default().push(item);
        }
        groups.into_values().collect()
    }
}
