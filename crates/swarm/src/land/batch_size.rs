//! How many units to gate together. A batch that fails is bisected, by landing its first half first.

/// A gate that compiles takes long, and a failure in a larger batch costs more runs than it saves.
const MAX_WITH_COMMANDS: usize = 8;
const MAX_WITHOUT_COMMANDS: usize = 1_024;

pub(super) struct BatchSize {
    limit: usize,
    /// So many units at the head of the queue have failed together.
    suspects: usize,
}

impl BatchSize {
    pub(super) fn next(&self, has_commands: bool) -> usize {
        let max = if has_commands { MAX_WITH_COMMANDS } else { MAX_WITHOUT_COMMANDS };
        if self.suspects > 0 { self.suspects.div_ceil(2) } else { self.limit }.min(max)
    }

    pub(super) fn note_passed(&mut self, units: usize) {
        if self.suspects == 0 {
            self.limit = self.limit.max(units * 2).min(MAX_WITHOUT_COMMANDS);
        }
        self.suspects = self.suspects.saturating_sub(units);
    }

    /// One unit that fails alone is the cause, and ends the search.
    pub(super) fn note_failed(&mut self, units: usize) {
        if self.suspects == 0 && units > 1 {
            self.limit = units / 2;
        }
        self.suspects = if units > 1 { units } else { 0 };
    }
}

impl Default for BatchSize {
    fn default() -> BatchSize {
        BatchSize { limit: MAX_WITHOUT_COMMANDS, suspects: 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::BatchSize;

    /// The size of each batch that is gated, for a queue of so many units.
    fn batches(units: usize, bad: Option<usize>) -> Vec<usize> {
        let (mut size, mut done, mut batches) = (BatchSize::default(), 0, Vec::new());
        while done < units {
            let batch = size.next(true).min(units - done);
            batches.push(batch);
            if bad.is_some_and(|bad| (done..done + batch).contains(&bad)) {
                size.note_failed(batch);
                done += usize::from(batch == 1);
            } else {
                size.note_passed(batch);
                done += batch;
            }
        }
        batches
    }

    #[test]
    fn batches_are_full_until_one_fails_and_grow_again_afterwards() {
        assert_eq!(batches(20, None), [8, 8, 4]);
        assert_eq!(batches(20, Some(5)), [8, 4, 2, 1, 1, 4, 8, 2]);
    }
}
