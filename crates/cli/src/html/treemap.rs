//! Lays files out as tiles, each with an area in proportion to its lines.

use std::{cmp::Reverse, collections::BTreeMap};

use keelson_model::request::FileMeasures;
use serde::Serialize;

const CANVAS: Rect = Rect { x: 0.0, y: 0.0, width: 1200.0, height: 620.0 };
const LABEL_HEIGHT: f64 = 18.0;
/// How many shades the style sheet has, above the one for a file that no commit changed.
const SHADES: f64 = 5.0;

#[derive(Serialize)]
pub(super) struct Treemap<'a> {
    canvas: Rect,
    groups: Vec<Group<'a>>,
}

/// A crate, or a folder of a crate that would take up much of the map.
#[derive(Serialize)]
struct Group<'a> {
    name: String,
    rect: Rect,
    /// The strip at its top that has its name, unless it is too small for one.
    label: Option<Rect>,
    tiles: Vec<Tile<'a>>,
}

#[derive(Serialize)]
struct Tile<'a> {
    file: &'a FileMeasures,
    name: &'a str,
    folder: &'a str,
    rect: Rect,
    shade: u8,
}

#[derive(Clone, Copy, Serialize)]
struct Rect {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

pub(super) fn draw(files: &[FileMeasures]) -> Treemap<'_> {
    let hottest = files.iter().map(|file| file.churn).fold(1.0, f64::max);
    let groups = grouped(files);
    let sizes: Vec<_> = groups.iter().map(|group| lines(group) as f64).collect();
    let groups = groups.iter().zip(squarify(&sizes, CANVAS)).map(|(files, whole)| {
        let has_label = whole.width > 2.0 * LABEL_HEIGHT && whole.height > 2.0 * LABEL_HEIGHT;
        let top = if has_label { LABEL_HEIGHT } else { 0.0 };
        let rect = Rect { y: whole.y + top, height: whole.height - top, ..whole };
        let is_part = groups.iter().filter(|it| it[0].package == files[0].package).count() > 1;
        let folder = if is_part { format!(": {}", files[0].path.folder()) } else { String::new() };
        let sizes: Vec<_> = files.iter().map(|file| f64::from(file.lines)).collect();
        let tiles = files.iter().zip(squarify(&sizes, rect)).map(|(&file, rect)| Tile {
            file,
            name: file.path.file_name(),
            folder: file.path.folder(),
            rect: rect.rounded(),
            shade: (SHADES * file.churn / hottest).ceil() as u8,
        });
        Group {
            name: format!("{}{folder}", files[0].package.as_deref().unwrap_or("no crate")),
            rect: whole.rounded(),
            label: has_label.then(|| Rect { height: top, ..whole }.rounded()),
            tiles: tiles.collect(),
        }
    });
    Treemap { canvas: CANVAS, groups: groups.collect() }
}

/// The largest first, within groups too.
fn grouped(files: &[FileMeasures]) -> Vec<Vec<&FileMeasures>> {
    let mut crate_lines = BTreeMap::<_, u64>::new();
    for file in files {
        *crate_lines.entry(&file.package).or_default() += u64::from(file.lines);
    }
    let total: u64 = crate_lines.values().sum();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for file in files.iter().filter(|file| file.lines > 0) {
        let folder = (3 * crate_lines[&file.package] > total).then(|| file.path.folder());
        groups.entry((&file.package, folder)).or_default().push(file);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.iter_mut().for_each(|group| group.sort_by_key(|file| Reverse(file.lines)));
    groups.sort_by_key(|group| Reverse(lines(group)));
    groups
}

fn lines(files: &[&FileMeasures]) -> u64 {
    files.iter().map(|file| u64::from(file.lines)).sum()
}

/// Fills `free` with strips along its shorter side. A strip takes tiles for as long as that makes
/// its worst one squarer. `sizes` are positive and descending.
fn squarify(mut sizes: &[f64], mut free: Rect) -> Vec<Rect> {
    let mut rects = Vec::new();
    while !sizes.is_empty() {
        let is_tall = free.height > free.width;
        let Rect { x, y, width, height } = free.transposed_if(is_tall);
        let total: f64 = sizes.iter().sum();
        let measure = |count: usize| {
            let sum: f64 = sizes[..count].iter().sum();
            (sum, width * sum / total)
        };
        let skew = |count: usize| {
            let (sum, thickness) = measure(count);
            let [longest, shortest] = [sizes[0], sizes[count - 1]].map(|it| height * it / sum);
            (longest / thickness).max(thickness / shortest)
        };
        let count = (1..sizes.len()).find(|&it| skew(it + 1) > skew(it)).unwrap_or(sizes.len());
        let (sum, thickness) = measure(count);
        let mut top = y;
        for size in &sizes[..count] {
            let tile = Rect { x, y: top, width: thickness, height: height * size / sum };
            top += tile.height;
            rects.push(tile.transposed_if(is_tall));
        }
        free =
            Rect { x: x + thickness, y, width: width - thickness, height }.transposed_if(is_tall);
        sizes = &sizes[count..];
    }
    rects
}

impl Rect {
    fn transposed_if(self, condition: bool) -> Rect {
        let Rect { x, y, width, height } = self;
        if condition { Rect { x: y, y: x, width: height, height: width } } else { self }
    }

    fn rounded(self) -> Rect {
        let [x, y, width, height] =
            [self.x, self.y, self.width, self.height].map(|it| (it * 10.0).round() / 10.0);
        Rect { x, y, width, height }
    }
}
