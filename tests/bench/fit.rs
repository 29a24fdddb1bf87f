//! Fits the weights by which twins are judged to `tests/labels`, and writes them into the source.
//!
//! Every figure that it prints is from weights fitted without the repository that it is about.

mod examples;
mod regression;

use std::{collections::BTreeMap, fmt::Write, fs, path::Path};

use anyhow::{Result, bail};
use keelson_model::request::{ItemFamily, Measure, Pair};

use self::{
    examples::{Example, Examples},
    regression::Sample,
};
use crate::support::project_root;

const FITTED: &str = "analyzers/src/twins/fitted.rs";
/// Each with the share of its pairs labelled `distinct` that may reach a score of 0.
const FAMILIES: [(ItemFamily, &str, f64); 2] =
    [(ItemFamily::Function, "FUNCTION", 0.053), (ItemFamily::Type, "TYPE", 0.03)];

type Weights = Vec<(String, f64)>;

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let [clones] = arguments else { bail!("name a folder with a clone for each file of labels") };
    let Examples { pairs, groups } = Examples::collect(Path::new(clones))?;
    let mut source = String::from(
        "//! Written by `cargo bench --bench bench -- fit`. See `tests/labels`.\n\n\
         use super::measures::Measures;\n",
    );
    for (family, name, false_matches) in FAMILIES {
        let is_wanted = |it: &&Example| it.pair.family == family;
        println!("{name}_SCORE");
        let score = fit_score(&Vec::from_iter(pairs.iter().filter(is_wanted)), false_matches);
        println!("{name}_WORTH");
        let worth = fit_worth(&Vec::from_iter(groups.iter().filter(is_wanted)), &score);
        for (sum, weights) in [("SCORE", score), ("WORTH", worth)] {
            writeln!(source, "\npub(crate) const {name}_{sum}: Measures = Measures {{")?;
            for (measure, weight) in weights {
                writeln!(source, "    {measure}: {weight:.2},")?;
            }
            source += "    ..Measures::NONE\n};\n";
        }
    }
    Ok(fs::write(project_root().join(FITTED), source)?)
}

fn fit_score(examples: &[&Example], false_matches: f64) -> Weights {
    let is_used = |it: &Measure| it.score_weight != 0.0;
    let (mut weights, mut scores) = fit(examples, is_used, |_, it| it.value.into());
    for (example, score) in examples.iter().zip(&mut scores) {
        if example.pair.objection.is_some() {
            *score = f64::NEG_INFINITY;
        }
    }
    let labelled = examples.iter().zip(&scores);
    let mut distinct: Vec<_> =
        labelled.filter(|(it, _)| it.label == "distinct").map(|(_, &score)| score).collect();
    distinct.sort_by(|a, b| b.total_cmp(a));
    let bar = distinct[(distinct.len() as f64 * false_matches) as usize] + 0.01;
    weights.iter_mut().filter(|it| it.0 == "constant").for_each(|it| it.1 -= bar);
    print_reach(examples, &scores, &[0.0, 1.0], bar);
    weights
}

fn fit_worth(examples: &[&Example], score: &Weights) -> Weights {
    let new_score = |pair: &Pair| -> f64 {
        let value = |name: &str| pair.measures.iter().find(|it| it.name == name).map(|it| it.value);
        score.iter().map(|(name, weight)| weight * f64::from(value(name).unwrap_or(0.0))).sum()
    };
    let value = |pair: &Pair, it: &Measure| {
        if it.name == "score" { new_score(pair) } else { it.value.into() }
    };
    let (weights, worths) = fit(examples, |it| it.worth_weight != 0.0, value);
    print_reach(examples, &worths, &[0.0, 0.4, 0.7, 1.0, 1.5, 2.0], 0.0);
    weights
}

/// The weights for all examples, and each example's sum by the weights for the other repositories.
fn fit(
    examples: &[&Example],
    is_used: impl Fn(&Measure) -> bool,
    value: impl Fn(&Pair, &Measure) -> f64,
) -> (Weights, Vec<f64>) {
    let sample = |Example { pair, truth, weight, .. }: &Example| Sample {
        values: pair.measures.iter().filter(|it| is_used(it)).map(|it| value(pair, it)).collect(),
        truth: *truth,
        weight: if pair.objection.is_some() { 0.0 } else { *weight },
    };
    let samples: Vec<_> = examples.iter().map(|it| sample(it)).collect();
    let mut folds = BTreeMap::new();
    let held_out = |(example, sample): (&&Example, &Sample)| {
        let weights = folds.entry(example.repository.clone()).or_insert_with(|| {
            let others = examples.iter().zip(&samples);
            let others = others.filter(|(it, _)| it.repository != example.repository);
            regression::fit(&Vec::from_iter(others.map(|(_, sample)| sample)))
        });
        sample.sum(weights)
    };
    let sums = examples.iter().zip(&samples).map(held_out).collect();
    let names = examples[0].pair.measures.iter().filter(|it| is_used(it)).map(|it| it.name.clone());
    (names.zip(regression::fit(&Vec::from_iter(&samples))).collect(), sums)
}

/// For each label, how many of its examples reach each step above `bar`.
fn print_reach(examples: &[&Example], sums: &[f64], steps: &[f64], bar: f64) {
    let mut by_label = BTreeMap::<&str, Vec<f64>>::new();
    for (example, sum) in examples.iter().zip(sums) {
        by_label.entry(&example.label).or_default().push(sum - bar);
    }
    println!(
        "  {:14}{:>7}{}",
        "from",
        "all",
        String::from_iter(steps.iter().map(|it| format!("{it:>7}")))
    );
    for (label, sums) in by_label {
        let reach = |step| format!("{:>7}", sums.iter().filter(|&it| it >= step).count());
        println!("  {label:14}{:>7}{}", sums.len(), String::from_iter(steps.iter().map(reach)));
    }
}
