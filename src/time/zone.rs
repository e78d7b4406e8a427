//! Time zones, from the system's zone data.

use std::sync::OnceLock;

use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use super::Timestamp;
use crate::error::{Error, Result, quoted};

#[derive(Clone, Debug)]
pub struct Zone(pub(super) TimeZone);

impl Zone {
    /// The zone of `TZ` or of the machine. It is looked up on first use, because most commands need none.
    pub fn local() -> &'static Self {
        static LOCAL: OnceLock<Zone> = OnceLock::new();
        LOCAL.get_or_init(|| Self(TimeZone::system()))
    }

    pub fn named(name: &str) -> Result<Self> {
        TimeZone::get(name).or_else(|_| TimeZone::posix(name)).map(Self).map_err(|_| {
            Error::invalid(format!("unknown time zone {}", quoted(name)))
                .hint("use a name like Europe/Berlin or UTC, and check that the tzdata package is installed")
        })
    }

    /// The name by which another process finds the local zone again.
    pub fn local_name() -> Result<String> {
        let from_variable = || std::env::var("TZ").ok().filter(|name| Self::named(name).is_ok());
        match TimeZone::try_system() {
            Ok(zone) => zone.iana_name().map(str::to_owned).or_else(from_variable),
            Err(_) => std::env::var_os("TZ").is_none().then(|| "UTC".to_owned()),
        }
        .ok_or_else(|| Error::invalid("the local time zone has no name").hint("name one, like --tz Europe/Berlin"))
    }

    /// Such as `2027-01-05 09:00`.
    pub fn minute(&self, instant: Timestamp) -> String {
        self.at(instant).strftime("%Y-%m-%d %H:%M").to_string()
    }

    /// Such as `2027-01-05 09:00:30`.
    pub fn second(&self, instant: Timestamp) -> String {
        self.at(instant).strftime("%Y-%m-%d %H:%M:%S").to_string()
    }

    pub(super) fn at(&self, instant: Timestamp) -> ZonedDateTime {
        jiff::Timestamp::from_millisecond(instant.millis()).unwrap_or_default().to_zoned_datetime(self.0.clone())
    }
}

impl From<ZonedDateTime> for Timestamp {
    fn from(zoned: ZonedDateTime) -> Self {
        Self::from_millis(zoned.timestamp().as_millisecond())
    }
}
