//! XML as a small tree, read within limits and written with all text escaped.

use std::fmt::{self, Display, Write};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::duration;
use crate::error::{Error, Result, ensure, error, excerpt};
use crate::time::rfc3339;

const MAX_DEPTH: usize = 32;
const MAX_ATTRIBUTES: usize = 32;

/// An element that was read has names without their prefixes, which differ from client to client.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Element {
    pub(super) name: String,
    attributes: Vec<(String, String)>,
    pub(super) text: String,
    pub(super) children: Vec<Element>,
}

impl Element {
    pub(super) fn new(name: &str) -> Element {
        Element { name: name.to_owned(), ..Element::default() }
    }

    /// An element with only text.
    pub(super) fn of(name: &str, text: impl Display) -> Element {
        Element { text: text.to_string(), ..Element::new(name) }
    }

    pub(super) fn instant(name: &str, time: impl Into<SystemTime>) -> Element {
        Element::of(name, rfc3339(time.into()))
    }

    /// Adds an attribute.
    pub(super) fn with(mut self, name: &str, value: impl Display) -> Element {
        self.attributes.push((name.to_owned(), value.to_string()));
        self
    }

    /// Adds children.
    pub(super) fn holding(mut self, children: impl IntoIterator<Item = Element>) -> Element {
        self.children.extend(children);
        self
    }

    /// Reads a document. An element that is marked `nil` is left out.
    pub(super) fn parse(bytes: &[u8]) -> Result<Element> {
        let text = str::from_utf8(bytes).map_err(malformed)?;
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        // The element being read starts as a nameless one that stands for the document.
        let mut current = Element::default();
        let mut ancestors = Vec::new();
        loop {
            match reader.read_event().map_err(malformed)? {
                Event::Start(start) => {
                    ensure!(
                        ancestors.len() < MAX_DEPTH,
                        Argument,
                        "the XML is more than {MAX_DEPTH} deep"
                    );
                    ancestors.push(current);
                    current = Element::from_start_tag(&start)?;
                }
                Event::End(_) => {
                    let child = current;
                    current = ancestors.pop().ok_or_else(|| malformed("an end has no start"))?;
                    if child.attribute("nil") != Some("true") {
                        current.children.push(child);
                    }
                }
                Event::Text(text) => current.text += &text.xml10_content(),
                Event::CData(text) => current.text += &text.xml10_content(),
                Event::GeneralRef(reference) => current.push_reference(&reference)?,
                Event::DocType(_) => return Err(malformed("a document type is not allowed")),
                Event::Eof => break,
                _ => {}
            }
        }
        if !ancestors.is_empty() || current.children.len() != 1 {
            return Err(malformed("it must have one whole element"));
        }
        Ok(current.children.remove(0))
    }

    /// Adds to the text what a reference such as `&#65;` or `&amp;` stands for.
    fn push_reference(&mut self, reference: &BytesRef<'_>) -> Result<()> {
        if let Some(character) = reference.resolve_char_ref().map_err(malformed)? {
            self.text.push(character);
        } else {
            let text = resolve_xml_entity(&reference.xml10_content());
            self.text += text.ok_or_else(|| malformed("an entity is unknown"))?;
        }
        Ok(())
    }

    fn from_start_tag(start: &BytesStart<'_>) -> Result<Element> {
        let mut element = Element::new(start.local_name().into_inner());
        for (count, attribute) in start.attributes().enumerate() {
            ensure!(
                count < MAX_ATTRIBUTES,
                Argument,
                "an XML element has more than {MAX_ATTRIBUTES} attributes"
            );
            let attribute = attribute.map_err(malformed)?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(malformed)?;
            element = element.with(attribute.key.local_name().into_inner(), value);
        }
        Ok(element)
    }

    fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Its `xsi:type`, without the prefix.
    pub(super) fn xsi_type(&self) -> &str {
        self.attribute("type").and_then(|name| name.rsplit(':').next()).unwrap_or_default()
    }

    pub(super) fn child(&self, name: &str) -> Option<&Element> {
        self.children.iter().find(|child| child.name == name)
    }

    /// The children of the named child, which may be missing.
    pub(super) fn children_of(&self, name: &str) -> &[Element] {
        self.child(name).map_or(&[], |child| &child.children)
    }

    /// The text of the named child. An empty child is as good as none.
    pub(super) fn text_of(&self, name: &str) -> Option<&str> {
        self.child(name).map(|child| child.text.as_str()).filter(|text| !text.is_empty())
    }

    pub(super) fn is_blank(&self) -> bool {
        self.children.is_empty() && self.text.trim().is_empty()
    }

