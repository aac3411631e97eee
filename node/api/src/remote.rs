//! A node that is reached over HTTP, and the two calls that carry files instead of JSON.

use std::{ops::Deref, path::Path, time::Duration};

use tokio::{fs::File, io::AsyncWriteExt};

use crate::{
    Client, Done, Error, Kind,
    contents::{Download, UPLOADS, Uploaded},
};

/// A [`Client`] over HTTP.
#[derive(Clone)]
pub struct Remote {
    client: Client,
    http: reqwest::Client,
}

impl Remote {
    /// A client of the node that listens at `base`, such as `http://127.0.0.1:7420`.
    pub fn new(base: &str, token: &str) -> Result<Self, Error> {
        // It fails only if a provider is installed already, which is as good.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let http = reqwest::Client::builder().connect_timeout(Duration::from_secs(10));
        let http = match base.split_once("://") {
            Some(("https", _)) => http,
            // A proxy would see the token, and loading certificates takes longer than a call.
            Some(("http", _)) => http.no_proxy().tls_certs_only([]),
            _ => {
                return Err(Kind::Invalid
                    .error(format!("{base:?} does not start with http:// or https://")));
            }
        };
        let http = http
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(|error| Kind::Internal.error(error))?;
        Ok(Self { client: Client::new(http.clone(), base, token), http })
    }

    /// Sends a zip that the node unpacks, so that a later call can name what is in it.
    pub async fn upload(&self, zip: &Path) -> Result<Uploaded, Error> {
        let file = File::open(zip).await.map_err(cannot("read", zip))?;
        let request = self.http.post(format!("{}{UPLOADS}", self.base)).body(file);
        self.open(&self.send(request).await?.bytes().await.map_err(|error| self.silent(&error))?)
    }

    /// Saves a bundle as a zip at `to`.
    pub async fn download(&self, call: &Download, to: &Path) -> Result<(), Error> {
        let query =
            serde_urlencoded::to_string(call).map_err(|error| Kind::Invalid.error(error))?;
        let mut reply =
            self.send(self.http.get(format!("{}{}?{query}", self.base, Download::PATH))).await?;
        if !reply.status().is_success() {
            return self.open::<Done>(&reply.bytes().await.unwrap_or_default()).map(drop);
        }
        let mut file = File::create(to).await.map_err(cannot("write", to))?;
        let mut size = 0;
        while let Some(bytes) = reply.chunk().await.map_err(|error| self.silent(&error))? {
            size += bytes.len() as u64;
            protocol::Limits::ARCHIVE.check(size)?;
            file.write_all(&bytes).await.map_err(cannot("write", to))?;
        }
        file.flush().await.map_err(cannot("write", to))
    }

    async fn send(&self, request: reqwest::RequestBuilder) -> Result<reqwest::Response, Error> {
        request.bearer_auth(&self.token).send().await.map_err(|error| self.silent(&error))
    }
}

impl Deref for Remote {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

fn cannot(verb: &str, path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Kind::Internal.error(format!("can't {verb} {}: {cause}", path.display()))
}
