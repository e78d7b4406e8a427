//! `~/.pgpass`, whose lines are `host:port:database:user:password`.

use std::os::unix::fs::PermissionsExt;

use super::address::{Address, SOCKET_FOLDERS, Server};

/// The password for `server`, or else a hint that says why there is none.
pub fn password(address: &Address, server: &Server) -> Result<String, String> {
    let path = &address.password_file;
    let shown = path.display();
    let put_it = || format!("put the password in {shown}, or in PGPASSWORD");
    let metadata = path.metadata().map_err(|_| put_it())?;
    if !metadata.is_file() || metadata.permissions().mode() & 0o077 != 0 {
        return Err(format!(
            "{shown} is ignored unless it is a file that only you can read: chmod 600 it"
        ));
    }
    let bytes = std::fs::read(path).map_err(|cause| format!("cannot read {shown}: {cause}"))?;
    let is_usual_socket = server.host.is_empty() || SOCKET_FOLDERS.contains(&&*server.host);
    let host = if is_usual_socket {
        "localhost"
    } else {
        &server.host
    };
    let wanted = [
        host,
        &server.port.to_string(),
        &address.database,
        &address.user,
    ];
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(&bytes);
    find(&text, wanted).ok_or_else(put_it)
}

fn find(text: &str, wanted: [&str; 4]) -> Option<String> {
    let mut lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.find_map(|mut line| {
        for wanted in wanted {
            let (value, rest) = field(line);
            if value != wanted && !line.starts_with("*:") {
                return None;
            }
            line = rest?;
        }
        Some(field(line).0)
    })
}

/// The first field without its backslashes, and what follows its colon.
fn field(line: &str) -> (String, Option<&str>) {
    let (mut value, mut characters) = (String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => return (value, Some(characters.as_str())),
            '\\' => value.push(characters.next().unwrap_or('\\')),
            _ => value.push(character),
        }
    }
    (value, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    const WANTED: [&str; 4] = ["::1", "5432", "ops", "ada"];

    #[test]
    fn the_first_line_that_matches_counts() {
        let text = "#*:*:*:*:comment\r\n*:*:*:bob:other\n\\*:*:*:*:literal\n*:*:*:ada\n\
                    \\:\\:1:*:ops:ada:a\\:b\\\\\r\n*:*:*:*:later\n";
        assert_eq!(find(text, WANTED).as_deref(), Some("a:b\\"));
        assert_eq!(find("*:5433:*:*:x", WANTED), None);
    }

    #[test]
    fn any_password_comes_back_from_its_escaped_form() {
        let mut random = fastrand::Rng::with_seed(1);
        let marks = [':', '\\', '*', '#', ' ', 'é', 'a'];
        for _ in 0..5000 {
            let password: String = (0..random.usize(..8))
                .map(|_| marks[random.usize(..marks.len())])
                .collect();
            let escaped = password.replace('\\', "\\\\").replace(':', "\\:");
            let text = format!("x{password}\n*:*:*:*:{escaped}\n");
            assert_eq!(find(&text, WANTED), Some(password));
        }
    }
}
