//! The comment that records one revision: `<!-- keelson v2 rev=2 digest=… why="…" -->`.

use std::fmt::{self, Write};

use super::{Digest, SealVersion};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Seal {
    pub rev: u32,
    pub digest: Digest,
    pub kind: SealKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SealKind {
    Revision {
        why: Option<String>,
    },
    /// The text changed and its meaning did not, so links stay at their revision.
    Editorial,
    /// A revision whose old links only warn.
    Gradual {
        why: String,
    },
    /// From here the old links of every gradual revision so far fail.
    Enforced,
    /// It keeps the reason why the document was superseded.
    Superseded {
        why: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SealError {
    UnknownVersion(String),
    Malformed(String),
}

impl Seal {
    pub fn why(&self) -> Option<&str> {
        match &self.kind {
            SealKind::Revision { why } => why.as_deref(),
            SealKind::Gradual { why } | SealKind::Superseded { why } => Some(why),
            SealKind::Editorial | SealKind::Enforced => None,
        }
    }

    /// Reads what stands between `<!--` and `-->`.
    pub(super) fn parse(comment: &str) -> Result<Seal, SealError> {
        let comment = comment.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut fields = comment.splitn(5, ' ').skip(1);
        let name = fields.next().unwrap_or_default();
        let version = SealVersion::parse(name).ok_or(SealError::UnknownVersion(name.to_owned()))?;
        Seal::from_fields(fields, version).ok_or(SealError::Malformed(comment.clone()))
    }

    fn from_fields<'a>(
        mut fields: impl Iterator<Item = &'a str>,
        version: SealVersion,
    ) -> Option<Seal> {
        let rev = fields.next()?.strip_prefix("rev=")?.parse().ok();
        let rev = rev.filter(|rev| (1..u32::MAX).contains(rev))?;
        let digest = Digest::parse(fields.next()?.strip_prefix("digest=")?, version)?;
        let kind = match fields.next() {
            None => SealKind::Revision { why: None },
            Some("editorial") => SealKind::Editorial,
            Some("enforced") => SealKind::Enforced,
            Some(rest) => {
                let (word, quoted) = rest.split_once("why=\"")?;
                let why = unescape(quoted.strip_suffix('"')?);
                match word {
                    "" => SealKind::Revision { why: Some(why) },
                    "gradual " => SealKind::Gradual { why },
                    "superseded " => SealKind::Superseded { why },
                    _ => return None,
                }
            }
        };
        Some(Seal { rev, digest, kind })
    }
}

impl fmt::Display for Seal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Seal { rev, digest, .. } = self;
        write!(f, "<!-- keelson {} rev={rev} digest={digest}", digest.version.name())?;
        f.write_str(match self.kind {
            SealKind::Revision { .. } => "",
            SealKind::Editorial => " editorial",
            SealKind::Gradual { .. } => " gradual",
            SealKind::Enforced => " enforced",
            SealKind::Superseded { .. } => " superseded",
        })?;
        if let Some(why) = self.why() {
            f.write_str(" why=\"")?;
            let mut previous = ' ';
            for c in why.split_whitespace().collect::<Vec<_>>().join(" ").chars() {
                // With no two dashes in a row, a reason cannot close the comment.
                if matches!((previous, c), (_, '"' | '\\') | ('-', '-')) {
                    f.write_char('\\')?;
                }
                f.write_char(c)?;
                previous = c;
            }
            f.write_char('"')?;
        }
        f.write_str(" -->")
    }
}

impl fmt::Display for SealError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SealError::UnknownVersion(version) => {
                write!(f, "has a seal of version `{version}`: upgrade Keelson to read it")
            }
            SealError::Malformed(comment) => {
                write!(f, "has a damaged seal, `{comment}`: restore that line from history")
            }
        }
    }
}

fn unescape(quoted: &str) -> String {
    let mut chars = quoted.chars();
    std::iter::from_fn(|| {
        chars.next().map(|c| if c == '\\' { chars.next().unwrap_or(c) } else { c })
    })
    .collect()
}
