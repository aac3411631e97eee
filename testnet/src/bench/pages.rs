//! How long the dashboard's pages take to be rendered and sent.

use super::{Samples, connection::Connection};
use crate::{Error, Node, Result};

const PAGES: [&str; 8] =
    ["/", "/review", "/bundles", "/friends", "/tasks", "/agents", "/audit", "/users"];

pub(super) fn measure(node: &Node, runs: usize, samples: &mut Samples) -> Result<()> {
    let mut browser = signed_in(node)?;
    for page in PAGES {
        for _ in 0..runs {
            samples
                .time(&format!("the page {page}"), || browser.call(&format!("GET {page}"), ""))?;
        }
    }
    Ok(())
}

/// A browser of the owner, which may also send forms.
pub(super) fn signed_in(node: &Node) -> Result<Connection> {
    let link = node.ok(&["ui", "--no-browser"])?.stdout;
    let parts = link.trim().trim_start_matches("http://").split_once("/enter#");
    let (address, code) = parts.ok_or_else(|| Error::Unexpected("`ui` gave no link".into()))?;
    let mut door = Connection::open(address, "X-CSRF-Token: none")?;
    door.call("POST /enter", format!("code={code}"))?;
    let cookie = door.header("set-cookie").and_then(|it| it.split(';').next());
    let reply: serde_json::Value = serde_json::from_slice(&door.body)?;
    let (cookie, proof) = (cookie.unwrap_or_default(), reply["proof"].as_str().unwrap_or_default());
    Connection::open(address, &format!("Cookie: {cookie}\r\nX-CSRF-Token: {proof}"))
}
