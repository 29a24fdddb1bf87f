//! Text that is deep, long or half typed is summarised or refused. It never overflows the stack,
//! which would abort the server.

use std::{env, fs, iter::successors, panic, thread};

use fastrand::Rng;
use keelson_index::{Limit, Summary};
use keelson_model::Edition;

use crate::support::{files_below, project_root};

/// In these shapes, what stands between `«»` or `‹›` repeats.
pub(crate) const NESTS: &[&str] = &[
    "fn f() { «(»1‹)› }",
    "fn f() { «{»‹}› }",
    "fn f() { «g(»‹)› }",
    "fn f() { «vec![»‹]› }",
    "fn f() { «m!(a; b; »=>‹)› }",
    "fn f() { «S { a: »1‹ }› }",
    "fn f() { «match x { _ => »1‹ }› }",
    "fn f() { «x.map(|x| »x‹)› }",
    "fn f() { «(»",
    "«mod m { »‹}›",
    "«fn f() { »‹}›",
    "«m! { »fn f() {}‹ }›",
    "«cfg_if! { if #[cfg(a)] { »mod m;‹ } }›",
    "use «a::{»b‹}›;",
    "#[cfg(«not(»test‹)›)] fn f() {}",
    "#[«cfg_attr(a, »b‹)›] fn f() {}",
    "fn f(«S { a: »x‹ }›: S) {}",
];

pub(crate) const CHAINS: &[&str] = &[
    "fn f() { «x + »x }",
    "fn f() { «x < »x }",
    "fn f() { «x = »x }",
    "fn f() { «x >>= »x }",
    "fn f() { «{x} = »x }",
    "fn f() { x = «S {} + »x }",
    "fn f() { «g::<A, B> + »x }",
    "fn f() { «x = g::<A, B> = »x }",
    "fn f() { «x as A<B, C> + »x }",
    "fn f() { x« as u8» }",
    "fn f() { «!»x }",
    "fn f() { «&mut *»x }",
    "fn f() { «.. »x }",
    "fn f() { «return »x }",
    "fn f() { «return #[a] »x }",
    "fn f() { «break 'a »x }",
    "fn f() { «|| »x }",
    "fn f() { «|a, b| »x }",
    "fn f() { «|a,| »x }",
    "fn f() { «|_, _|»x }",
    "fn f() { «x? | |a, b| »x }",
    "fn f() { x«.g()» }",
    "fn f() { x«.g::<A, B>()» }",
    "fn f() { x«.0» }",
    "fn f() { x«.await?» }",
    "fn f() { x«()» }",
    "fn f() { «if x {} else »{} }",
    "fn f() { «if let S { a } = x {} else »{} }",
    "fn f() { «if x == S::<A, B>::C {} else »{} }",
    "fn f() { «if match x {} {} else »{} }",
    "fn f() { «if »x‹ {}› }",
    "fn f() { «if { x } { 1 } else { 2 } + »x }",
    "fn f() { «match »x‹ {}› }",
    "fn f() { «for x in »x‹ {}› }",
    "fn f() { if «let A = x && »x {} }",
    "fn f() { let «a @ »b = x; }",
    "fn f() { let «&»b = x; }",
    "fn f() { «a::»b() }",
    "fn f() { «<»A‹>::B›::g() }",
    "fn f() { m!(«a + »b) }",
    "use «a::»b;",
    "type T = «Vec<»u8‹>›;",
    "type T = «Map<K, »u8‹>›;",
    "type T = «A<1, »u8‹>›;",
    "type T = «A<{ 1 }, »u8‹>›;",
    "type T = «A<<B as C>::D, »u8‹>›;",
    "type T = «A<fn() -> B, »u8‹>›;",
    "type T = «Box<dyn A<»u8‹>>›;",
    "type T = «<»A‹ as B>::C›;",
    "type T = «&'a »u8;",
    "type T = «fn() -> »u8;",
    "type T = «dyn »A;",
    "fn f() -> «impl Fn(A, B) -> »u8 {}",
    "fn f(x: «Vec<»u8‹>›) {}",
    "fn f<T: «for<'a> »B>() {}",
];

/// Flat text, which no limit may refuse. `#` counts up.
const TABLES: &[&str] = &[
    "static T: &[i32] = &[«-#, »];",
    "static T: &[u32] = &[«1 << #, »];",
    "static T: &[u32] = &[«A | B#, »];",
    "static T: &[fn(u8) -> u8] = &[«|x| x + #, »];",
    "static T: &[fn() -> u8] = &[«|| #, »];",
    "fn f() { «let x# = g(#);\n» }",
    "fn f() { «if x < y# { g() }\n» }",
    "fn f() { match x { «# => g(#),\n» } }",
    "struct S { «f#: Map<K, V>,\n» }",
    "«pub fn f#() {}\n»",
    "m! { «\"#\" => A#,\n» }",
    "m! { «(#, a#)\n» }",
];

/// Flat text that its tokens do not tell from a chain.
const TABLES_LIKE_CHAINS: &[&str] = &[
    "static T: &[u32] = &[«A << B#, »];",
    "static T: &[bool] = &[«A < B#, »];",
    "fn f(c: u32) -> bool { matches!(c, «#..=# | »0) }",
    "fn f() { match c { «\"#\" | »_ => {} } }",
];

#[test]
fn deep_nests_are_refused_before_they_overflow() {
    on_half_the_stack(|| NESTS.iter().for_each(|shape| shrink_until_accepted(shape, 500)));
}

#[test]
fn long_chains_are_refused_before_they_overflow() {
    on_half_the_stack(|| CHAINS.iter().for_each(|shape| shrink_until_accepted(shape, 24_000)));
}

