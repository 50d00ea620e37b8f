//! From text to a syntax tree, within limits that keep the stack small.

use std::collections::BTreeSet;
use std::ops::Range;

use sqlparser::ast::{Ident, Query};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use crate::error::refuse;
use crate::{Dialect, Error, Result};

const MAX_BYTES: usize = 32 * 1024;

/// Each may add a level to the tree, which is freed recursively.
const MAX_OPERATORS: usize = 2000;

const MAX_NESTING: usize = 50;

pub const TOO_DEEP: &str = "the statement is nested too deeply; simplify it, or use IN for a list";
const ONLY_QUERIES: &str =
    "only a SELECT can run, which may start with WITH: the database is read-only";

pub struct Parsed {
    pub query: Box<Query>,
    /// Every word, in lower case: no other column can be named in the statement.
    pub words: BTreeSet<String>,
}

/// A token, and where it is in the text.
pub struct Placed {
    pub token: TokenWithSpan,
    pub bytes: Range<usize>,
}

pub fn query(statement: &str, dialect: Dialect) -> Result<Parsed> {
    let (parsed, ()) = after(statement, dialect, |parser| {
        match parser.peek_token().token {
            Token::LParen => Ok(()),
            Token::Word(word)
                if matches!(
                    word.keyword,
                    Keyword::SELECT | Keyword::WITH | Keyword::VALUES
                ) =>
            {
                Ok(())
            }
            _ => refuse(ONLY_QUERIES),
        }
    })?;
    Ok(parsed)
}

/// A view's query, and the names that it gives its columns, if any.
pub fn view(definition: &str, dialect: Dialect) -> Result<(Parsed, Vec<Ident>)> {
    after(definition, dialect, |parser| {
        parser.expect_keywords(&[Keyword::CREATE, Keyword::VIEW])?;
        parser.parse_object_name(false)?;
        let optional = sqlparser::parser::IsOptional::Optional;
        let columns = parser.parse_parenthesized_column_list(optional, false)?;
        parser.expect_keyword(Keyword::AS)?;
        Ok(columns)
    })
}

/// The tokens of `text`, with its spaces and comments.
pub fn tokens(text: &str, dialect: Dialect) -> Result<Vec<Placed>> {
    let tokens = Tokenizer::new(dialect.grammar(), text).tokenize_with_location();
    let tokens = tokens.map_err(ParserError::from)?;
    let (mut characters, mut at, mut offset) = (text.chars(), Location::new(1, 1), 0);
    let mut offset_of = |location: Location| {
        while at < location
            && let Some(character) = characters.next()
        {
            offset += character.len_utf8();
            at = match character {
                '\n' => Location::new(at.line + 1, 1),
                _ => Location::new(at.line, at.column + 1),
            };
        }
        offset
    };
    let place = |token: TokenWithSpan| Placed {
        bytes: offset_of(token.span.start)..offset_of(token.span.end),
        token,
    };
    Ok(tokens.into_iter().map(place).collect())
}

/// Parses the query that follows whatever `start` takes.
fn after<T>(
    text: &str,
    dialect: Dialect,
    start: impl FnOnce(&mut Parser<'_>) -> Result<T>,
) -> Result<(Parsed, T)> {
    if text.len() > MAX_BYTES {
        return refuse(format_args!("a statement may have {MAX_BYTES} bytes"));
    }
    let mend = |Placed { mut token, bytes }| {
        // The parser takes the number 0x1F for the blob X'1F'.
        if matches!(token.token, Token::HexStringLiteral(_)) && text[bytes.clone()].starts_with('0')
        {
            token.token = Token::Number(text[bytes.clone()].to_owned(), false);
        }
        // Other engines' keywords, which people use as names.
        if let Token::Word(word) = &mut token.token
            && matches!(word.keyword, Keyword::SAMPLE | Keyword::TOP)
            && !text[bytes.end..]
                .trim_start()
                .starts_with(|c: char| c.is_ascii_digit())
        {
            word.keyword = Keyword::NoKeyword;
        }
        token
    };
    let tokens: Vec<_> = tokens(text, dialect)?.into_iter().map(mend).collect();
    if tokens.iter().filter(|it| may_nest(&it.token)).count() > MAX_OPERATORS {
        return refuse(format_args!(
            "a statement may have {MAX_OPERATORS} keywords and operators; use IN for a list"
        ));
    }
    let words = tokens.iter().filter_map(|token| match &token.token {
        Token::Word(word) => Some(dialect.shorten(word.value.to_ascii_lowercase())),
        _ => None,
    });
    let words = words.collect();

    let parser = Parser::new(dialect.grammar()).with_recursion_limit(MAX_NESTING);
    let mut parser = parser.with_tokens_with_locations(tokens);
    let started = start(&mut parser)?;
    let query = parser.parse_query()?;
    let has_ended = parser.consume_token(&Token::SemiColon);
    while parser.consume_token(&Token::SemiColon) {}
    match parser.peek_token() {
        next if next.token == Token::EOF => Ok((Parsed { query, words }, started)),
        _ if has_ended => refuse("send one statement at a time"),
        next => Ok(parser.expected("the end of the statement", next)?),
    }
}

fn may_nest(token: &Token) -> bool {
    match token {
        Token::Word(word) => word.keyword != Keyword::NoKeyword,
        Token::Whitespace(_) | Token::Number(..) | Token::SingleQuotedString(_) => false,
        Token::Comma | Token::Period | Token::LParen | Token::RParen => false,
        _ => true,
    }
}

impl From<ParserError> for Error {
    fn from(error: ParserError) -> Self {
        Self::Refused(match error {
            ParserError::RecursionLimitExceeded => TOO_DEEP.into(),
            ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => {
                format!("syntax error: {cause}")
            }
        })
    }
}
