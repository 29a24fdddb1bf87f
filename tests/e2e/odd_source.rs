//! Text that is deep, long or half typed is summarised or refused. It never overflows the stack,
//! which would abort the server.

use std::{env, fs, panic, thread};

use fastrand::Rng;
use keelson_index::{Limit, Summary};
use keelson_model::Edition;

use crate::support::{files_below, project_root};

/// Text that grows: `«a»` repeats, and `‹b›` repeats as often after it.
const GROWING: &[&str] = &[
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
    "fn f() { «x + »x }",
    "fn f() { «x < »x }",
    "fn f() { «x < 1 && »x }",
    "fn f() { «x << »x }",
    "fn f() { «x | »x }",
    "fn f() { «x = »x }",
    "fn f() { «x >>= »x }",
    "fn f() { «{x} = »x }",
    "fn f() { x = «S {} + »x }",
    "fn f() { «g::<A, B> + »x }",
    "fn f() { «x = g::<A, B> = »x }",
    "fn f() { «x as A<B, C> + »x }",
    "fn f() { «x as u8 »}",
    "fn f() { x« as u8» }",
    "fn f() { «!»x }",
    "fn f() { «- »x }",
    "fn f() { «&mut *»x }",
    "fn f() { «.. »x }",
    "fn f() { «return »x }",
    "fn f() { «return #[a] »x }",
    "fn f() { «break 'a »x }",
    "fn f() { «|| »x }",
    "fn f() { «|a, b| »x }",
    "fn f() { «move |a: u8, (b, c)| »x }",
    "fn f() { «|a,| »x }",
    "fn f() { «|_, _|»x }",
    "fn f() { «x? | |a, b| »x }",
    "fn f() { x«.g()» }",
    "fn f() { x«.g::<A, B>()» }",
    "fn f() { x«.0» }",
    "fn f() { x«.await?» }",
    "fn f() { x«()» }",
    "fn f() { x«[0]» }",
    "fn f() { «if x {} else »{} }",
    "fn f() { «if let S { a } = x {} else »{} }",
    "fn f() { «if x == S::<A, B>::C {} else »{} }",
    "fn f() { «if match x {} {} else »{} }",
    "fn f() { «if unsafe { x } {} else »{} }",
    "fn f() { «if »x‹ {}› }",
    "fn f() { «if { x } { 1 } else { 2 } + »x }",
    "fn f() { «match »x‹ {}› }",
    "fn f() { «for x in »x‹ {}› }",
    "fn f() { if «let A = x && »x {} }",
    "fn f() { let «a @ »b = x; }",
    "fn f() { let «&»b = x; }",
    "fn f() { match x { «A | »B => {} } }",
    "fn f() { «a::»b() }",
    "fn f() { «<»A‹>::B›::g() }",
    "fn f() { m!(«a + »b) }",
    "use «a::»b;",
    "type T = «Vec<»u8‹>›;",
    "type T = «Map<K, »u8‹>›;",
    "type T = «A<1, »u8‹>›;",
    "type T = «A<{ 1 }, »u8‹>›;",
    "type T = «A<B = »u8‹>›;",
    "type T = «A<<B as C>::D, »u8‹>›;",
    "type T = «A<fn() -> B, »u8‹>›;",
    "type T = «Box<dyn A<»u8‹>>›;",
    "type T = «<»A‹ as B>::C›;",
    "type T = «&'a »u8;",
    "type T = «*const »u8;",
    "type T = «fn() -> »u8;",
    "type T = «dyn »A;",
    "fn f() -> «impl Fn(A, B) -> »u8 {}",
    "fn f(x: «Vec<»u8‹>›) {}",
    "fn f<T: «A + »B>() {}",
    "fn f<T: «for<'a> »B>() {}",
];

