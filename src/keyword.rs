//! Enums that have one fixed spelling in JSON, in the file and on the command line.

/// Defines an enum of keywords. `Variant = "spelling" | "alias"` is read in any letter case, with `-`, `_` or a space.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident as $noun:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $word:literal $(| $alias:literal)*,)+
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$variant_doc])* $variant,)+ }

        impl $crate::keyword::Keyword for $name {
            const ALL: &[Self] = &[$(Self::$variant,)+];

            fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::error::Error;

            fn from_str(text: &str) -> $crate::error::Result<Self> {
                let exact = |word: &str| match word {
                    $($word $(| $alias)* => Some(Self::$variant),)+
                    _ => None,
                };
                exact(text)
                    .or_else(|| exact(&$crate::keyword::normalise(text)))
                    .ok_or_else(|| $crate::keyword::unknown::<Self>($noun, text))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::keyword::Keyword::as_str(*self))
            }
        }

        $crate::keyword::serde_as_text!($name);
    };
}

/// Gives a type the JSON form of its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(
                &self,
                serializer: S,
            ) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(
                deserializer: D,
            ) -> std::result::Result<Self, D::Error> {
                String::deserialize(deserializer)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}

pub(crate) use {keywords, serde_as_text};

use crate::error::{Error, quoted};

pub trait Keyword: Copy + 'static {
    const ALL: &[Self];

    fn as_str(self) -> &'static str;

    fn words() -> Vec<&'static str> {
        Self::ALL.iter().map(|keyword| keyword.as_str()).collect()
    }
}

/// Lower-cases, and joins words with `_`, so that `In Progress` and `in-progress` are one keyword.
pub fn normalise(text: &str) -> String {
    let words = text
        .split(|c: char| c == '-' || c == '_' || c.is_whitespace())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

pub fn unknown<K: Keyword>(noun: &str, text: &str) -> Error {
    Error::invalid(format!("unknown {noun} {}", quoted(text)))
        .hint(format!("use one of: {}", K::words().join(", ")))
}

/// Returns the candidate that `text` is most likely a misspelling of.
pub fn nearest<'a>(text: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let text = String::from_iter(text.chars().take(100).flat_map(char::to_lowercase));
    let scored = candidates
        .into_iter()
        .map(|word| (strsim::jaro_winkler(&text, &word.to_lowercase()), word));
    scored
        .filter(|(score, _)| *score > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, word)| word)
}
