//! A small YAML document of named values, as JSON.

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Number, Value};

use crate::error::{Error, Result, quoted};
use crate::model::within_large_limit;

const DEEPEST: usize = 32;
/// YAML forbids a bare `@` at the start of a value, but people write `assignee: @ann` all the same.
/// The parser gets this in its place, which Unicode keeps for a program's own use.
const AT_SIGN: &str = "\u{fdd0}";

pub fn named_values(text: &str) -> Result<Map<String, Value>> {
    within_large_limit("YAML", text.len())?;
    // The parser would take it for the end, and drop the rest.
    if text.contains('\0') {
        return Err(Error::invalid("the YAML has a NUL character").hint("remove it"));
    }
    let text = text.replace('@', AT_SIGN);
    let mut reader = Reader {
        parser: Parser::new_from_str(&text),
        line: 1,
    };
    reader
        .document()
        .map_err(|fault| fault.at_line(reader.line))
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    line: u64,
}

impl Reader<'_> {
    fn document(&mut self) -> Result<Map<String, Value>> {
        match (self.value(0)?, self.value(0)?) {
            (Some(Value::Object(values)), None) => Ok(values),
            (None | Some(Value::Null), None) => Ok(Map::new()),
            _ => Err(not_named_values()),
        }
    }

    /// Returns `None` at the end of a list, of a mapping, or of the text.
    fn value(&mut self, depth: usize) -> Result<Option<Value>> {
        if depth > DEEPEST {
            let fault = format!("the YAML is more than {DEEPEST} levels deep");
            return Err(Error::invalid(fault).hint("flatten it"));
        }
        while let Some(next) = self.parser.next() {
            let (event, span) = next.map_err(|cause| {
                self.line = cause.marker().line() as u64;
                Error::invalid(format!("not valid YAML: {}", cause.info())).hint(
                    "correct it; a value that has a colon or a bracket needs quotes around it",
                )
            })?;
            self.line = span.start.line() as u64;
            let value = match event {
                Event::Scalar(text, style, ..) => scalar(text.replace(AT_SIGN, "@"), style),
                Event::SequenceStart(..) => {
                    let items = std::iter::from_fn(|| self.value(depth + 1).transpose());
                    items.collect::<Result<_>>()?
                }
                Event::MappingStart(..) => self.mapping(depth + 1)?.into(),
                // A few lines of aliases can stand for gigabytes.
                Event::Alias(_) => {
                    return Err(Error::invalid("the YAML has an alias")
                        .hint("write the value itself in place of its *name"));
                }
                Event::SequenceEnd | Event::MappingEnd | Event::StreamEnd => break,
                _ => continue,
            };
            return Ok(Some(value));
        }
        Ok(None)
    }

    fn mapping(&mut self, depth: usize) -> Result<Map<String, Value>> {
        let mut values = Map::new();
        while let Some(name) = self.value(depth)? {
            let name = text_of(&name).ok_or_else(not_named_values)?;
            if values.contains_key(&name) {
                let fault = format!("{} is given twice", quoted(&name));
                return Err(Error::invalid(fault).hint("keep one of them"));
            }
            values.insert(name, self.value(depth)?.unwrap_or_default());
        }
        Ok(values)
    }
}

fn not_named_values() -> Error {
    Error::invalid("the YAML is not a list of names with values")
        .hint("write each line like `title: Pay the bill`")
}

/// A number counts only if JSON writes it the same, so that `007` and `4.10` keep their digits.
fn scalar(text: String, style: ScalarStyle) -> Value {
    match text.as_str() {
        _ if style != ScalarStyle::Plain => text.into(),
        "" | "~" | "null" => Value::Null,
        "true" => true.into(),
        "false" => false.into(),
        _ => match text.parse::<Number>() {
            Ok(number) if number.to_string() == text => number.into(),
            _ => text.into(),
        },
    }
}

/// Returns a single value as it was written.
pub fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_their_spelling() {
        let text = "a: 007\nb: 4.10\nc: '5'\nd: [@ann, b@c]\ne:\nf: >-\n  one\n  two\ng: {h: no}\n";
        assert_eq!(
            Value::from(named_values(text).unwrap()).to_string(),
            r#"{"a":"007","b":4.10,"c":"5","d":["@ann","b@c"],"e":null,"f":"one two","g":{"h":"no"}}"#
        );
    }

    #[test]
    fn a_fault_names_its_line_and_its_cause() {
        let deep = format!("a: {}{}", "[".repeat(40), "]".repeat(40));
        for (text, start) in [
            ("a: 1\nb: c: d\n", "line 2: not valid YAML"),
            ("a: 1\n\na: 2\n", "line 3: 'a' is given twice"),
            ("a: &x [1]\nb: *x\n", "line 2: the YAML has an alias"),
            (&deep, "line 1: the YAML is more than 32"),
            ("a: 1\n\0b: 2", "the YAML has a NUL"),
        ] {
            let fault = named_values(text).unwrap_err().message;
            assert!(fault.starts_with(start), "{fault}");
        }
        assert!(named_values("- a\n").is_err() && named_values("a: 1\n...\nb: 2\n").is_err());
    }
}
