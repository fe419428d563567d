//! The outline of YAML text, a step at a time. serde_yaml reads a whole document before it shows any.
#![expect(unsafe_code, reason = "libyaml has only a C-style interface")]

use std::ffi::CStr;
use std::mem::MaybeUninit;

use libyaml_rs as sys;

pub type Anchor = Vec<u8>;

pub enum Event<'a> {
    Document,
    Scalar { anchor: Option<Anchor>, bytes: usize, text: &'a [u8], line: u64 },
    Open { anchor: Option<Anchor>, bytes: usize, is_mapping: bool },
    Close,
    Alias(Anchor),
}

/// Visits each event, up to the end of the text, its first syntax error, or the visitor's first error.
pub fn visit<E>(text: &str, mut visitor: impl FnMut(Event<'_>) -> Result<(), E>) -> Result<(), E> {
    let mut storage = MaybeUninit::<sys::yaml_parser_t>::uninit();
    let parser = storage.as_mut_ptr();
    let mut outcome = Ok(());
    // SAFETY: the parser stays in place and `text` outlives it. An event is read only once the parser
    // has filled it, and each is deleted once, as is the parser.
    unsafe {
        assert!(sys::yaml_parser_initialize(parser).ok);
        sys::yaml_parser_set_encoding(parser, sys::YAML_UTF8_ENCODING);
        sys::yaml_parser_set_input_string(parser, text.as_ptr(), text.len() as u64);
        let (mut event, mut ended) = (MaybeUninit::uninit(), false);
        while outcome.is_ok() && !ended && sys::yaml_parser_parse(parser, event.as_mut_ptr()).ok {
            ended = event.assume_init_ref().type_ == sys::YAML_STREAM_END_EVENT;
            outcome = convert(event.assume_init_ref()).map_or(Ok(()), &mut visitor);
            sys::yaml_event_delete(event.as_mut_ptr());
        }
        sys::yaml_parser_delete(parser);
    }
    outcome
}

/// # Safety
/// The parser has filled `event`, and it is not deleted yet.
unsafe fn convert(event: &sys::yaml_event_t) -> Option<Event<'_>> {
    // SAFETY: the type says which member of the union is set, its names are null or C strings,
    // and a scalar's value is a buffer of its length.
    unsafe {
        let name = |text: *mut u8| (!text.is_null()).then(|| CStr::from_ptr(text.cast()).to_bytes().to_vec());
        let length = |tag| name(tag).map_or(0, |tag| tag.len());
        let is_mapping = event.type_ == sys::YAML_MAPPING_START_EVENT;
        let open = |anchor, tag| Event::Open { anchor: name(anchor), bytes: length(tag), is_mapping };
        let data = &event.data;
        Some(match event.type_ {
            sys::YAML_DOCUMENT_START_EVENT => Event::Document,
            sys::YAML_SCALAR_EVENT => Event::Scalar {
                anchor: name(data.scalar.anchor),
                bytes: data.scalar.length as usize + length(data.scalar.tag),
                text: std::slice::from_raw_parts(data.scalar.value, data.scalar.length as usize),
                line: event.start_mark.line + 1,
            },
            sys::YAML_SEQUENCE_START_EVENT => open(data.sequence_start.anchor, data.sequence_start.tag),
            sys::YAML_MAPPING_START_EVENT => open(data.mapping_start.anchor, data.mapping_start.tag),
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => Event::Close,
            sys::YAML_ALIAS_EVENT => Event::Alias(name(data.alias.anchor)?),
            _ => return None,
        })
    }
}
