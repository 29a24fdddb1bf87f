//! The digest of seal version 2 is a stored format. A failure here means that users' seals would
//! stop matching, or that an edit would go unnoticed.

use fastrand::Rng;
use keelson_records::{Document, SealKind};
use unicode_normalization::UnicodeNormalization;

fn digest(text: &str) -> String {
    Document::parse(text).digest.to_string()
}

/// Each digest starts the SHA-256 of the text beside it, with the bytes FF and FE for `‹` and `›`.
#[test]
fn vectors() {
    let vectors = [
        ("", ""),
        (
            "# Page size\n\nPages are *4 KiB*.\n",
            "‹heading 1›Page size‹text›Pages are ‹*›4 KiB‹/*›.",
        ),
        (
            "---\nstatus: accepted\nlimits: {page: 4} # KiB\n---\n3. See [`it`](a.md)\n   > now\n",
            "‹key limits›‹map›‹value›page‹value›4‹end›‹# KiB›\
             ‹item 3›‹text›See ‹link›‹`›it‹/`›‹/link a.md›‹quote›‹text›now‹end›‹end›",
        ),
        (
            "## Status\n\nAccepted\n\n## C\n\n```rust\nif a {\n\n    b( )\n}\n```\n",
            "‹heading 2›C‹code›‹language rust›‹lines if a {\n\n    b( )\n}›",
        ),
        (
            "| a | b |\n|-|-|\n| | ✓ |\n\n页面\n大小[^1]\n\n[^1]: Zoe\u{308}\n",
            "‹row›‹head›‹cell›a ‹cell›b‹row›‹cell›‹cell›✓‹text›页面大小‹^1›‹footnote 1›‹text›Zoë‹end›",
        ),
    ];
    for (text, hashed) in vectors {
        let bytes = hashed.chars().flat_map(|c| match c {
            '‹' => vec![0xFF],
            '›' => vec![0xFE],
            _ => c.to_string().into_bytes(),
        });
        let hash = hmac_sha256::Hash::hash(&bytes.collect::<Vec<_>>());
        let expected: String = hash[..6].iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(digest(text), expected, "{text}");
    }
}

#[test]
fn a_change_of_structure_alone_is_noticed() {
    let pairs = [
        ("|Read|Write|\n|-|-|\n|✓| |", "|Read|Write|\n|-|-|\n| |✓|"),
        ("|a|b|\n|-|-|\n|`x|y`|4|", "|a|b|\n|-|-|\n|`x|y`|8|"),
        ("|a|b|c|\n|-|-|-|\n|Supersedes ADR-1|✓||", "|a|b|c|\n|-|-|-|\n|Supersedes ADR-1||✓|"),
        (
            "| Status | Meaning |\n|-|-|\n| 404 | gone |",
            "| Status | Retry |\n|-|-|\n| 404 | gone |",
        ),
        (
            "# T\nStatus: draft\n## Order\n### Status\n- approved",
            "# T\nStatus: draft\n## Order\n### Status\n- pending",
        ),
        ("## Status\nDraft\n\nRejected calls wait.", "## Status\nDraft\n\nAccepted calls wait."),
        (
            "# T\n## A\n### Status\nAccepted\n## B\n### Status\nRejected",
            "# T\n## A\n### Status\nRejected\n## B\n### Status\nAccepted",
        ),
        ("---\nlimit: null\n---", "---\nlimit: 'null'\n---"),
        ("- > 4096 bytes", "- 4096 bytes"),
        ("2*4*8", "248"),
        ("- a\n  - b", "- a\n- b"),
        ("+ fast\n- large", "- fast\n+ large"),
        ("1. first\n2. second", "- first\n- second"),
        ("4096. It is the limit", "8192. It is the limit"),
        ("## A\n\n### B", "## A\n\n## B"),
        ("```sh\nrm x\n```", "```text\nrm x\n```"),
        ("`a  b`", "`a b`"),
        ("![](before.png)", "![](after.png)"),
        ("[a](b \"4 KiB\")", "[a](b \"8 KiB\")"),
        ("[limit]: 4096", "[limit]: 8192"),
        ("<pre>\na\n  b\n</pre>", "<pre>\na\nb\n</pre>"),
        ("Status: accepted > 4096 bytes", "Status: accepted < 4096 bytes"),
        ("---\na: {b: 1}\nc: 2\n---", "---\na: {b: 1, c: 2}\n---"),
        ("---\na: [b c]\n---", "---\na: [b, c]\n---"),
        ("---\nlimit: 4 # KiB\n---", "---\nlimit: 4 # MiB\n---"),
        ("---\nstatus: accepted for 4 KiB\n---", "---\nstatus: accepted for 8 KiB\n---"),
    ];
    for (a, b) in pairs {
        assert_ne!(digest(&format!("{a}\n")), digest(&format!("{b}\n")), "{a}");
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
        for status in ["Accepted", "✅ rejected", "Superseded by [2. Big pages](0002-big.md)"] {
            assert_eq!(with(status), with("Proposed"), "{form}{status}");
        }
        assert_ne!(with("Accepted for 4 KiB"), with("Accepted for 8 KiB"), "{form}");
    }
}

