//! Lays crates out in rows, each crate above all that it is built on.

use std::collections::BTreeSet;

use keelson_model::request::{BreakStatus, CrateNode};
use serde::Serialize;

const WIDTH: usize = 1200;
const ROW_HEIGHT: usize = 58;
const MAX_IN_ROW: usize = 7;

#[derive(Serialize)]
pub(super) struct Graph<'a> {
    width: usize,
    height: usize,
    nodes: Vec<Node<'a>>,
    edges: Vec<Edge>,
}

#[derive(Serialize)]
struct Node<'a> {
    name: &'a str,
    /// Its centre.
    x: usize,
    y: usize,
    /// The open breaks of its API.
    breaks: Vec<&'a str>,
    open_sites: usize,
}

/// From a crate to one that it uses, by position.
#[derive(Serialize)]
struct Edge {
    from: usize,
    to: usize,
    is_broken: bool,
}

pub(super) fn draw<'a>(crates: &'a [CrateNode], breaks: &'a [BreakStatus]) -> Graph<'a> {
    let node = |it: &'a CrateNode| Node {
        name: &it.name,
        x: 0,
        y: 0,
        breaks: breaks
            .iter()
            .filter(|of| of.packages.contains(&it.name))
            .map(|of| &*of.id)
            .collect(),
        open_sites: breaks.iter().map(|of| open_sites(of, it)).sum(),
    };
    let mut nodes: Vec<_> = crates.iter().map(node).collect();
    let below: Vec<_> = (0..crates.len()).map(|at| built_on(crates, at)).collect();

    let mut layers = layers(crates, &below);
    let rows: usize = layers.iter().map(|layer| layer.len().div_ceil(MAX_IN_ROW)).sum();
    let mut row = rows;
    for layer in &mut layers {
        // Each stands over the middle of what it uses, so that few edges cross.
        layer.sort_by_key(|&at| {
            let used = &crates[at].dependencies;
            used.iter().map(|&it| nodes[it].x).sum::<usize>().checked_div(used.len())
        });
        for members in layer.chunks(MAX_IN_ROW) {
            row -= 1;
            for (column, &at) in members.iter().enumerate() {
                nodes[at].x = WIDTH * (2 * column + 1) / (2 * members.len());
                nodes[at].y = row * ROW_HEIGHT + ROW_HEIGHT / 2;
            }
        }
    }

    let edge = |from: usize, to: usize| {
        let (user, used) = (&crates[from], &crates[to]);
        let reaches =
            |it: &BreakStatus| it.packages.contains(&used.name) && open_sites(it, user) > 0;
        let is_broken = breaks.iter().any(reaches);
        let is_implied = user.dependencies.iter().any(|&other| below[other].contains(&to));
        (is_broken || !is_implied).then_some(Edge { from, to, is_broken })
    };
    let pairs =
        below.iter().enumerate().flat_map(|(from, all)| all.iter().map(move |&to| (from, to)));
    let edges = pairs.filter_map(|(from, to)| edge(from, to)).collect();
    Graph { width: WIDTH, height: rows * ROW_HEIGHT, nodes, edges }
}

fn open_sites(of: &BreakStatus, within: &CrateNode) -> usize {
    of.open.iter().filter(|open| open.package == within.name).map(|open| open.sites.len()).sum()
}

/// Everything that a crate uses, at any distance.
fn built_on(crates: &[CrateNode], at: usize) -> BTreeSet<usize> {
    let (mut reached, mut queue) = (BTreeSet::new(), vec![at]);
    while let Some(next) = queue.pop() {
        queue.extend(crates[next].dependencies.iter().filter(|&&it| reached.insert(it)));
    }
    reached
}

/// From the bottom up.
fn layers(crates: &[CrateNode], below: &[BTreeSet<usize>]) -> Vec<Vec<usize>> {
    let mut order: Vec<_> = (0..crates.len()).collect();
    order.sort_by_key(|&at| below[at].len());
    let (mut heights, mut layers) = (vec![0; crates.len()], Vec::<Vec<_>>::new());
    for at in order {
        heights[at] = crates[at].dependencies.iter().map(|&it| heights[it] + 1).max().unwrap_or(0);
        layers.resize_with(layers.len().max(heights[at] + 1), Vec::new);
        layers[heights[at]].push(at);
    }
    layers
}