#[test]
fn long_tables_are_within_the_limits() {
    let refusal = |shape, times| Summary::of(&grown(shape, times), Edition::E2024).err();
    for shape in TABLES {
        assert_eq!(refusal(shape, 21_000), None, "{shape}");
    }
    for shape in TABLES_LIKE_CHAINS {
        assert_eq!(refusal(shape, 4_000), None, "{shape}");
    }
}

#[test]
fn a_limit_names_the_line_that_passes_it() {
    let limit = |text: String| Summary::of(&text, Edition::E2024).err();
    assert_eq!(limit(grown("\n\nfn f() { «(»‹)› }", 300)), Some(Limit::Nesting { line: 2 }));
    assert_eq!(limit(grown("\nfn f() { «!»x }", 30_000)), Some(Limit::Chain { line: 1 }));
    assert_eq!(limit(" ".repeat(9 << 20)), Some(Limit::Size));
    assert_eq!(limit("1,".repeat(1_000_001)), Some(Limit::Tokens));
}

#[test]
fn one_fault_does_not_hide_the_items_after_it() {
    let faults = [
        "let s = \"open",
        "/* open",
        "g(",
        "if x {",
        "let t = [1, (2",
        "}",
        ")",
        "let c = 'a",
        "x.",
        "let y =",
        "fn",
        "match x { A =>",
        "Vec::<",
        "#[",
        "#[]",
    ];
    for fault in faults {
        let text = format!(
            "impl S {{\n    fn before() {{\n        g(r#\"\ntext\n\"#);\n        {fault}\n    }}\n\n    \
             fn method() {{\n        g(\"text\");\n    }}\n}}\n\nfn after() {{}}\n"
        );
        let summary = Summary::of(&text, Edition::E2024).unwrap();
        let depth_at = |start: &str| {
            let line = text.lines().position(|it| it.trim().starts_with(start)).unwrap() as u32;
            let item = summary.units().find(|&it| summary.detail(it).name.line == line);
            item.map(|it| successors(Some(it), |&it| summary.outline[it].parent).count())
        };
        let depths = ["fn before", "fn method", "fn after"].map(depth_at);
        assert_eq!(depths, [Some(2), Some(2), Some(1)], "after `{fault}`");
    }
}

/// For a longer search, set `ROUNDS`, and `CORPUS` to a folder of Rust files.
#[test]
fn half_typed_code_is_summarised() {
    on_half_the_stack(|| {
        let mut paths =
            files_below(&env::var("CORPUS").map_or(project_root().join("crates"), Into::into));
        paths.retain(|path| path.extension().is_some_and(|it| it == "rs"));
        let rounds = env::var("ROUNDS").map_or(600, |it| it.parse().unwrap());
        for seed in 0..rounds {
            let mut rng = Rng::with_seed(seed);
            let text = fs::read_to_string(rng.choice(&paths).unwrap()).unwrap();
            let text = mistyped(&text, &mut rng);
            let summary = panic::catch_unwind(|| Summary::of(&text, Edition::E2024).map(drop));
            assert!(matches!(summary, Ok(Ok(()))), "seed {seed} gives:\n{text}");
        }
    });
}

/// Halving gets within a factor of two of the deepest text that is parsed, and that is walked.
fn shrink_until_accepted(shape: &str, mut times: usize) {
    // An overflow leaves no other trace of its cause.
    println!("{shape}");
    let is_accepted = |times| Summary::of(&grown(shape, times), Edition::E2024).is_ok();
    assert!(!is_accepted(times), "no limit stops {shape}");
    times /= 2;
    while !is_accepted(times) {
        times /= 2;
    }
    assert!(times >= 60, "only {times} of {shape} are accepted");
}

fn on_half_the_stack(test: fn()) {
    let thread = thread::Builder::new().stack_size(Summary::STACK_BYTES / 2).spawn(test).unwrap();
    thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
}

pub(crate) fn grown(shape: &str, times: usize) -> String {
    let parts = shape.split(['«', '»', '‹', '›']).enumerate();
    let repeat = |part: &str| -> String {
        match part.contains('#') && !part.contains("#[") {
            true => (0..times).map(|at| part.replace('#', &at.to_string())).collect(),
            false => part.repeat(times),
        }
    };
    parts.map(|(at, part)| if at % 2 == 0 { part.to_owned() } else { repeat(part) }).collect()
}

/// A stretch of `text`, after a few cuts, pastes and stray keys.
fn mistyped(text: &str, rng: &mut Rng) -> String {
    const KEYS: &str = "( ) [ ] { } < > \" ' /* // r#\" # #[ #! ! . .. .0.1 1. .1e3 :: ; , | & = => -> $ \
        @ ? \\ é 🦀 \u{feff} \r \n fn impl mod use let if else match for dyn const pub where self \
        m!( #[decision( #[path= #[cfg( \n<<<<<<<\u{a0}a\n \n=======\n \n>>>>>>>\u{a0}b\n";
    let keys: Vec<_> = KEYS.split(' ').map(|key| key.replace('\u{a0}', " ")).collect();
    let stretch = |text: &str, rng: &mut Rng, longest: usize| {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        start..text.floor_char_boundary(start + rng.usize(..=longest))
    };
    let mut text = text[stretch(text, rng, 4000)].to_owned();
    for _ in 0..rng.usize(..12) {
        let place = stretch(&text, rng, 12);
        let typed = match rng.u8(..4) {
            0 => String::new(),
            1 => text[stretch(&text, rng, 80)].to_owned(),
            _ => rng.choice(&keys).unwrap().clone(),
        };
        text.replace_range(place, &typed);
    }
    text
}
