//! The three versions of something that is being merged.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Sides<T> {
    /// What both sides started from.
    pub base: T,
    pub ours: T,
    pub theirs: T,
}

impl<T> Sides<T> {
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Sides<U> {
        Sides { base: convert(self.base), ours: convert(self.ours), theirs: convert(self.theirs) }
    }

    pub fn as_ref(&self) -> Sides<&T> {
        Sides { base: &self.base, ours: &self.ours, theirs: &self.theirs }
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.base, &self.ours, &self.theirs].into_iter()
    }

    #[must_use]
    pub fn swapped(self) -> Sides<T> {
        Sides { base: self.base, ours: self.theirs, theirs: self.ours }
    }

    pub(crate) fn zip<U>(self, other: Sides<U>) -> Sides<(T, U)> {
        Sides {
            base: (self.base, other.base),
            ours: (self.ours, other.ours),
            theirs: (self.theirs, other.theirs),
        }
    }

    /// The version to take, unless `key` says that both sides changed it in different ways.
    pub(crate) fn resolved_by<K: PartialEq>(self, key: impl Fn(&T) -> K) -> Option<T> {
        let Sides { base, ours, theirs } = self.as_ref().map(key);
        if theirs == base || theirs == ours {
            Some(self.ours)
        } else {
            (ours == base).then_some(self.theirs)
        }
    }
}

impl<T: PartialEq + Copy> Sides<T> {
    pub(crate) fn resolved(self) -> Option<T> {
        self.resolved_by(|&it| it)
    }

    /// For layout, over which there is no need to conflict.
    pub(crate) fn changed_or_ours(self) -> T {
        self.resolved().unwrap_or(self.ours)
    }
}

impl<T> Sides<Option<T>> {
    pub fn transpose(self) -> Option<Sides<T>> {
        Some(Sides { base: self.base?, ours: self.ours?, theirs: self.theirs? })
    }
}

impl Sides<String> {
    pub fn as_strs(&self) -> Sides<&str> {
        self.as_ref().map(String::as_str)
    }
}
