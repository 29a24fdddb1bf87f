//! Sums for a few of many numbered things, with no hashing and nothing to clear but those few.

use std::cell::Cell;

pub(crate) type Sums = [f32; 3];

pub(crate) struct Tally {
    /// For each thing, one more than its position in `sums`, or 0.
    positions: Vec<u32>,
    sums: Vec<(u32, Sums)>,
}

thread_local! {
    /// All zeros.
    static SPARE: Cell<Vec<u32>> = const { Cell::new(Vec::new()) };
}

impl Tally {
    pub(crate) fn new(things: usize) -> Tally {
        let mut positions = SPARE.take();
        positions.resize(things, 0);
        Tally { positions, sums: Vec::with_capacity(512) }
    }

    pub(crate) fn of(&mut self, thing: u32) -> &mut Sums {
        let position = &mut self.positions[thing as usize];
        if *position == 0 {
            self.sums.push((thing, Sums::default()));
            *position = self.sums.len() as u32;
        }
        &mut self.sums[*position as usize - 1].1
    }

    pub(crate) fn finish(mut self) -> Vec<(u32, Sums)> {
        self.sums.iter().for_each(|&(thing, _)| self.positions[thing as usize] = 0);
        SPARE.set(self.positions);
        self.sums
    }
}
