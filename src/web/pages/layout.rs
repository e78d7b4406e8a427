//! The frame around every page.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::controls::proof;
use super::parts::{icon, person};
use super::{Page, Place, Viewer};
use crate::web::assets::{ICON, SCRIPT, STYLE};
use crate::web::reply::{self, Response};

const SYMBOLS: PreEscaped<&str> = PreEscaped(include_str!("../static/symbols.svg"));

impl Page {
    /// A page that has no `viewer` has no menu either.
    pub fn respond(&self, viewer: Option<&Viewer>) -> Response {
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover";
                    meta name="color-scheme" content="light dark";
                    title { (self.full_title()) }
                    link rel="icon" href=(ICON.address());
                    link rel="stylesheet" href=(STYLE.address());
                    script type="module" src=(SCRIPT.address()) {}
                }
                body.signed-in[viewer.is_some()] {
                    (SYMBOLS)
                    @if let Some(viewer) = viewer { (self.menu(viewer)) }
                    .banners {
                        #connection role="status" {}
                        #message role="alert" { @if let Some(text) = &self.complaint { (text) } }
                        #confirmation role="status" {}
                    }
                    main #main tabindex="-1" data-address=[self.address.as_ref().map(|address| address.text())] {
                        (self.body)
                    }
                }
            }
        };
        reply::text(
            self.status,
            "text/html; charset=utf-8",
            document.into_string(),
        )
    }

    fn menu(&self, viewer: &Viewer) -> Markup {
        let here = self.address.as_ref().map(|address| address.place);
        let links = [
            (Place::Home, "inbox", "Needs you"),
            (Place::List, "list", "Tasks"),
            (Place::Board, "board", "Board"),
            (Place::Overview, "pulse", "Overview"),
            (Place::Add, "plus", "New task"),
        ];
        html! {
            header.side {
                a.skip href="#main" { "Skip to the content" }
                a href="/" { (brand()) }
                nav aria-label="Main" {
                    @for (place, symbol, label) in links {
                        a href=(place.path()) aria-current=[(here == Some(place)).then_some("page")] {
                            (icon(symbol)) span { (label) }
                        }
                    }
                }
                p.keys {
                    span { kbd { "/" } " search" }
                    span { kbd { "c" } " new task" }
                    span { kbd { "j" } kbd { "k" } " move" }
                }
                form.account method="post" action="/sign-out" {
                    (proof(viewer))
                    (person(&viewer.context.caller))
                    button.quiet { "Sign out" }
                }
            }
        }
    }
}

pub fn brand() -> Markup {
    html! { span.brand { img src=(ICON.address()) alt="" width="22" height="22"; "claimq" } }
}
