//! A number of bytes, written like `64K` or `10MiB`.

use crate::error::{Error, Result, quoted};

/// Each running command may hold this much in memory, and one transaction writes it.
const LARGEST: f64 = (1 << 30) as f64;

pub fn parse(text: &str) -> Result<usize> {
    let plain = text.trim().to_lowercase();
    let unit = plain.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = plain[..plain.len() - unit.len()].parse::<f64>().ok();
    let shift = match unit.trim_start() {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        _ => None,
    };
    let (Some(number), Some(shift)) = (number, shift) else {
        return Err(Error::invalid(format!("{} is not a size", quoted(text)))
            .hint("write a number and a unit, like 64K or 10M, or 0 for none"));
    };
    let bytes = number * f64::from(1 << shift);
    if bytes > LARGEST {
        return Err(
            Error::invalid(format!("{} is more than 1 GiB", quoted(text)))
                .hint("give a smaller size; --output-dir saves the whole output in files"),
        );
    }
    Ok(bytes.ceil() as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        for (text, bytes) in [("0", 0), ("100", 100), ("64k", 65536), ("1.5 MiB", 3 << 19)] {
            assert_eq!(parse(text), Ok(bytes), "{text}");
        }
        for text in ["", "M", "-1", "1x", "1..2", "2G"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
