//! A document: text, and where it came from.

use std::{borrow::Cow, path::Path};

/// How a document's text is marked up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Text,
}

impl Format {
    /// The format that a path's extension stands for, if it is one that can be read.
    pub fn of(path: &str) -> Option<Self> {
        match Path::new(path).extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "md" | "markdown" | "mdown" | "mdx" | "mkd" => Some(Self::Markdown),
            "txt" | "text" | "rst" | "adoc" | "asciidoc" | "org" => Some(Self::Text),
            _ => None,
        }
    }
}

/// One file of a source, as text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Document {
    /// Its path within the source, with `/` between the parts.
    pub path: String,
    pub format: Format,
    pub text: String,
}

/// Reads bytes as UTF-8, or as what their byte order mark says. `None` if they are malformed.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    // Not `UTF_8.decode`, which would go on through all of a binary file, replacing as it goes.
    let (encoding, bom) = encoding_rs::Encoding::for_bom(bytes).unwrap_or((encoding_rs::UTF_8, 0));
    encoding.decode_without_bom_handling_and_without_replacement(&bytes[bom..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_extension_decides_the_format_in_any_case() {
        assert_eq!(Format::of("docs/README.MD"), Some(Format::Markdown));
        assert_eq!(Format::of("notes.txt"), Some(Format::Text));
        assert_eq!(Format::of("a.md/logo.png"), None);
    }

    #[test]
    fn a_byte_order_mark_names_the_encoding_and_is_dropped() {
        let utf16: Vec<_> = "\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(decode(&utf16).unwrap(), "é\r\nb");
        assert_eq!(decode("\u{feff}é\r\nb".as_bytes()).unwrap(), "é\r\nb");
        assert_eq!(decode(b"caf\xe9"), None);
    }
}
