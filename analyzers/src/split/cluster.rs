//! Groups families that belong together, by greedy modularity under a cap on lines.

use std::collections::{BTreeMap, BTreeSet};

use keelson_index::{PieceKind, Role, words};

use super::{families::Family, units::Unit};

/// What each kind of evidence is worth. It is shared out among the units that have it in common.
const REFERENCE: f64 = 3.0;
const SAME_TYPE: f64 = 2.0;
const SAME_TRAIT: f64 = 1.0;
const CO_CHANGE: f64 = 1.5;
const SAME_WORD: f64 = 1.5;
const SHARED_NAME: f64 = 1.0;
const SAME_SECTION: f64 = 4.0;
/// Authors keep related items side by side.
const NEIGHBOUR: f64 = 2.0;
/// Common evidence ties a unit only to this many of its next holders, which keeps the graph sparse.
const REACH: usize = 12;

#[derive(Default)]
struct Cluster {
    units: Vec<usize>,
    lines: usize,
    ties: BTreeMap<usize, f64>,
    degree: f64,
    /// It holds a type that is enough for a part, and so takes in no other such.
    has_subject: bool,
}

/// The units of `families`, in groups, in the order of the file. `subjects` says which families are
/// each enough for a part. A group of under `scrap` lines joins its closest, however loose the tie.
pub(super) fn group(
    units: &[Unit<'_>],
    (families, subjects): (&[Family], &[bool]),
    commits: &[Vec<String>],
    cap: usize,
    scrap: usize,
) -> Vec<Vec<usize>> {
    let mut graph = Graph::new(units, families);
    graph.weigh(commits);
    for (family, &is_subject) in families.iter().zip(subjects) {
        family.iter().for_each(|&at| graph.join(family[0], at));
        graph.clusters[family[0]].has_subject = is_subject;
    }
    let total: f64 = graph.clusters.iter().map(|it| it.degree).sum();
    let gain = |a: &Cluster, b: &Cluster, tie: f64| tie - a.degree * b.degree / total;
    graph.join_best(|a, b, tie| {
        let gain = gain(a, b, tie);
        let fits = a.lines + b.lines <= cap && !(a.has_subject && b.has_subject);
        (gain > 0.0 && fits).then(|| gain / a.degree.min(b.degree).sqrt())
    });
    graph.join_best(|a, b, tie| {
        let is_scrap = a.lines.min(b.lines) < scrap;
        (is_scrap && a.lines + b.lines <= cap).then(|| tie / (a.degree * b.degree).sqrt())
    });
    let mut groups: Vec<_> = graph.clusters.into_iter().map(|it| it.units).collect();
    groups.retain(|it| !it.is_empty());
    groups.iter_mut().for_each(|it| it.sort_unstable());
    groups.sort();
    groups
}

struct Graph<'a> {
    units: &'a [Unit<'a>],
    free: Vec<usize>,
    /// At the position of their first unit. The rest are empty.
    clusters: Vec<Cluster>,
}

