//! What a sender says of a document, and the name that it gets. None of it is trusted.

use protocol::BundlePath;

use crate::{Error, Result};

/// The extensions that a name without one gains from its media type.
const EXTENSIONS: [(&str, &str); 8] = [
    ("text/markdown", "md"),
    ("text/x-web-markdown", "md"),
    ("text/plain", "txt"),
    ("text/x-rst", "rst"),
    ("text/html", "html"),
    ("application/xhtml+xml", "xhtml"),
    ("application/pdf", "pdf"),
    ("application/vnd.openxmlformats-officedocument.wordprocessingml.document", "docx"),
];

/// What a request says of its document. What it leaves out is empty.
#[derive(Debug, Default)]
pub struct Label<'a> {
    /// The folder that it lies in, as NiFi writes it: `/`, `./` or `guides/ops/`.
    pub path: &'a str,
    pub filename: &'a str,
    pub content_type: &'a str,
    pub content_encoding: &'a str,
}

impl Label<'_> {
    /// Its path within the source. It is one that a build takes.
    pub(super) fn name(&self) -> Result<BundlePath> {
        if self.filename.is_empty() {
            return Err(Error::invalid("the document has no name")
                .hint("send the header `filename`, or add `?name=` to the URL"));
        }
        let folders = self.path.split('/').filter(|it| !["", "."].contains(it));
        let given = Vec::from_iter(folders.chain([self.filename])).join("/");
        let name = BundlePath::from_disk(&given).map_err(Error::invalid)?;
        let left_out = name.as_str().split('/').find_map(|part| match reader::never_shared(part) {
            Some(reason) => Some(format!("`{part}` is never built from: {reason}")),
            None => part.starts_with('.').then(|| format!("`{part}` is hidden")),
        });
        if let Some(why) = left_out {
            return Err(Error::invalid(why).about(&name));
        }
        match EXTENSIONS.iter().find(|(kind, _)| self.is_of_type(kind)) {
            Some((_, gained)) if name.extension().is_none() => {
                format!("{name}.{gained}").parse().map_err(Error::invalid)
            }
            _ => Ok(name),
        }
    }

    pub(super) fn is_of_type(&self, kind: &str) -> bool {
        self.content_type.split(';').next().is_some_and(|it| it.trim().eq_ignore_ascii_case(kind))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(path: &str, filename: &str, content_type: &str) -> Result<String, String> {
        let label = Label { path, filename, content_type, ..Label::default() };
        label.name().map(|it| it.to_string()).map_err(|it| it.to_string())
    }

    #[test]
    fn a_name_is_made_of_path_and_filename_and_gains_the_extension_that_it_lacks() {
        for (path, filename, kind, made) in [
            ("/", "a.md", "text/plain", "a.md"),
            ("./", "a", "Text/HTML; charset=UTF-8", "a.html"),
            ("/guides/./ops/", "cafe\u{301}.md", "", "guides/ops/caf\u{e9}.md"),
        ] {
            assert_eq!(name(path, filename, kind).as_deref(), Ok(made));
        }
    }

    #[test]
    fn a_name_that_leaves_the_source_or_would_not_be_built_is_refused() {
        for (path, filename, cause) in [
            ("../", "a.md", "leaves"),
            ("", "/etc/a.md", "leaves"),
            ("a", "b/../../../c.md", "leaves"),
            ("", "..\\a.md", "backslash"),
            ("", "a\0.md", "control character"),
            ("", ".gitignore", "hidden"),
            ("node_modules/x", "a.md", "installed packages"),
            ("a", "", "no name"),
        ] {
            let refusal = name(path, filename, "text/plain").unwrap_err();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}
