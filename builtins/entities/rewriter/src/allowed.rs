//! The functions and types that a statement may use: those that compute on their arguments alone,
//! or read the clock. Any other might read a table, or tell of one.

use crate::Dialect;

/// These give another answer each time.
const RANDOM: [&str; 3] = ["gen_random_uuid", "random", "randomblob"];

const COMMON: &str = "
    avg count max min string_agg sum
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank
    row_number
    coalesce nullif current_date current_time current_timestamp date random
    abs acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp floor ln log log10
    mod pi pow power radians round sign sin sinh sqrt tan tanh trunc
    concat concat_ws format length lower ltrim octet_length replace rtrim substr substring trim
    upper
    json_array json_array_length json_object";

const SQLITE: &str = "
    group_concat total
    if ifnull iif typeof log2 randomblob
    char glob hex instr like printf quote unhex unicode
    datetime julianday strftime time timediff unixepoch
    json json_error_position json_extract json_group_array json_group_object json_insert json_patch
    json_pretty json_quote json_remove json_replace json_set json_type json_valid";

const POSTGRES: &str = "
    all any array greatest grouping least num_nonnulls num_nulls row some
    any_value array_agg bit_and bit_or bit_xor bool_and bool_or corr covar_pop covar_samp every mode
    percentile_cont percentile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope
    regr_sxx regr_sxy regr_syy stddev stddev_pop stddev_samp var_pop var_samp variance
    cbrt cot div factorial gcd lcm min_scale scale trim_scale width_bucket gen_random_uuid
    ascii bit_length btrim char_length character_length chr convert_from convert_to decode encode
    initcap left lpad md5 normalize quote_ident quote_literal regexp_count regexp_instr regexp_like
    regexp_match regexp_replace regexp_split_to_array regexp_substr repeat reverse right rpad sha256
    like_escape similar_to_escape
    split_part starts_with string_to_array strpos to_char to_hex to_number translate
    age clock_timestamp date_bin date_part date_trunc isfinite justify_days justify_hours
    justify_interval localtime localtimestamp make_date make_interval make_time make_timestamp
    make_timestamptz now timezone to_date to_timestamp
    array_append array_cat array_dims array_length array_lower array_ndims array_position
    array_positions array_prepend array_remove array_replace array_to_string array_upper cardinality
    trim_array
    daterange int4range int8range isempty lower_inc lower_inf numrange range_agg range_merge tsrange
    tstzrange upper_inc upper_inf enum_first enum_last enum_range
    family host masklen network
    array_to_json json_agg json_build_array json_build_object json_extract_path
    json_extract_path_text json_object_agg json_strip_nulls json_typeof jsonb_agg jsonb_array_length
    jsonb_build_array jsonb_build_object jsonb_extract_path jsonb_extract_path_text jsonb_insert
    jsonb_object jsonb_object_agg jsonb_path_exists jsonb_path_match jsonb_path_query_array
    jsonb_path_query_first jsonb_pretty jsonb_set jsonb_strip_nulls jsonb_typeof row_to_json to_json
    to_jsonb
    phraseto_tsquery plainto_tsquery setweight to_tsquery to_tsvector ts_headline ts_rank ts_rank_cd
    websearch_to_tsquery";

/// With their columns. One that lists none has a single column, named like the function.
type TableFunctions = &'static [(&'static str, &'static [&'static str])];

const SQLITE_TABLE_FUNCTIONS: TableFunctions = &[("json_each", &[]), ("json_tree", &[])];

const POSTGRES_TABLE_FUNCTIONS: TableFunctions = &[
    ("generate_series", &[]),
    ("generate_subscripts", &[]),
    ("json_array_elements", &["value"]),
    ("json_array_elements_text", &["value"]),
    ("json_each", &["key", "value"]),
    ("json_each_text", &["key", "value"]),
    ("json_object_keys", &[]),
    ("json_to_record", &[]),
    ("json_to_recordset", &[]),
    ("jsonb_array_elements", &["value"]),
    ("jsonb_array_elements_text", &["value"]),
    ("jsonb_each", &["key", "value"]),
    ("jsonb_each_text", &["key", "value"]),
    ("jsonb_object_keys", &[]),
    ("jsonb_path_query", &[]),
    ("jsonb_to_record", &[]),
    ("jsonb_to_recordset", &[]),
    ("regexp_matches", &[]),
    ("regexp_split_to_table", &[]),
    ("string_to_table", &[]),
    ("unnest", &[]),
];

/// Not `regclass` and its kind, nor the type of a table's rows: they tell what the database has.
const POSTGRES_TYPES: &str = "
    bigint bit bool boolean bpchar bytea char character cidr date daterange dec decimal double float
    float4 float8 inet int int2 int4 int4range int8 int8range integer interval json jsonb jsonpath
    macaddr money numeric numrange real regconfig smallint text time timestamp timestamptz timetz
    tsquery tsrange tstzrange tsvector uuid varbit varchar";

/// What may follow the first word of a type.
const TYPE_WORDS: &str =
    "day hour minute month precision second time to varying with without year zone";

/// Whether the same statement may give other rows from the same data. It errs towards yes.
pub fn may_be_random(statement: &str) -> bool {
    let mut words = statement.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.any(|word| RANDOM.iter().any(|name| word.eq_ignore_ascii_case(name)))
}

pub fn functions(dialect: Dialect) -> impl Iterator<Item = &'static str> {
    let (own, returning_sets): (_, TableFunctions) = match dialect {
        Dialect::Sqlite => (SQLITE, &[]),
        Dialect::Postgres => (POSTGRES, POSTGRES_TABLE_FUNCTIONS),
    };
    let names = [COMMON, own].into_iter().flat_map(str::split_whitespace);
    names.chain(returning_sets.iter().map(|(name, _)| *name))
}

pub fn table_functions(dialect: Dialect) -> TableFunctions {
    match dialect {
        Dialect::Sqlite => SQLITE_TABLE_FUNCTIONS,
        Dialect::Postgres => POSTGRES_TABLE_FUNCTIONS,
    }
}

/// Takes a type in lower case, such as `numeric(10,2)[]`.
pub fn is_type(dialect: Dialect, written: &str) -> bool {
    let mut words = written
        .split([' ', ',', '(', ')', '[', ']'])
        .filter(|word| !word.chars().all(|c| c.is_ascii_digit()));
    let is_in = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    match dialect {
        // A name only chooses one of five conversions.
        Dialect::Sqlite => {
            !written.contains(['[', ']'])
                && words.all(|word| word.chars().all(|c| c.is_ascii_alphanumeric()))
        }
        Dialect::Postgres => {
            words
                .next()
                .is_some_and(|first| is_in(POSTGRES_TYPES, first))
                && words.all(|word| is_in(TYPE_WORDS, word))
        }
    }
}
