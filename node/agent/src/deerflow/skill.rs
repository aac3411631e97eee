//! A bundle's instructions, as a skill in DeerFlow.
//!
//! Its documents and scripts stay here. DeerFlow would have a model review each of them, and could
//! read them only with tools of its own.

use std::{
    io::{Cursor, Write},
    sync::Arc,
};

use protocol::{Digest, SkillName};
use reqwest::{Method, StatusCode};
use serde_json::json;
use zip::{ZipWriter, result::ZipResult, write::SimpleFileOptions};

use super::{Client, Engagement, Fault, TOOL, client::Body};

/// In place of a step, for the thread that a skill is uploaded to.
const UPLOAD: &str = ":skill";

impl Engagement {
    /// Installs the skill, unless it is there.
    pub(super) async fn provide(&self, instructions: String) -> Result<(), Fault> {
        let Self { client, task, skill, .. } = self.clone();
        // DeerFlow would finish it even if the task were stopped, and a removal must come after.
        let installed = tokio::spawn(client.install(task, skill, instructions)).await;
        installed.map_err(|cause| Fault::passing(format!("was not sent the skill: {cause}")))?
    }
}

impl Client {
    /// Takes a skill back, if it is there.
    pub async fn remove_skill(&self, name: &SkillName) -> Result<(), Fault> {
        let (_shelving, path) = (self.shelving.lock().await, format!("api/skills/custom/{name}"));
        self.ensure((Method::DELETE, &path, None), StatusCode::NOT_FOUND, "remove a skill").await
    }

    async fn install(
        self: Arc<Self>,
        task: String,
        name: SkillName,
        instructions: String,
    ) -> Result<(), Fault> {
        if self.has_skill(&name).await? {
            return Ok(());
        }
        let _shelving = self.shelving.lock().await;
        if self.has_skill(&name).await? {
            return Ok(());
        }
        let zip = archive(&name, &instructions)
            .map_err(|cause| Fault::lasting(format!("was not sent the skill: {cause}")))?;
        let thread = self.new_thread(&task, UPLOAD).await?;
        let to = "install the bundle as a skill";
        let sent = self.post(&thread.path("/uploads"), form(&name, &zip), to).await?;
        let place = json!({"thread_id": thread.id, "path": sent["files"][0]["virtual_path"]});
        let install = (Method::POST, "api/skills/install", Some(place.into()));
        self.ensure(install, StatusCode::CONFLICT, to).await
    }

    async fn has_skill(&self, name: &SkillName) -> Result<bool, Fault> {
        let reply = self.send(Method::GET, &format!("api/skills/{name}"), None).await?;
        if reply.status() == StatusCode::NOT_FOUND {
            return Ok(false);
        }
        match self.json(reply, "show a skill").await?["enabled"] == false {
            true => Err(Fault::lasting(format!("has the bundle's skill, {name}, switched off"))),
            false => Ok(true),
        }
    }
}

/// Every run is shown the description of every skill, so it says nothing of the bundle. The
/// frontmatter is never the bundle's own, which could ask for DeerFlow's tools and secrets.
fn archive(name: &SkillName, instructions: &str) -> ZipResult<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(format!("{name}/SKILL.md"), SimpleFileOptions::DEFAULT)?;
    let description = "A bundle of a BundleFabric node. Use it only when it is called by name.";
    write!(
        zip,
        "---\nname: {name}\ndescription: {description}\nallowed-tools: [{TOOL}]\n---\n\n{}\n",
        instructions.trim()
    )?;
    Ok(zip.finish()?.into_inner())
}

fn form(name: &SkillName, zip: &[u8]) -> Body {
    // No file holds its own hash.
    let boundary = Digest::of(zip).hex();
    let head = format!(
        "--{boundary}\r\nContent-Disposition: form-data; name=\"files\"; filename=\"{name}.skill\"\r\n\r\n"
    );
    let bytes = [head.as_bytes(), zip, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
    Body(format!("multipart/form-data; boundary={boundary}"), bytes)
}
