//! Points in time, as the ledger stores them.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(pub u64);

impl Timestamp {
    pub fn after(self, duration: Duration) -> Timestamp {
        Timestamp(self.0.saturating_add(duration.as_millis().try_into().unwrap_or(u64::MAX)))
    }

    /// Zero if `earlier` is not.
    pub fn since(self, earlier: Timestamp) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    /// How far off it is, to the second, as in "29m 58s".
    pub fn distance_from(self, now: Timestamp) -> String {
        let seconds = self.0.abs_diff(now.0).div_ceil(1000);
        humantime::format_duration(Duration::from_secs(seconds)).to_string()
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Timestamp {
        Timestamp(0).after(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
    }
}
