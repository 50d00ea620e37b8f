//! What goes into an index for one resource.

use std::sync::LazyLock;

use tantivy::schema::{
    FAST, Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer, TokenizerManager};
use tantivy::{TantivyDocument, Term};

use crate::model::search::{Analyzer, Terms, signature_of};

const TOKENIZER: &str = "words";
pub(super) const SIGNATURE: &str = "signature";

pub(super) static FIELDS: LazyLock<Fields> = LazyLock::new(Fields::new);

pub struct Document {
    pub uri: String,
    pub names: Vec<String>,
    pub text: String,
    /// Given back as it is, by [`super::Segment::records`].
    pub record: Vec<u8>,
}

pub(super) struct Fields {
    pub schema: Schema,
    /// The text and the names, in the order of `Counts`.
    pub searched: [Field; 2],
    pub record: Field,
    uri: Field,
    signature: Field,
}

#[derive(Clone, Default)]
struct Words(Analyzer, Token);

struct WordStream<'a>(Terms<'a>, &'a mut Token);

impl Fields {
    fn new() -> Self {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer(TOKENIZER)
            .set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let words = TextOptions::default().set_indexing_options(indexing);
        let mut schema = Schema::builder();
        Self {
            searched: ["text", "names"].map(|name| schema.add_text_field(name, words.clone())),
            record: schema.add_bytes_field("record", STORED),
            uri: schema.add_text_field("uri", STRING),
            signature: schema.add_u64_field(SIGNATURE, FAST),
            schema: schema.build(),
        }
    }

    pub fn key(&self, uri: &str) -> Term {
        Term::from_field_text(self.uri, uri)
    }
}

impl Document {
    pub(super) fn into_fields(self) -> TantivyDocument {
        let (mut fields, [text, names]) = (TantivyDocument::new(), FIELDS.searched);
        fields.add_text(FIELDS.uri, &self.uri);
        fields.add_bytes(FIELDS.record, &self.record);
        (self.names.iter()).for_each(|name| fields.add_text(names, name));
        for word in signature_of(&self.text) {
            fields.add_u64(FIELDS.signature, word);
        }
        fields.add_text(text, &self.text);
        fields
    }
}

pub(super) fn tokenizers() -> TokenizerManager {
    let tokenizers = TokenizerManager::default();
    tokenizers.register(TOKENIZER, Words::default());
    tokenizers
}

impl Tokenizer for Words {
    type TokenStream<'a> = WordStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> WordStream<'a> {
        WordStream(self.0.terms(text), &mut self.1)
    }
}

impl TokenStream for WordStream<'_> {
    fn advance(&mut self) -> bool {
        let Some(term) = self.0.advance() else {
            return false;
        };
        term.text.clone_into(&mut self.1.text);
        self.1.position = term.position;
        true
    }

    fn token(&self) -> &Token {
        self.1
    }

    fn token_mut(&mut self) -> &mut Token {
        self.1
    }
}
