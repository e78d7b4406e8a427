//! Environment variables, and their form in a private file.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

pub type Variables = BTreeMap<OsString, OsString>;

/// Whether the variable is one of claimq's own, which hold keys and tokens.
pub fn is_claimqs(name: &OsStr) -> bool {
    name.as_bytes().starts_with(b"CLAIMQ_")
}

/// Each `NAME=VALUE` ends in NUL, as `env -0` writes it, because a value may have any other byte.
pub fn encode(variables: &Variables) -> Vec<u8> {
    let assignments = variables.iter();
    assignments
        .flat_map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat())
        .collect()
}

pub fn decode(bytes: &[u8]) -> Variables {
    let variable = |assignment: &[u8]| {
        let sign = assignment.iter().position(|byte| *byte == b'=')?;
        let [name, value] = [&assignment[..sign], &assignment[sign + 1..]].map(OsStr::from_bytes);
        Some((name.into(), value.into()))
    };
    bytes
        .split(|byte| *byte == 0)
        .filter_map(variable)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_value_comes_back_as_it_was() {
        let pairs: [(&str, &[u8]); 3] = [("A", b"x=y\n"), ("EMPTY", b""), ("f%%", b"caf\xe9")];
        let pairs = pairs.map(|(name, value)| (name.into(), OsStr::from_bytes(value).into()));
        let variables = Variables::from(pairs);
        assert_eq!(decode(&encode(&variables)), variables);
    }
}
