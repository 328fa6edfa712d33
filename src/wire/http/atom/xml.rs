//! XML as a small tree, read within limits and written with all text escaped.

use std::fmt::{self, Display, Write};
use std::str::FromStr;
use std::time::Duration;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::duration;
use crate::error::{Error, Result, ensure, error, excerpt};

const MAX_DEPTH: usize = 32;
const MAX_ATTRIBUTES: usize = 32;

/// One that was read has names without their prefixes, which differ from client to client.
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

    pub(super) fn of(name: &str, text: impl Display) -> Element {
        Element { text: text.to_string(), ..Element::new(name) }
    }

    pub(super) fn with(mut self, name: &str, value: impl Display) -> Element {
        self.attributes.push((name.to_owned(), value.to_string()));
        self
    }

    pub(super) fn holding(mut self, children: impl IntoIterator<Item = Element>) -> Element {
        self.children.extend(children);
        self
    }

    pub(super) fn parse(bytes: &[u8]) -> Result<Element> {
        let text = str::from_utf8(bytes).map_err(malformed)?;
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        let (mut open, mut own) = (Vec::new(), Element::default());
        loop {
            match reader.read_event().map_err(malformed)? {
                Event::Start(start) => {
                    ensure!(
                        open.len() < MAX_DEPTH,
                        Argument,
                        "the XML is more than {MAX_DEPTH} deep"
                    );
                    open.push(std::mem::replace(&mut own, Element::start(&start)?));
                }
                Event::End(_) => {
                    let parent = open.pop().ok_or_else(|| malformed("an end has no start"))?;
                    let child = std::mem::replace(&mut own, parent);
                    own.children
                        .extend(Some(child).filter(|child| child.attribute("nil") != Some("true")));
                }
                Event::Text(text) => own.text += &text.xml10_content(),
                Event::CData(text) => own.text += &text.xml10_content(),
                Event::GeneralRef(name) => match name.resolve_char_ref().map_err(malformed)? {
                    Some(character) => own.text.push(character),
                    None => {
                        own.text += resolve_xml_entity(&name.xml10_content())
                            .ok_or_else(|| malformed("an entity is unknown"))?
                    }
                },
                Event::DocType(_) => return Err(malformed("a document type is not allowed")),
                Event::Eof => break,
                _ => {}
            }
        }
        let root = own.children.pop().filter(|_| open.is_empty() && own.children.is_empty());
        root.ok_or_else(|| malformed("it must have one whole element"))
    }

    fn start(start: &BytesStart<'_>) -> Result<Element> {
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
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// Its `xsi:type`, without the prefix.
    pub(super) fn kind(&self) -> &str {
        self.attribute("type").and_then(|own| own.rsplit(':').next()).unwrap_or_default()
    }

    pub(super) fn child(&self, name: &str) -> Option<&Element> {
        self.children.iter().find(|child| child.name == name)
    }

    /// An empty child is as good as none.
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

    /// The one of `choices` that it names.
    pub(super) fn choice<T: fmt::Debug>(&self, choices: impl IntoIterator<Item = T>) -> Result<T> {
        let is_named = |own: &T| format!("{own:?}").eq_ignore_ascii_case(self.text.trim());
        choices.into_iter().find(is_named).ok_or_else(|| self.invalid())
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
        self.attributes
            .iter()
            .try_for_each(|(name, value)| write!(f, " {name}=\"{}\"", Escaped(value, "\t\n\r")))?;
        write!(f, ">{}", Escaped(&self.text, "\r"))?;
        self.children.iter().try_for_each(|child| child.fmt(f))?;
        write!(f, "</{}>", self.name)
    }
}

/// Text, and the white space that a parser would change where the text stands.
struct Escaped<'a>(&'a str, &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            // By name, since JavaScript's client reads no other form.
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            _ if self.1.contains(c) => write!(f, "&#{};", u32::from(c)),
            '\t' | '\n' => f.write_char(c),
            // XML 1.0 cannot hold these in any form.
            '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn refuses_what_is_too_deep_unfinished_or_defines_entities() {
        let nested = |depth| "<a>".repeat(depth) + &"</a>".repeat(depth);
        assert!(Element::parse(nested(MAX_DEPTH).as_bytes()).is_ok());
        let bomb = "<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>";
        for text in [&nested(MAX_DEPTH + 1), "<a>", "<a/><b/>", "<a></b>", "", bomb, "<a>&b;</a>"] {
            assert!(Element::parse(text.as_bytes()).is_err(), "{text}");
        }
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
