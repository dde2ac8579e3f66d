//! Edits a JSON settings file in place, keeping its order, layout and comments.

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstNode, CstObject, CstRootNode},
};

use crate::text::without_bom;

/// Comments are allowed, since Gemini CLI reads them. What no harness reads is an error, or our hook would be added
/// to a file that is ignored whole.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: false,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) struct Settings<'a> {
    bom: &'a str,
    root: CstRootNode,
    pub top: CstObject,
}

impl<'a> Settings<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, String> {
        let (bom, json) = text.split_at(text.len() - without_bom(text).len());
        let root = CstRootNode::parse(json, &DIALECT).map_err(|error| format!("it is not valid JSON: {error}"))?;
        let top = root.object_value_or_create().ok_or("it is not a JSON object")?;
        Ok(Self { bom, root, top })
    }

    /// The object under a top-level key, added if need be.
    pub(crate) fn section(&self, key: &str) -> Result<CstObject, String> {
        self.top.object_value_or_create(key).ok_or_else(|| format!("\"{key}\" is not an object"))
    }

    pub(crate) fn text(&self) -> String {
        format!("{}{}", self.bom, self.root)
    }

    /// The text once `section` is gone if it is empty; nothing if the file then holds no comment, and no key but
    /// `version`.
    pub(crate) fn pruned(&self, section: &str) -> Option<String> {
        if let Some(key) = self.top.get(section).filter(|key| key.value().is_some_and(|value| is_bare(&value))) {
            key.remove();
        }
        let rest: String = self.root.to_string().split_whitespace().collect();
        (rest != "{}" && rest != r#"{"version":1}"#).then(|| self.text())
    }
}

/// Whether an object or an array holds nothing, not even a comment.
pub(super) fn is_bare(node: &CstNode) -> bool {
    node.children().iter().all(|child| child.is_token() || child.is_whitespace() || child.is_newline())
}

pub(super) fn object<'a>(pairs: impl IntoIterator<Item = (&'a str, CstInputValue)>) -> CstInputValue {
    CstInputValue::Object(pairs.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

pub(super) fn string(object: &CstObject, key: &str) -> Option<String> {
    object.get(key)?.value()?.as_string_lit()?.decoded_value().ok()
}
