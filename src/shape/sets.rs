//! Disjoint sets, for finding which things touch.

use std::collections::BTreeMap;

/// The numbers below a count, each at first in a set of its own.
pub(super) struct Sets(Vec<usize>);

impl Sets {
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
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }

    /// Items, each tagged with a member, gathered by set. No group is empty.
    pub(super) fn group<T>(mut self, items: impl IntoIterator<Item = (usize, T)>) -> Vec<Vec<T>> {
        let mut groups = BTreeMap::<_, Vec<T>>::new();
        for (member, item) in items {
            groups.entry(self.root(member)).or_default().push(item);
        }
        groups.into_values().collect()
    }
}
