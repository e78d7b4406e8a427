//! The account's key that this process was given.

use std::fs::File;
use std::io::Read;
use std::sync::LazyLock;

use crate::error::{Error, Result};
use crate::model::Secret;

/// The key is read once, because its file may be a pipe.
static KEY: LazyLock<Result<Option<Secret>>> = LazyLock::new(read_key);

/// Returns the account's key that this process was given, if any.
pub fn key() -> Result<Option<Secret>> {
    KEY.clone()
}

/// A key that is set but unusable is refused. Falling back to the login could give an agent a
/// person's powers.
fn read_key() -> Result<Option<Secret>> {
    const LONGEST_KEY_FILE: u64 = 4096;
    let refuse = |fault: &str| {
        Error::forbidden(fault).hint(
            "CLAIMQ_KEY takes a key and CLAIMQ_KEY_FILE a path; with neither, you are your login",
        )
    };
    let key = match ["CLAIMQ_KEY", "CLAIMQ_KEY_FILE"].map(std::env::var_os) {
        [None, None] => return Ok(None),
        [Some(key), _] => key.to_string_lossy().into_owned(),
        [None, Some(path)] => {
            let mut bytes = Vec::new();
            let read = |file: File| file.take(LONGEST_KEY_FILE).read_to_end(&mut bytes);
            if let Err(cause) = File::open(path).and_then(read) {
                // The error leaves the path out, in case it is a key in the wrong variable.
                let fault = format!("cannot read the file that CLAIMQ_KEY_FILE names: {cause}");
                return Err(refuse(&fault));
            }
            let (key, is_malformed) = encoding_rs::UTF_8.decode_with_bom_removal(&bytes);
            if is_malformed {
                return Err(refuse("the file that CLAIMQ_KEY_FILE names is not UTF-8"));
            }
            key.into_owned()
        }
    };
    if key.trim().is_empty() {
        return Err(refuse(
            "CLAIMQ_KEY or CLAIMQ_KEY_FILE is set, but the key is empty",
        ));
    }
    Ok(Some(Secret::given(key)))
}
