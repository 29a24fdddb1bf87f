//! Gathers linked things into clusters without chaining: A like B and B like C is not A like C.

use rustc_hash::FxHashMap;

/// `links` join positions below `len`, and come strongest first, each pair once.
///
/// Two clusters merge if at least half of the pairs between them are linked, and none of the others
/// `is_ruled_out`. Whatever is left alone makes a pair with its strongest link, so nothing that has a
/// link goes unreported. Each cluster comes sorted, with the position in `links` of the link that
/// founded it.
pub(super) fn gather(
    len: usize,
    links: &[(usize, usize)],
    is_ruled_out: impl Fn(usize, usize) -> bool,
) -> Vec<(Vec<usize>, usize)> {
    let mut home: Vec<usize> = (0..len).collect();
    let mut clusters: Vec<_> = (0..len).map(|at| (vec![at], usize::MAX)).collect();
    let mut neighbours = FxHashMap::<usize, Vec<usize>>::default();
    for &(a, b) in links {
        neighbours.entry(a).or_default().push(b);
        neighbours.entry(b).or_default().push(a);
    }
    for (link, &(a, b)) in links.iter().enumerate() {
        let mut ends = [home[a], home[b]];
        ends.sort_by_key(|&it| clusters[it].0.len());
        let [small, large] = ends;
        let between = || {
            clusters[small].0.iter().flat_map(|it| &neighbours[it]).filter(|&&it| home[it] == large)
        };
        let (few, many) = (&clusters[small].0, &clusters[large].0);
        let is_barred = |a: usize, b: usize| !neighbours[&a].contains(&b) && is_ruled_out(a, b);
        let is_barred = || few.iter().any(|&a| many.iter().any(|&b| is_barred(a, b)));
        if small != large && 2 * between().count() >= few.len() * many.len() && !is_barred() {
            let (members, closest_link) = std::mem::take(&mut clusters[small]);
            members.iter().for_each(|&member| home[member] = large);
            clusters[large].0.extend(members);
            clusters[large].1 = clusters[large].1.min(closest_link).min(link);
        }
    }
    let mut is_alone: Vec<bool> = home.iter().map(|&it| clusters[it].0.len() == 1).collect();
    clusters.retain(|(members, _)| members.len() > 1);
    for (link, &(a, b)) in links.iter().enumerate() {
        if std::mem::take(&mut is_alone[a]) | std::mem::take(&mut is_alone[b]) {
            clusters.push((vec![a, b], link));
        }
    }
    clusters.iter_mut().for_each(|(members, _)| members.sort_unstable());
    clusters
}

#[cfg(test)]
mod tests {
    use super::gather;

    #[test]
    fn a_chain_is_cut_and_a_clique_is_kept() {
        let members = |len, links| {
            gather(len, links, |a, b| a + b == 7).into_iter().map(|it| it.0).collect::<Vec<_>>()
        };
        assert_eq!(members(4, &[(0, 1), (2, 3), (1, 2)]), [vec![0, 1], vec![2, 3]]);
        assert_eq!(members(4, &[(0, 1), (2, 3), (1, 2), (0, 3)]), [vec![0, 1, 2, 3]]);
        assert_eq!(members(4, &[(0, 1), (1, 2), (0, 2), (2, 3)]), [vec![0, 1, 2], vec![2, 3]]);
        assert_eq!(members(5, &[(2, 3), (2, 4)]), [vec![2, 3], vec![2, 4]]);
    }
}
