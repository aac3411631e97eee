//! Line icons, on a grid of 24.

use maud::{Markup, Render, html};

#[derive(Clone, Copy)]
pub(crate) enum Icon {
    Speech,
    Shield,
    Box,
    Mesh,
    List,
    Scroll,
    Person,
    Chip,
    Search,
    Send,
    Plus,
    Check,
    Cross,
    Alert,
    Star,
    Leave,
    File,
    Down,
}

impl Render for Icon {
    fn render(&self) -> Markup {
        let path = match self {
            Self::Speech => {
                "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z"
            }
            Self::Shield => "M12 3l8 3v6c0 4.5-3 7.5-8 9-5-1.5-8-4.5-8-9V6zM9 12l2 2 4-4",
            Self::Box => "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
            Self::Mesh => {
                "M12 3a2.5 2.5 0 1 0 .01 0M5 15.5a2.5 2.5 0 1 0 .01 0M19 15.5a2.5 2.5 0 1 0 .01 0M10.7 8l-4.4 7.5M13.3 8l4.4 7.5M8 18h8"
            }
            Self::List => "M11 6h10M11 12h10M11 18h10M3 6l1.5 1.5L7 4.5M3 12l1.5 1.5 2.5-3M4 18h2",
            Self::Scroll => "M6 3h12v18l-3-2-3 2-3-2-3 2zM9.5 8h5M9.5 12h5",
            Self::Person => "M12 4a4 4 0 1 0 .01 0M4.5 21a7.5 6 0 0 1 15 0",
            Self::Chip => {
                "M6 6h12v12H6zM10 10h4v4h-4zM10 3v3M14 3v3M10 18v3M14 18v3M3 10h3M3 14h3M18 10h3M18 14h3"
            }
            Self::Search => "M10.5 4a6.5 6.5 0 1 0 .01 0M15.5 15.5L20 20",
            Self::Send => "M12 19V5M6 11l6-6 6 6",
            Self::Plus => "M12 5v14M5 12h14",
            Self::Check => "M5 12.5l4.5 4.5L19 7",
            Self::Cross => "M6 6l12 12M18 6L6 18",
            Self::Alert => "M12 4l9.5 16h-19zM12 10v4M12 17v.1",
            Self::Star => "M12 3.5l2.6 5.5 6 .8-4.4 4.1 1.1 6-5.3-2.9-5.3 2.9 1.1-6L3.4 9.8l6-.8z",
            Self::Leave => "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
            Self::File => "M6 3h8l4 4v14H6zM14 3v4h4",
            Self::Down => "M12 4v11M7 10l5 5 5-5M5 20h14",
        };
        html! { svg.icon viewBox="0 0 24 24" aria-hidden="true" { path d=(path) {} } }
    }
}
