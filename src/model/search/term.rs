//! Searching text. Both stores call this code, so that they find the same tasks.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};
use crate::hint::argument;
use crate::keyword::keywords;

const MOST_WORDS: usize = 50;

keywords!(
    /// Where a search looks besides the title and the description.
    SearchPlace as "place to search" {
        Notes = "notes" | "note",
        Results = "results" | "result",
        Errors = "errors" | "error",
        Payload = "payload" | "payloads",
    }
);

/// A phrase or a word. A task matches if each term is in one of its texts.
#[derive(Clone, Debug)]
pub struct SearchTerm(String);

impl SearchTerm {
    pub fn phrase(text: &str) -> Self {
        Self(folded(text))
    }

    pub fn words(text: &str) -> Result<Vec<Self>> {
        if text.split_whitespace().nth(MOST_WORDS).is_some() {
            let fault = format!("a search can have at most {MOST_WORDS} words");
            return Err(Error::invalid(fault)
                .hint("leave out " + argument("words") + ", and give a phrase"));
        }
        Ok(text.split_whitespace().map(Self::phrase).collect())
    }

    pub fn is_in(&self, text: &str) -> bool {
        folded(text).contains(&self.0)
    }

    /// Strings are searched as they read, and not as they are escaped.
    pub fn is_in_json(&self, json: &str) -> bool {
        if json.contains('\\') {
            self.is_in(&unescaped(json))
        } else {
            self.is_in(json)
        }
    }

    /// Whether the term is in the reason that the result of a failed attempt gives.
    pub fn is_in_failure(&self, result: &str) -> bool {
        let result: Value = serde_json::from_str(result).unwrap_or_default();
        result["error"]["message"]
            .as_str()
            .is_some_and(|reason| self.is_in(reason))
    }
}

/// Gives all cases and compositions one spelling. That is composed, so that `cafe` is not in `café`.
fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // The detour through capitals joins `ß` with `ss`, and `ς` with `σ`.
    let lowered = text.nfd().flat_map(char::to_lowercase);
    let raised = lowered.flat_map(char::to_uppercase);
    raised.flat_map(char::to_lowercase).nfc().collect()
}

fn unescaped(json: &str) -> String {
    let (mut plain, mut rest) = (String::new(), json);
    while let Some(quote) = rest.find('"') {
        let mut strings = serde_json::Deserializer::from_str(&rest[quote..]).into_iter::<String>();
        let Some(Ok(string)) = strings.next() else {
            break;
        };
        plain.extend([&rest[..=quote], &string, "\""]);
        rest = &rest[quote + strings.byte_offset()..];
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_composition_are_ignored_and_accents_are_not() {
        for (sought, text, is_found) in [
            ("CAFÉ", "the cafe\u{301} opens", true),
            ("cafe\u{301}", "THE CAFÉ", true),
            ("cafe", "cafe\u{301}", false),
            ("strasse", "Straße", true),
            ("ΟΔΟΣ", "οδοσήμανση", true),
            (
                "한글",
                "\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}",
                true,
            ),
            ("100%", "100 things", false),
            ("b a", "a b", false),
        ] {
            let term = SearchTerm::phrase(sought);
            assert_eq!(term.is_in(text), is_found, "{sought} in {text}");
        }
    }

    #[test]
    fn json_is_searched_as_it_reads() {
        let json = r#"{"city":"Z\u00fcrich","path":"C:\\new","said":"a \"b\"\nc","size":1.50}"#;
        for (sought, is_found) in [
            ("zürich", true),
            (r"c:\new", true),
            ("a \"b\"", true),
            ("\"size\":1.50", true),
            ("u00fc", false),
            ("nc", false),
        ] {
            let term = SearchTerm::phrase(sought);
            assert_eq!(term.is_in_json(json), is_found, "{sought}");
        }
    }
}