    pub(super) fn value<T: FromStr>(&self) -> Result<T> {
        self.text.trim().parse().map_err(|_| self.invalid())
    }

    pub(super) fn flag(&self) -> Result<bool> {
        match self.text.trim().to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err(self.invalid()),
        }
    }

    pub(super) fn duration(&self) -> Result<Duration> {
        duration::parse(&self.text).ok_or_else(|| self.invalid())
    }

    /// The one of `choices` that its text names, in any case.
    pub(super) fn choice<T: Copy>(
        &self,
        choices: &[T],
        name_of: fn(T) -> &'static str,
    ) -> Result<T> {
        let is_named = |choice: &T| name_of(*choice).eq_ignore_ascii_case(self.text.trim());
        choices.iter().copied().find(is_named).ok_or_else(|| self.invalid())
    }

    pub(super) fn invalid(&self) -> Error {
        error!(Argument, "'{}' is not a valid {}", excerpt(&self.text), excerpt(&self.name))
    }

    pub(super) fn unsupported(&self) -> Error {
        error!(
            Argument,
            "hearthbus does not support the setting {}; leave it out",
            excerpt(&self.name)
        )
    }
}

fn malformed(cause: impl Display) -> Error {
    error!(Argument, "the body is not valid XML: {}", excerpt(&cause.to_string()))
}

impl Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}", self.name)?;
        for (name, value) in &self.attributes {
            write!(f, " {name}=\"")?;
            write_escaped(f, value, FRAGILE_IN_ATTRIBUTES)?;
            f.write_char('"')?;
        }
        f.write_char('>')?;
        write_escaped(f, &self.text, FRAGILE_IN_TEXT)?;
        for child in &self.children {
            child.fmt(f)?;
        }
        write!(f, "</{}>", self.name)
    }
}

// The white space that a parser would change, unless it is written as a reference.
const FRAGILE_IN_ATTRIBUTES: &[char] = &['\t', '\n', '\r'];
const FRAGILE_IN_TEXT: &[char] = &['\r'];

fn write_escaped(f: &mut fmt::Formatter<'_>, text: &str, fragile: &[char]) -> fmt::Result {
    for c in text.chars() {
        match c {
            // These go by name, since JavaScript's client reads no other form.
            '<' => f.write_str("&lt;")?,
            '>' => f.write_str("&gt;")?,
            '&' => f.write_str("&amp;")?,
            '"' => f.write_str("&quot;")?,
            _ if fragile.contains(&c) => write!(f, "&#{};", u32::from(c))?,
            '\t' | '\n' => f.write_char(c)?,
            // XML 1.0 cannot hold these in any form.
            '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => f.write_char(char::REPLACEMENT_CHARACTER)?,
            _ => f.write_char(c)?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn is_refused(text: &str) -> bool {
        Element::parse(text.as_bytes()).is_err()
    }

    #[test]
    fn refuses_what_is_too_deep() {
        let nested = |depth| "<a>".repeat(depth) + &"</a>".repeat(depth);
        assert!(!is_refused(&nested(MAX_DEPTH)));
        assert!(is_refused(&nested(MAX_DEPTH + 1)));
    }

    #[test]
    fn refuses_what_is_not_one_whole_element() {
        for text in ["<a>", "<a/><b/>", "<a></b>", ""] {
            assert!(is_refused(text), "{text}");
        }
    }

    #[test]
    fn refuses_entities_that_xml_does_not_define() {
        assert!(is_refused("<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>"));
        assert!(is_refused("<a>&b;</a>"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_comes_back_as_text(text in "[^\\x00-\\x08\\x0B\\x0C\\x0E-\\x1F\\x{FFFE}\\x{FFFF}]*|[<>&\"'\\]\\r\\n\\t a/]*") {
            let element = Element::new("a").with("b", &text).holding([Element::of("c", &text)]);
            prop_assert_eq!(Element::parse(element.to_string().as_bytes()).unwrap(), element);
        }

        #[test]
        fn any_bytes_are_read_or_refused(
            noise in any::<Vec<u8>>(),
            markup in "(<a>|</a>|<b i:nil='true'/>|<c d='&|&#|;|x|<!\\[CDATA\\[|\\]\\]>|<\\?|<!--|'|>)*",
        ) {
            for bytes in [&noise[..], markup.as_bytes()] {
                let kind = Element::parse(bytes).err().map(|error| error.kind());
                prop_assert!(matches!(kind, None | Some(crate::ErrorKind::Argument)));
            }
        }
    }
}
