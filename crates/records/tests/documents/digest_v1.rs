//! The digest of seal version 1 is a stored format. A failure here means that users' seals would
//! stop matching.

use fastrand::Rng;
use keelson_records::{Digest, Document, Seal, SealError, SealKind, SealVersion};

fn digest(text: &str) -> String {
    Digest::of_text(text, SealVersion::V1).to_string()
}

/// Each digest starts the SHA-256 of the text beside it.
#[test]
fn vectors() {
    let vectors = [
        ("", "", "e3b0c44298fc"),
        ("# Page size\n\nPages are *4 KiB*.\n", "Page\nsize\nPages\nare\n4\nKiB.", "0de3e24e689b"),
        (
            "---\nstatus: accepted\ndecides: page size\n---\n1. See [the note](a.md)\n",
            "decides\npage\nsize\nSee\nthe\nnote\na.md",
            "67587e4799e2",
        ),
        (
            "# T\n\n## Status\n\nSuperseded by [2. U](0002-u.md)\n\n## Code\n\n```rust\nif a {\n\n    b( )\n}\n```\n",
            "T\nCode\nif a {\n    b( )\n}",
            "ab92be74bf74",
        ),
        (
            "| Status | Draft |\n|-|-|\n| Owner | Zoë |\n\n页面\n大小\n",
            "Owner\nZoë\n页面大小",
            "810216fed276",
        ),
    ];
    for (text, hashed, expected) in vectors {
        assert_eq!(digest(text), expected, "{text}");
        let hash = hmac_sha256::Hash::hash(hashed.as_bytes());
        assert_eq!(hash[..6].iter().map(|it| format!("{it:02x}")).collect::<String>(), expected);
    }
}

#[test]
fn status_and_succession_are_left_out() {
    let forms = [
        "---\nstatus: STATUS\n---\n# Pages\n\nThey are small.\n",
        "# Pages\n\n## Status\n\nSTATUS\n\n## Decision\n\nThey are small.\n",
        "# Pages\n\n* Status: STATUS\n* Deciders: Ann\n\nThey are small.\n",
        "# Pages\n\n**Date:** 2024-01-02\n**Status:** STATUS\n\nThey are small.\n",
        "# Pages\n\n|Key|Value|\n|-|-|\n|Status|STATUS|\n\nThey are small.\n",
    ];
    for form in forms {
        let with = |status| digest(&form.replace("STATUS", status));
        for status in ["Accepted", "rejected", "Superseded by [2. Big pages](0002-big.md)"] {
            assert_eq!(with(status), with("Proposed"), "{form}{status}");
        }
        // Front matter's `status` is left out whole. Elsewhere prose can follow the word.
        let covers_prose = with("Accepted for 4 KiB") != with("Accepted for 8 KiB");
        assert_eq!(covers_prose, !form.starts_with("---"), "{form}");
    }
}

#[test]
fn prose_that_resembles_bookkeeping_is_covered() {
    for form in ["- Replaces WORD.", "Replaced by WORD", "It answers with status: WORD"] {
        let with = |word| digest(&format!("# Pages\n\n{}\n", form.replace("WORD", word)));
        assert_ne!(with("accepted"), with("rejected"), "{form}");
    }
}

#[test]
fn a_seal_reads_back_whatever_its_reason() {
    let text = "# Pages\n\nThey are small.\n";
    let document = Document::parse(text);
    for why in ["plain", "a --> b ---> c", "say \"no\" \\ twice", "<!-- keelson v1 rev=9", "é 页"]
    {
        let seal = document.next_seal(SealKind::Revision { why: Some(why.to_owned()) });
        let sealed = Document::parse(&format!("{text}\n{seal}\n"));
        assert_eq!((sealed.digest, sealed.seals), (document.digest, vec![seal]));
    }
}

#[test]
fn a_seal_of_version_1_holds_until_the_next_which_is_of_version_2() {
    for text in ["# Page size\n\nPages are 4 KiB.\n", "Zoe\u{308}[^1]\n\n[^1]: Never.\n"] {
        let sealed = format!("{text}\n<!-- keelson v1 rev=1 digest={} -->\n", digest(text));
        let document = Document::parse(&sealed);
        assert!(!document.is_edited() && Document::parse(&format!("No. {sealed}")).is_edited());

        let next = document.next_seal(SealKind::Editorial).to_string();
        assert!(next.starts_with("<!-- keelson v2 rev=1 "), "{next}");
        let both = Document::parse(&format!("{sealed}{}\n", next.replace(" editorial", "")));
        assert!(!both.is_edited() && !both.has_rival_seals());
    }
}

