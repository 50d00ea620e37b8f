//! A part of an index that never changes.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::Context;
pub use tantivy::DocId;
use tantivy::columnar::Column;
use tantivy::directory::RamDirectory;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::postings::Postings;
use tantivy::query::{EnableScoring, PhraseQuery, Query, TermQuery};
use tantivy::schema::{IndexRecordOption, Value};
use tantivy::{DocSet, Index, SegmentReader, TERMINATED, TantivyDocument, Term};

use super::Document;
use super::document::{FIELDS, SIGNATURE, tokenizers};
use crate::model::search::{Counts, Requirement};

/// This only sizes a first table, which grows as it must.
const SMALL_BUDGET: usize = 1 << 20;

pub struct Segment {
    /// No other segment in this process has the same.
    pub serial: u32,
    reader: SegmentReader,
    lengths: [FieldNormReader; 2],
    signatures: Column<u64>,
}

impl Segment {
    /// Numbers the documents from 0, in their order. There must be one at least.
    pub fn in_memory(documents: impl IntoIterator<Item = Document>) -> anyhow::Result<Self> {
        let mut writer = (Index::builder().schema(FIELDS.schema.clone()))
            .tokenizers(tokenizers())
            .single_segment_index_writer(RamDirectory::create(), SMALL_BUDGET)?;
        for document in documents {
            writer.add_document(document.into_fields())?;
        }
        let segments = writer.finalize()?.searchable_segments()?;
        Self::open(segments.first().context("nothing was indexed")?)
    }

    pub(super) fn open(segment: &tantivy::Segment) -> anyhow::Result<Self> {
        static SERIALS: AtomicU32 = AtomicU32::new(0);
        let (reader, [text, names]) = (SegmentReader::open(segment)?, FIELDS.searched);
        Ok(Self {
            serial: SERIALS.fetch_add(1, Relaxed),
            lengths: [
                reader.get_fieldnorms_reader(text)?,
                reader.get_fieldnorms_reader(names)?,
            ],
            signatures: reader.fast_fields().u64(SIGNATURE)?,
            reader,
        })
    }

    /// More than any document's number.
    pub fn size(&self) -> usize {
        self.reader.max_doc() as usize
    }

    /// Visits the documents that had not been deleted when the segment was opened.
    pub fn records(
        &self,
        mut visit: impl FnMut(DocId, &[u8]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let store = self.reader.get_store_reader(1)?;
        let documents = store.iter::<TantivyDocument>(self.reader.alive_bitset());
        for (doc, document) in self.reader.doc_ids_alive().zip(documents) {
            let document = document?;
            let record = document
                .get_first(FIELDS.record)
                .and_then(|it| it.as_bytes());
            visit(doc, record.context("a document has no record")?)?;
        }
        Ok(())
    }

    /// In terms, and rounded.
    pub fn lengths(&self, doc: DocId) -> Counts {
        self.lengths.each_ref().map(|field| field.fieldnorm(doc))
    }

    /// Visits each document that has `term`, with how often.
    pub fn postings(&self, term: &str, mut visit: impl FnMut(DocId, Counts)) -> anyhow::Result<()> {
        let open = |field| {
            let (index, term) = (
                self.reader.inverted_index(field)?,
                Term::from_field_text(field, term),
            );
            anyhow::Ok(index.read_postings(&term, IndexRecordOption::WithFreqs)?)
        };
        let mut fields = [open(FIELDS.searched[0])?, open(FIELDS.searched[1])?];
        while let Some(doc) = fields.iter().flatten().map(DocSet::doc).min()
            && doc != TERMINATED
        {
            let occurrences = fields.each_mut().map(|field| {
                let here = field.as_mut().filter(|postings| postings.doc() == doc);
                here.map_or(0, |postings| (postings.term_freq(), postings.advance()).0)
            });
            visit(doc, occurrences);
        }
        Ok(())
    }

    /// The documents that have these terms in a row. One may come twice.
    pub fn with_phrase(&self, phrase: &[&str]) -> anyhow::Result<Vec<DocId>> {
        let mut docs = Vec::new();
        for field in FIELDS.searched {
            let term = |text: &&str| Term::from_field_text(field, text);
            let query: Box<dyn Query> = match phrase {
                [only] => Box::new(TermQuery::new(term(only), IndexRecordOption::Basic)),
                several => Box::new(PhraseQuery::new(several.iter().map(term).collect())),
            };
            let weight = query.weight(EnableScoring::disabled_from_schema(&FIELDS.schema))?;
            weight.for_each_no_score(&self.reader, &mut |some| docs.extend_from_slice(some))?;
        }
        Ok(docs)
    }

    pub fn may_meet(&self, doc: DocId, requirement: &Requirement) -> bool {
        let rows = self.signatures.index.value_row_ids(doc);
        let word_at = |at| self.signatures.values.get_val(rows.start + at as u32);
        requirement.may_be_met(rows.len(), &word_at)
    }
}
