//! The static files, which are part of the binary.

use std::sync::LazyLock;

use hyper::StatusCode;
use hyper::header::CACHE_CONTROL;

use super::reply::{self, Response};
use crate::secrets::digest;

pub struct Asset {
    name: &'static str,
    content_type: &'static str,
    text: &'static str,
}

macro_rules! asset {
    ($name:literal, $content_type:literal) => {
        Asset {
            name: $name,
            content_type: $content_type,
            text: include_str!(concat!("static/", $name)),
        }
    };
}

pub const STYLE: Asset = asset!("page.css", "text/css; charset=utf-8");
pub const SCRIPT: Asset = asset!("page.js", "text/javascript; charset=utf-8");
pub const ICON: Asset = asset!("icon.svg", "image/svg+xml");
const ALL: [Asset; 3] = [STYLE, SCRIPT, ICON];

/// An address has the digest of the files, so a browser can keep them for good.
static VERSION: LazyLock<String> =
    LazyLock::new(|| digest(ALL.map(|asset| asset.text).concat().as_bytes()));

pub fn named(name: &str) -> Option<Asset> {
    ALL.into_iter().find(|asset| asset.name == name)
}

impl Asset {
    pub fn address(&self) -> String {
        format!("/static/{}?{}", self.name, &VERSION[..12])
    }

    pub fn respond(&self) -> Response {
        let response = reply::text(StatusCode::OK, self.content_type, self.text);
        reply::with(response, CACHE_CONTROL, "max-age=31536000, immutable")
    }
}
