//! Shows how two items were judged, measure by measure.

use keelson_model::{
    Error, RelPath,
    request::{ItemFamily, Likeness, Measure, Pair},
};

use super::{
    groups::is_waived,
    member::Member,
    usefulness::{self, Usefulness},
};
use crate::{
    Context,
    twins::{
        catalog::Catalog,
        entry::{Family, MIN_FUNCTION_TOKENS},
        measures::Measures,
        score::{LIKELY, MATCH},
    },
};

/// A path, and a line that counts from 1.
type Line = (RelPath, u32);

/// With no `second`, the first is compared with each item that has something in common with it.
/// The best scores come first.
pub fn compare(
    cx: &Context<'_>,
    first: &Line,
    second: Option<&Line>,
    with_tests: bool,
) -> Result<Vec<Pair>, Error> {
    let catalog = cx.swarm.twins.catalog(with_tests || cx.view.config.split_brain.tests);
    let ours = member_at(cx, catalog, first)?;
    let mut others = match second {
        Some(line) => vec![member_at(cx, catalog, line)?],
        None => {
            let candidates = catalog.candidates(ours.entry, |_| true);
            candidates.filter_map(|it| Member::find(catalog, cx.view, it)).collect()
        }
    };
    others.sort_by_key(|it| it.place());
    let mut pairs: Vec<_> = others.into_iter().map(|it| judge(cx, catalog, ours, it)).collect();
    let rank = |it: &Pair| if it.objection.is_some() { f32::MIN } else { it.score };
    pairs.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
    Ok(pairs)
}

/// The innermost item around a line.
fn member_at<'a>(
    cx: &'a Context<'a>,
    catalog: &'a Catalog,
    (path, line): &Line,
) -> Result<Member<'a>, Error> {
    let file = cx.view.files().find(path).filter(|&it| cx.view.files()[it].summary().is_some());
    let file = file.ok_or_else(|| {
        Error::failed(format!("`{path}` is not a Rust file that Keelson reads in this worktree"))
    })?;
    let is_around =
        |it: &Member<'_>| (it.detail().first_line + 1..=it.detail().last_line + 1).contains(line);
    let around = Member::all_in(catalog, cx.view, file).filter(is_around);
    around.min_by_key(|it| it.lines()).ok_or_else(|| {
        Error::failed(format!(
            "there is nothing to compare at `{path}:{line}`: name a line of a struct, an enum, a \
             table or a function of {MIN_FUNCTION_TOKENS} tokens or more, and add `--tests` for \
             test code"
        ))
    })
}

fn judge<'a>(cx: &Context<'_>, catalog: &Catalog, a: Member<'a>, b: Member<'a>) -> Pair {
    let (family, values) = (catalog[a.entry].family, usefulness::measures(a, b, catalog));
    let (score_weights, worth_weights) = (family.score_weights(), usefulness::weights(family));
    let objection = match () {
        () if a.entry == b.entry => Some("they are one item"),
        () if a.nests_with(b) => Some("one is declared in the other"),
        () => catalog.compare(a.entry, b.entry).objection(),
    };
    let is_found = catalog.twins(a.entry).iter().any(|&(it, _)| it == b.entry)
        || catalog.crowd(a.entry).is_some_and(|it| it.contains(&b.entry));
    let verdict = match values.score {
        score if score < MATCH || objection.is_some() => Likeness::Unlike,
        _ if !is_found => Likeness::Overlooked,
        score if score < LIKELY => Likeness::Possible,
        _ => Likeness::Twins,
    };
    let columns = [&values, score_weights, worth_weights].map(Measures::values);
    let measures = Measures::NAMES.iter().enumerate().map(|(at, &(name, meaning))| {
        let [value, score_weight, worth_weight] = columns.map(|it| it[at]);
        Measure { name: name.into(), meaning: meaning.into(), value, score_weight, worth_weight }
    });
    let usefulness = Usefulness::of(a, b, catalog);
    Pair {
        locations: [a, b].map(|it| it.location(cx.view)),
        family: match family {
            Family::Function => ItemFamily::Function,
            Family::Struct | Family::Enum => ItemFamily::Type,
            Family::Table => ItemFamily::Table,
        },
        verdict,
        objection: objection.map(str::to_owned),
        score: values.score,
        worth: usefulness.log_odds,
        is_worth_a_look: usefulness.deserves_a_look(),
        is_waived: is_waived(cx, a) || is_waived(cx, b),
        measures: measures.filter(|it| it.score_weight != 0.0 || it.worth_weight != 0.0).collect(),
    }
}