#[test]
fn layout_never_changes_the_digest_and_words_symbols_and_cells_always_do() {
    for seed in 0..1000 {
        let mut rng = Rng::with_seed(seed);
        let mut blocks: Vec<Block> = (0..rng.usize(1..8)).map(|_| Block::any(&mut rng)).collect();
        let original = render(&blocks, &mut rng);
        for _ in 0..4 {
            let other = render(&blocks, &mut rng);
            assert_eq!(digest(&original), digest(&other), "seed {seed}:\n{original}\n{other}");
        }
        rng.choice(&mut blocks).unwrap().edit(&mut rng);
        let changed = render(&blocks, &mut rng);
        assert_ne!(digest(&original), digest(&changed), "seed {seed}:\n{original}\n{changed}");
    }
}

struct Block {
    kind: Kind,
    /// Its items, lines of code or cells.
    parts: Vec<Vec<String>>,
}

#[derive(Clone, Copy)]
enum Kind {
    Heading,
    Paragraph,
    Quote,
    Bullets,
    Steps,
    Code,
    Row,
}

impl Block {
    fn any(rng: &mut Rng) -> Block {
        use Kind::*;
        let kind = rng.choice([Heading, Paragraph, Quote, Bullets, Steps, Code, Row]).unwrap();
        let count = if matches!(kind, Heading | Paragraph | Quote) { 1 } else { rng.usize(2..4) };
        let mut part = || (0..rng.usize(2..20)).map(|_| word(rng)).collect();
        Block { kind, parts: (0..count).map(|_| part()).collect() }
    }

    fn edit(&mut self, rng: &mut Rng) {
        let (part, count) = (rng.usize(..self.parts.len()), self.parts.len());
        let at = rng.usize(..self.parts[part].len());
        let symbol = rng.choice(["≥", "±", "!", "%", "<=", "~", "✓"]).unwrap();
        match rng.u8(..6) {
            0 => drop(self.parts[part].remove(at)),
            1 => self.parts[part].insert(at, word(rng)),
            2 => self.parts[part][at].insert_str(0, symbol),
            3 => {
                self.parts[part].insert(0, rng.choice([">", "#", "-", symbol]).unwrap().to_owned())
            }
            // The same words in the same order, and one of them in the next cell or item.
            4 if count > 1 => {
                let moved = self.parts[0].pop().unwrap();
                self.parts[1].insert(0, moved);
            }
            _ => self.parts[part][at].insert(0, '7'),
        }
    }
}

fn word(rng: &mut Rng) -> String {
    let words = "page pages are 4096 8 KiB, not must `u16` **never** (see) [note](a.md) größe é \
                 2*4*8 ≠ 한글 页面 accepted rejected by x<1 0.5 end.";
    rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap().to_owned()
}

/// The same document, as some formatter on some system might lay it out.
fn render(blocks: &[Block], rng: &mut Rng) -> String {
    let width = rng.usize(2..12);
    let wrap = |words: &[String], indent: &str| {
        let lines: Vec<_> = words.chunks(width).map(|line| line.join(" ")).collect();
        lines.join(&format!("\n{indent}"))
    };
    let mut text = String::from("# Title\n\nStatus: accepted\n\n## Decision\n\n");
    for Block { kind, parts } in blocks {
        let gap = rng.choice(["\n", "\n\n"]).unwrap();
        let list = |marker: &str| {
            let item = |it: &Vec<_>| format!("{marker}{}", wrap(it, &" ".repeat(marker.len())));
            parts.iter().map(item).collect::<Vec<_>>().join(gap)
        };
        let lines: Vec<_> = parts.iter().map(|part| part.join(" ")).collect();
        text += &match kind {
            Kind::Heading => format!("## {}", lines[0]),
            Kind::Paragraph => wrap(&parts[0], ""),
            Kind::Quote => format!("> {}", wrap(&parts[0], "> ")),
            Kind::Bullets => list(rng.choice(["- ", "* ", "-   "]).unwrap()),
            Kind::Steps => list(rng.choice(["1. ", "1) "]).unwrap()),
            Kind::Code => {
                let fence = rng.choice(["```", "~~~~"]).unwrap();
                format!("{fence}\n{}\n{fence}", lines.join("\n"))
            }
            Kind::Row => {
                let border = rng.choice(["|", " | ", "   |  "]).unwrap();
                let (head, rule) =
                    ("| A ".repeat(lines.len()), rng.choice(["|-", "| :--- "]).unwrap());
                format!("{head}|\n{}|\n|{}|", rule.repeat(lines.len()), lines.join(border))
            }
        };
        text += "\n\n";
    }
    if rng.bool() {
        text += &format!("{}\n", Document::parse(&text).next_seal(SealKind::Editorial));
    }
    let text: String = if rng.bool() { text.nfd().collect() } else { text };
    let line_end = rng.choice(["\n", "\r\n", " \n", "   \r\n"]).unwrap();
    format!("{}{}", if rng.bool() { "\u{feff}" } else { "" }, text.replace('\n', line_end))
}
