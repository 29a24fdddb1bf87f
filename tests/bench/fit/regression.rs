//! Logistic regression, by Newton's method.

const STEPS: usize = 8;
/// How hard each weight but the first, which is the constant, is pulled toward 0.
const RIDGE: f64 = 1.5;

pub(super) struct Sample {
    pub(super) values: Vec<f64>,
    /// From 0 for no to 1 for yes.
    pub(super) truth: f64,
    pub(super) weight: f64,
}

impl Sample {
    pub(super) fn sum(&self, weights: &[f64]) -> f64 {
        self.values.iter().zip(weights).map(|(value, weight)| value * weight).sum()
    }
}

pub(super) fn fit(samples: &[&Sample]) -> Vec<f64> {
    let len = samples[0].values.len();
    let mut weights = vec![0.0; len];
    for _ in 0..STEPS {
        // Each row of the Hessian ends in its part of the gradient.
        let mut rows = vec![vec![0.0; len + 1]; len];
        for (at, row) in rows.iter_mut().enumerate().skip(1) {
            (row[at], row[len]) = (RIDGE, RIDGE * weights[at]);
        }
        for sample in samples {
            let chance = 1.0 / (1.0 + (-sample.sum(&weights)).exp());
            for (row, value) in rows.iter_mut().zip(&sample.values) {
                add(row, sample.weight * chance * (1.0 - chance) * value, &sample.values);
                row[len] += sample.weight * (chance - sample.truth) * value;
            }
        }
        add(&mut weights, -1.0, &solve(rows));
    }
    weights
}

/// Gauss-Jordan elimination. The matrix is positive definite, so no pivot is 0.
fn solve(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    for at in 0..rows.len() {
        let pivot = rows[at].clone();
        for (_, row) in rows.iter_mut().enumerate().filter(|&(other, _)| other != at) {
            let factor = -row[at] / pivot[at];
            add(row, factor, &pivot);
        }
    }
    rows.iter().enumerate().map(|(at, row)| row[rows.len()] / row[at]).collect()
}

fn add(to: &mut [f64], factor: f64, from: &[f64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += factor * from);
}
