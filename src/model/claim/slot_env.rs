//! `--slot-env`: a variable that has another value in each of a worker's slots.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use crate::error::{Error, Result, quoted};
use crate::keyword::serde_as_text;

pub const MOST_JOBS: u16 = 1024;

#[derive(Clone, Debug, PartialEq)]
pub struct SlotEnv {
    pub name: String,
    /// The first value is the first slot's. A value that is listed twice serves two commands at once.
    pub values: Vec<String>,
}

impl SlotEnv {
    /// Refuses more jobs than there are values.
    pub fn require_room_for(&self, jobs: u32) -> Result<()> {
        if jobs as usize <= self.values.len() {
            return Ok(());
        }
        let (shown, most) = (quoted(&self.to_string()), self.values.len());
        Err(Error::invalid(format!(
            "--jobs {jobs} needs {jobs} values, and --slot-env {shown} has {most}"
        ))
        .hint("give fewer jobs, or repeat a value to share it, like 0,0,1,1"))
    }

    /// Names what the command in `slot` has to itself: the value, and which of its repeats that is.
    pub fn share(&self, slot: usize) -> String {
        let value = &self.values[slot];
        let earlier = self.values[..slot].iter().filter(|other| *other == value);
        format!("{}={value},{}", self.name, earlier.count())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.name == other.name && self.values.iter().any(|value| other.values.contains(value))
    }
}

impl FromStr for SlotEnv {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |fault: String| {
            Error::invalid(fault)
                .hint("write a variable and a value for each slot, like CUDA_VISIBLE_DEVICES=0,1")
        };
        let (name, values) = text.split_once('=').unwrap_or((text, ""));
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_name {
            return Err(refuse(format!("{} is not a variable's name", quoted(name))));
        }
        if name.starts_with("CLAIMQ_") {
            return Err(Error::invalid(format!("{} cannot be set", quoted(name)))
                .hint("choose another name: the worker sets the CLAIMQ_ variables"));
        }
        let values = split_values(values);
        if values.iter().any(|value| value.contains('"')) {
            return Err(refuse(format!(
                "a quote in {} is out of place",
                quoted(text)
            )));
        }
        if values.iter().any(String::is_empty) {
            return Err(refuse(format!("{} lacks a value", quoted(text))));
        }
        if values.len() > MOST_JOBS.into() {
            let fault = format!("a worker has at most {MOST_JOBS} slots");
            return Err(Error::invalid(fault).hint("give fewer values"));
        }
        let name = name.to_owned();
        Ok(Self { name, values })
    }
}

/// A comma between double quotes is part of its value, so that a slot can have two devices.
fn split_values(text: &str) -> Vec<String> {
    let mut is_quoted = false;
    let values = text.split(|c| {
        is_quoted ^= c == '"';
        c == ',' && !is_quoted
    });
    let bare = |value: &str| {
        let inner = value
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        inner.unwrap_or(value).to_owned()
    };
    values.map(str::trim).map(bare).collect()
}

impl fmt::Display for SlotEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The queue stores this text, so it must read back as the same values.
        let needs_quotes = |value: &str| value.contains(',') || value.trim() != value;
        let mut values = self.values.iter().map(|value| match needs_quotes(value) {
            true => format!("\"{value}\""),
            false => value.clone(),
        });
        write!(f, "{}={}", self.name, values.join(","))
    }
}

serde_as_text!(SlotEnv);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_repeat_of_a_value_is_a_share_of_its_own() {
        let slot_env: SlotEnv = "GPU=1, 0,1".parse().unwrap();
        let shares = [0, 1, 2].map(|slot| slot_env.share(slot));
        assert_eq!(shares, ["GPU=1,0", "GPU=0,0", "GPU=1,1"]);
        assert!(slot_env.require_room_for(3).is_ok());
        assert!(slot_env.require_room_for(4).is_err());
    }

    #[test]
    fn quotes_keep_several_devices_in_one_value() {
        let text = r#"GPU="0,1","2,3",4"#;
        let slot_env: SlotEnv = text.parse().unwrap();
        assert_eq!(slot_env.values, ["0,1", "2,3", "4"]);
        assert_eq!(slot_env.to_string(), text);
    }

    #[test]
    fn a_value_with_a_space_at_its_edge_reads_back() {
        let slot_env: SlotEnv = r#"A=" ","b ",c d"#.parse().unwrap();
        assert_eq!(slot_env.values, [" ", "b ", "c d"]);
        assert_eq!(slot_env.to_string().parse(), Ok(slot_env));
    }

    #[test]
    fn a_bad_name_or_a_missing_value_is_refused() {
        let too_many = format!("A={}0", "0,".repeat(MOST_JOBS.into()));
        let texts = [
            "",
            "A",
            "A=",
            "=0",
            "A=0,",
            "A=0,,1",
            "1A=0",
            "A=\"0,1",
            "A B=0",
            "CLAIMQ_JOB=1",
        ];
        for text in texts.into_iter().chain([&*too_many]) {
            assert!(text.parse::<SlotEnv>().is_err(), "{text}");
        }
    }
}