/// Flat text, which no limit may refuse. `#` counts up.
const TABLES: &[&str] = &[
    "static T: &[i32] = &[«-#, »];",
    "static T: &[(&str, Option<f32>)] = &[«(\"#\", Some(#.5)), »];",
    "static T: &[u32] = &[«1 << #, »];",
    "static T: &[u32] = &[«A << B#, »];",
    "static T: &[bool] = &[«A < B#, »];",
    "static T: &[u32] = &[«A | B#, »];",
    "static T: &[fn(u8) -> u8] = &[«|x| x + #, »];",
    "static T: &[fn() -> u8] = &[«|| #, »];",
    "fn f() { let t = vec![«S { a: #, b: g::<u8>() }, »]; }",
    "fn f() { «let x# = g(#);\n» }",
    "fn f() { «if x < y# { g() }\n» }",
    "fn f() { match x { «# => g(#),\n» } }",
    "fn f() { match x { «(A, #) => { g() }\n» } }",
    "fn f(c: u32) -> bool { matches!(c, «#..=# | »0) }",
    "fn f() { match c { «\"#\" | »_ => {} } }",
    "enum E { «V# = #,\n» }",
    "struct S { «pub f#: Map<K, Vec<u8>>,\n» }",
    "«/// Docs.\npub fn f#(x: u8) -> u8 { x }\n»",
    "«pub const C#: u32 = #;\n»",
    "«m! { a# }\n»",
    "use a::{«B#, »};",
    "m! { «\"#\" => A#,\n» }",
    "m! { «(#, a#)\n» }",
];

#[test]
fn growth_of_every_shape_ends_at_a_limit_and_not_in_an_overflow() {
    on_the_promised_stack(|| {
        for shape in GROWING {
            println!("{shape}");
            let summarise = |times| Summary::of(&grown(shape, times), Edition::E2024);
            assert!(summarise(40).is_ok(), "real code can hold 40 of {shape}");
            // Closes in on the most that is accepted, which is the deepest that the stack goes.
            let (mut accepted, mut refused) = (40_usize, 30_000);
            while refused > accepted + accepted / 8 {
                let times = if refused == 30_000 { refused - 1 } else { (accepted * refused).isqrt() };
                *(if summarise(times).is_ok() { &mut accepted } else { &mut refused }) = times;
            }
            println!("   {accepted}");
        }
    });
}

#[test]
fn long_tables_are_within_the_limits() {
    on_the_promised_stack(|| {
        for shape in TABLES {
            let t = std::time::Instant::now();
            let summary = Summary::of(&grown(shape, 12_000), Edition::E2024);
            println!("{shape:?} {:?} {:?}", t.elapsed(), summary.as_ref().err());
        }
    });
}

#[test]
fn a_limit_names_the_line_that_passes_it() {
    let limit = |text: String| Summary::of(&text, Edition::E2024).err();
    assert_eq!(limit(grown("\n\nfn f() { «(»‹)› }", 300)), Some(Limit::Nesting { line: 2 }));
    assert_eq!(limit(grown("\nfn f() { «!»x }", 30_000)), Some(Limit::Chain { line: 1 }));
    assert_eq!(limit(" ".repeat(9 << 20)), Some(Limit::Size));
}

/// Set `ROUNDS` for a longer search.
#[test]
fn half_typed_code_is_summarised() {
    on_the_promised_stack(|| {
        let mut paths = files_below(&env::var("CORPUS").map_or(project_root().join("crates"), Into::into));
        paths.retain(|path| path.extension().is_some_and(|it| it == "rs"));
        let rounds = env::var("ROUNDS").map_or(600, |it| it.parse().unwrap());
        let mut bad = 0;
        for seed in 0..rounds {
            let mut rng = Rng::with_seed(seed);
            let text = fs::read_to_string(rng.choice(&paths).unwrap()).unwrap();
            let text = mistyped(&text, &mut rng);
            let summary = panic::catch_unwind(|| Summary::of(&text, Edition::E2024).map(drop));
            if !matches!(summary, Ok(Ok(()))) { bad += 1; fs::write(format!("/tmp/suite-bad/{seed}.rs"), &text).unwrap(); println!("seed {seed}"); }
        }
        assert_eq!(bad, 0);
    });
}

fn on_the_promised_stack(test: fn()) {
    let thread = thread::Builder::new().stack_size(Summary::STACK_BYTES).spawn(test).unwrap();
    thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
}

fn grown(shape: &str, times: usize) -> String {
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
