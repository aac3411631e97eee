//! A site on a real nginx, which must be on the `PATH`.

use std::{fs, net::TcpListener};

use anyhow::Result;
use testnet::wait_until;

use super::{changes, cited};
use crate::{
    nginx,
    world::{World, assert_has},
};

#[test]
#[ignore = "needs nginx"]
fn a_site_is_built_and_refreshed_by_etag_and_by_date() -> Result<()> {
    let world = World::new()?;
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let settings = format!(
        "log_format short '$status $uri $sent_http_content_encoding';
         access_log access.log short; types {{ text/html html; }} gzip on; gzip_min_length 1;
         server {{ listen {address}; root www; location /guide/dated {{ etag off; }} }}"
    );
    world.write(
        "www/guide/index.html",
        "<a href=a.html>A</a> <a href=b.html>B</a> <a href=dated.html>C</a>",
    )?;
    for (page, text) in
        [("a", "Water the fern."), ("b", "Repot it."), ("dated", "Prune the roses.")]
    {
        world.write(&format!("www/guide/{page}.html"), text)?;
    }
    let _nginx = nginx::start(&world, &settings, address)?;

    let (node, guide) = (world.node("studio")?, format!("http://{address}/guide"));
    node.ok(&["build", &guide, "--name", "guide"])?;
    assert_eq!(cited(&node, "roses")?, [format!("{guide}/dated.html")]);

    world.write("www/guide/a.html", "Water the cactus once a month.")?;
    fs::remove_file(world.path("www/guide/b.html"))?;
    let expected = [format!("Updated {guide}/a.html"), format!("Gone {guide}/b.html")];
    assert_eq!(changes(&node)?.0, expected);
    let log = wait_until("nginx has logged the last request", || {
        Ok(world.read("access.log").ok().filter(|it| it.contains("304 /guide/dated.html")))
    })?;
    assert_has(&log, "200 /guide/a.html gzip");
    assert_has(&log, "304 /guide/index.html");
    Ok(())
}
