//! Tokens, what they cost, and the limits on both.

use std::{fmt, ops::AddAssign};

use serde::{Deserialize, Serialize};

/// Tokens. The four counts do not overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

/// A whole number of billionths of a dollar, so that a bill adds up exactly. In JSON it is dollars.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Usd(u64);

/// Tokens with their cost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Charge {
    #[serde(flatten)]
    pub usage: Usage,
    /// Of the tokens that have a price.
    pub known_usd: Usd,
    pub unpriced_tokens: u64,
}

/// Spending stops at whichever limit it reaches first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub usd: Option<Usd>,
    pub tokens: Option<u64>,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.counts().into_iter().fold(0, u64::saturating_add)
    }

    /// The tokens that `earlier` lacks.
    pub fn since(self, earlier: Usage) -> Usage {
        self.zip(earlier, u64::saturating_sub)
    }

    /// In the order of the fields.
    pub fn counts(self) -> [u64; 4] {
        [self.input, self.output, self.cache_read, self.cache_write]
    }

    fn zip(self, other: Usage, combine: fn(u64, u64) -> u64) -> Usage {
        Usage {
            input: combine(self.input, other.input),
            output: combine(self.output, other.output),
            cache_read: combine(self.cache_read, other.cache_read),
            cache_write: combine(self.cache_write, other.cache_write),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Usage) {
        *self = self.zip(other, u64::saturating_add);
    }
}

impl Usd {
    pub const fn whole(dollars: u64) -> Usd {
        Usd(dollars * 1_000_000_000)
    }

    pub fn since(self, earlier: Usd) -> Usd {
        Usd(self.0.saturating_sub(earlier.0))
    }

    /// Nothing for no shares.
    pub fn shared_by(self, shares: usize) -> Option<Usd> {
        self.0.checked_div(shares as u64).map(Usd)
    }
}

impl TryFrom<f64> for Usd {
    type Error = &'static str;

    fn try_from(dollars: f64) -> Result<Usd, Self::Error> {
        match dollars.is_finite() && dollars >= 0.0 {
            true => Ok(Usd((dollars * 1e9).round() as u64)),
            false => Err("an amount of dollars must be a number that is not negative"),
        }
    }
}

impl std::str::FromStr for Usd {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Usd, Self::Err> {
        text.trim().trim_start_matches('$').parse().unwrap_or(f64::NAN).try_into()
    }
}

impl From<Usd> for f64 {
    fn from(usd: Usd) -> f64 {
        usd.0 as f64 / 1e9
    }
}

/// In cents, unless that would show a cost as nothing.
impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match f64::from(*self) {
            dollars if self.0 == 0 || dollars >= 0.01 => write!(f, "${dollars:.2}"),
            dollars => write!(f, "${:.4}", dollars.max(0.0001)),
        }
    }
}

impl Charge {
    /// Nothing if any price is unknown.
    pub fn usd(self) -> Option<Usd> {
        (self.unpriced_tokens == 0).then_some(self.known_usd)
    }
}

impl AddAssign for Charge {
    fn add_assign(&mut self, other: Charge) {
        self.usage += other.usage;
        self.known_usd.0 = self.known_usd.0.saturating_add(other.known_usd.0);
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(other.unpriced_tokens);
    }
}

impl Budget {
    /// A limit in dollars alone would never stop an agent whose tokens have no price.
    pub const MAX_UNPRICED_TOKENS: u64 = 50_000_000;

    pub fn is_spent_by(self, spent: Charge) -> bool {
        self.usd.is_some_and(|limit| spent.known_usd >= limit)
            || match self.tokens {
                Some(limit) => spent.usage.total() >= limit,
                None => spent.unpriced_tokens >= Budget::MAX_UNPRICED_TOKENS,
            }
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limits =
            [self.usd.map(|it| it.to_string()), self.tokens.map(|it| format!("{it} tokens"))];
        f.write_str(&Vec::from_iter(limits.into_iter().flatten()).join(" or "))
    }
}