impl<'a> Graph<'a> {
    fn new(units: &'a [Unit<'a>], families: &[Family]) -> Graph<'a> {
        let mut free = families.concat();
        free.sort_unstable();
        let mut clusters: Vec<_> = units.iter().map(|_| Cluster::default()).collect();
        for &at in &free {
            (clusters[at].units, clusters[at].lines) = (vec![at], units[at].lines);
        }
        Graph { units, free, clusters }
    }

    fn weigh(&mut self, commits: &[Vec<String>]) {
        let mentioners = self.holders(|unit| {
            let code = unit.mentions.iter().filter(|it| it.conditions != ["doc"]);
            // A bare name in lower case is more often a variable than a method.
            code.map(|it| (it.name.clone(), it.role != Role::Bare)).collect()
        });
        for at in self.free.clone() {
            let unit = &self.units[at];
            let members = unit.piece.members.iter().map(|it| (it.name.clone(), true));
            let own = unit.defined().is_some() || unit.owner.is_some();
            for key in members.chain(own.then(|| (unit.piece.name.clone(), unit.owner.is_some()))) {
                let users = mentioners.get(&key).map_or(&[][..], Vec::as_slice);
                users.iter().for_each(|&user| self.tie(at, user, REFERENCE / users.len() as f64));
            }
        }
        let is_telling =
            |(name, is_member): &(String, bool)| *is_member || name.starts_with(char::is_uppercase);
        let shared = mentioners.into_iter().filter(|(key, _)| is_telling(key));
        self.share(shared.map(|it| it.1), SHARED_NAME);

        let types = self.holders(|unit| unit.type_name().map(str::to_owned).into_iter().collect());
        self.share(types.into_values(), SAME_TYPE);
        let traits = self.holders(|unit| match &unit.piece.kind {
            PieceKind::Impl { of_trait } => of_trait.iter().cloned().collect(),
            PieceKind::Trait => BTreeSet::from([unit.piece.name.clone()]),
            _ => BTreeSet::new(),
        });
        self.share(traits.into_values(), SAME_TRAIT);
        let words = self.holders(|unit| words::of_identifier(&unit.piece.name).collect());
        self.share(words.into_values(), SAME_WORD);
        let changes = self.holders(|unit| {
            let piece = unit.piece;
            let members = piece.members.iter().map(|it| format!("{}::{}", piece.name, it.name));
            let labels: Vec<_> = members.chain([unit.label()]).collect();
            (0..commits.len())
                .filter(|&at| labels.iter().any(|it| commits[at].contains(it)))
                .collect()
        });
        self.share(changes.into_values(), CO_CHANGE);
        let starts: Vec<_> =
            (0..self.units.len()).filter(|&at| self.units[at].starts_a_section).collect();
        let section = |at: usize| starts.partition_point(|&it| it <= at);
        let free = self.free.clone();
        let runs: Vec<_> = free.chunk_by(|&a, &b| section(a) == section(b)).collect();
        for pair in runs.iter().flat_map(|it| it.windows(2)) {
            self.tie(pair[0], pair[1], NEIGHBOUR);
        }
        let sections = runs.into_iter().filter(|it| section(it[0]) > 0);
        self.share(sections.map(<[_]>::to_vec), SAME_SECTION);
    }

    /// Joins the pair with the best score, until no pair has one.
    fn join_best(&mut self, score: impl Fn(&Cluster, &Cluster, f64) -> Option<f64>) {
        let partner = |clusters: &[Cluster], a: usize| {
            let ties = clusters[a].ties.iter();
            let scored =
                ties.filter_map(|(&b, &tie)| Some((score(&clusters[a], &clusters[b], tie)?, a, b)));
            scored.max_by(|x, y| x.0.total_cmp(&y.0))
        };
        let mut best: Vec<_> =
            (0..self.clusters.len()).map(|a| partner(&self.clusters, a)).collect();
        while let Some(&(_, a, b)) = best.iter().flatten().max_by(|x, y| x.0.total_cmp(&y.0)) {
            self.join(a, b);
            for &changed in self.clusters[a].ties.keys().chain([&a, &b]) {
                best[changed] = partner(&self.clusters, changed);
            }
        }
    }

    fn join(&mut self, into: usize, from: usize) {
        if into == from {
            return;
        }
        let gone = std::mem::take(&mut self.clusters[from]);
        for (other, tie) in gone.ties {
            self.clusters[other].ties.remove(&from);
            if other != into {
                *self.clusters[other].ties.entry(into).or_default() += tie;
                *self.clusters[into].ties.entry(other).or_default() += tie;
            }
        }
        let kept = &mut self.clusters[into];
        kept.units.extend(gone.units);
        kept.lines += gone.lines;
        kept.degree += gone.degree;
        kept.has_subject |= gone.has_subject;
    }

    fn holders<K: Ord>(&self, keys: impl Fn(&Unit<'_>) -> BTreeSet<K>) -> BTreeMap<K, Vec<usize>> {
        let mut holders = BTreeMap::<K, Vec<usize>>::new();
        for &at in &self.free {
            keys(&self.units[at])
                .into_iter()
                .for_each(|key| holders.entry(key).or_default().push(at));
        }
        holders
    }

    fn share(&mut self, evidence: impl Iterator<Item = Vec<usize>>, weight: f64) {
        for holders in evidence {
            for (nth, &a) in holders.iter().enumerate() {
                for &b in holders[nth + 1..].iter().take(REACH) {
                    self.tie(a, b, weight / (holders.len() - 1) as f64);
                }
            }
        }
    }

    fn tie(&mut self, a: usize, b: usize, weight: f64) {
        for (from, to) in [(a, b), (b, a)].into_iter().filter(|_| a != b) {
            *self.clusters[from].ties.entry(to).or_default() += weight;
            self.clusters[from].degree += weight;
        }
    }
}