#[test]
fn seals_that_cannot_be_read() {
    let error = |seal| Document::parse(&format!("# Pages\n\n{seal}\n")).seal_error;
    assert_eq!(error("<!-- keelson v3 x -->"), Some(SealError::UnknownVersion("v3".into())));
    assert!(matches!(error("<!-- keelson v1 rev=1 digest=zz -->"), Some(SealError::Malformed(_))));
    assert_eq!(error("```\n<!-- keelson v3 x -->\n```"), None);
}

#[test]
fn layout_never_changes_the_digest_and_words_always_do() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let mut blocks: Vec<Block> = (0..rng.usize(1..8)).map(|_| Block::any(&mut rng)).collect();
        let original = render(&blocks, &mut rng);
        for _ in 0..4 {
            let other = render(&blocks, &mut rng);
            assert_eq!(digest(&original), digest(&other), "seed {seed}:\n{original}\n{other}");
        }
        let block = rng.choice(&mut blocks).unwrap();
        let line = rng.choice(&mut block.lines).unwrap();
        let at = rng.usize(..line.len());
        match rng.u8(..3) {
            0 if line.len() > 1 => drop(line.remove(at)),
            1 => line.insert(at, word(&mut rng)),
            _ => line[at].insert(0, '7'),
        }
        let changed = render(&blocks, &mut rng);
        assert_ne!(digest(&original), digest(&changed), "seed {seed}:\n{original}\n{changed}");
    }
}

struct Block {
    kind: Kind,
    lines: Vec<Vec<String>>,
}

#[derive(Clone, Copy)]
enum Kind {
    Heading,
    Paragraph,
    Quote,
    List,
    Code,
}

impl Block {
    fn any(rng: &mut Rng) -> Block {
        let kinds = [Kind::Heading, Kind::Paragraph, Kind::Quote, Kind::List, Kind::Code];
        let kind = rng.choice(kinds).unwrap();
        let count = if matches!(kind, Kind::List | Kind::Code) { rng.usize(1..4) } else { 1 };
        let mut line = || (0..rng.usize(2..20)).map(|_| word(rng)).collect();
        Block { kind, lines: (0..count).map(|_| line()).collect() }
    }
}

fn word(rng: &mut Rng) -> String {
    let words = "page pages are 4096 8 KiB, not must `u16` **never** (see) [note](a.md) größe \
                 accepted rejected replaces by x<y 0.5 end.";
    rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap().to_owned()
}

/// The same words, as some formatter on some system might lay them out.
fn render(blocks: &[Block], rng: &mut Rng) -> String {
    let width = rng.usize(1..12);
    let wrap = |words: &[String], indent: &str| {
        let lines: Vec<_> = words.chunks(width).map(|line| line.join(" ")).collect();
        lines.join(&format!("\n{indent}"))
    };
    let mut text = String::from("# Title\n\nStatus: accepted\n\n");
    for Block { kind, lines } in blocks {
        let marker = rng.choice(["- ", "* ", "+ ", "1. ", "1) ", "-   "]).unwrap();
        let fence = rng.choice(["```", "~~~~"]).unwrap();
        let gap = rng.choice(["\n", "\n\n"]).unwrap();
        let item = |it: &Vec<_>| format!("{marker}{}", wrap(it, &" ".repeat(marker.len())));
        text += &match kind {
            Kind::Heading if rng.bool() => format!("## {}", lines[0].join(" ")),
            Kind::Heading => format!("{}\n---", lines[0].join(" ")),
            Kind::Paragraph => wrap(&lines[0], ""),
            Kind::Quote => format!("> {}", wrap(&lines[0], "> ")),
            Kind::List => lines.iter().map(item).collect::<Vec<_>>().join(gap),
            Kind::Code => {
                let code: Vec<_> = lines.iter().map(|line| line.join(" ")).collect();
                format!("{fence}\n{}\n{fence}", code.join("\n"))
            }
        };
        text += "\n\n";
    }
    if rng.bool() {
        let seal =
            Seal { rev: 1, digest: Document::parse(&text).digest, kind: SealKind::Editorial };
        text += &format!("{seal}\n");
    }
    let line_end = rng.choice(["\n", "\r\n", " \n", "   \r\n"]).unwrap();
    format!("{}{}", if rng.bool() { "\u{feff}" } else { "" }, text.replace('\n', line_end))
}
