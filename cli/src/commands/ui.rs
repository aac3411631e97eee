//! The dashboard, in a browser.

use std::env;

use api::auth::CreateTicket;
use serde_json::json;

use super::daemon;
use crate::{Output, Result, session::Target};

#[derive(clap::Args)]
pub(crate) struct Ui {
    /// Only print the address
    #[arg(long)]
    no_browser: bool,
}

impl Ui {
    pub(super) async fn run(self, target: &Target, out: Output) -> Result {
        let base = match target.upstream(out)? {
            Some(upstream) => upstream.url,
            None => {
                daemon::start(&target.home()?, out).await?;
                target.call(out, api::status::GetStatus { brief: true }).await?.api
            }
        };
        let ticket = target.call(out, CreateTicket {}).await?;
        let base = base.trim_end_matches('/');
        // A fragment is sent to no server, so it is in no log.
        let url = format!("{base}/enter#{}", ticket.code);
        let is_wanted = !self.no_browser && !out.json && has_screen();
        if is_wanted && open::that_detached(&url).is_ok() {
            out.aside(format_args!(
                "opening {base} in your browser; if nothing appears, open this within a minute:"
            ));
        } else {
            out.aside("open this in a browser within a minute; it signs you in once:");
        }
        out.data(&json!({ "url": url }), |_| url.clone())
    }
}

/// Without one, a browser for the terminal would start, and spend the code.
fn has_screen() -> bool {
    let is_set = |name| env::var_os(name).is_some_and(|it| !it.is_empty());
    cfg!(target_os = "macos")
        || ["DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"].into_iter().any(is_set)
}
