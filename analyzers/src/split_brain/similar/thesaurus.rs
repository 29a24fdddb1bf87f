//! Words that a question may use where code uses another. They are looser than the synonyms by
//! which two names are compared: a wrong guess here costs a line in a list, and not a warning.

use std::sync::LazyLock;

use keelson_index::words;

use crate::twins::names;

const RELATED: &str = "\
    color colour
    url uri link href
    ignore insensitive nocase
    contain substring include has
    concatenate concat join collect gather append
    descendant children child subtree
    parent ancestor
    bounding bounds bbox extent
    matrix transform affine
    letter alphabetic alpha
    digit numeric decimal
    integer int u32 u64 i32 i64 usize
    float real double f32 f64
    boolean bool flag truthy
    hexadecimal hex
    position offset index
    prefix start begin leading
    suffix end trailing
    close closing end
    truncate cut shorten clip ellipsis
    clamp limit bound cap
    pretty indent
    whitespace space blank
    component channel
    compare cmp order ordering
    equal eq same
    sort order rank
    unique dedup duplicate distinct
    merge combine union
    intersect overlap
    split separate tokenize
    quote escape
    copy clone
    size length count
    sum total add
    average mean avg
    round align pad
    interpolate lerp blend mix
    convert coerce cast
    walk traverse visit
    retry backoff
    random rand jitter
    time timestamp duration clock
    environment env
    argument arg parameter param
    expression expr
    statement stmt
    identifier ident name
    column col
    register reg
    buffer buf bytes
    temporary temp tmp
    message msg
    initialize init
    allocate alloc
    transaction txn tx
    variable var
    turn convert map
    undo invert inverse reverse
    reject refuse validate enforce require
    drop discard evict prune
    append push add
    pick choose select
    show display print render
    resolve expand evaluate eval
    normalize canonical clean sanitize fix
    unescape decode unquote
    trim strip
    skip ignore
    group bucket partition
    missing absent none
    fallback default
    relative absolute
    pixel px
    date time calendar
    key hash
    label name title
    definition def declaration decl
    reference ref
    source src
    destination dst dest target
    previous prev
    extension ext suffix
    context ctx
    command cmd
    request req
    response resp
    database db
    element node
    document doc
    scheme protocol
    milliseconds ms millis
    seconds secs
    degrees deg
    radians rad
    lowercase lower
    uppercase upper
    assemble build construct generate produce
    execute run launch spawn invoke
    edge side
    reuse cache memoize remember
    type kind ty
    keep preserve retain
    fail failure error
    display format dump describe
    verify ensure
    current now
    record row entry
    address url addr
    register add insert
    checksum hash sha256
    extract parse
    recursive tree nested
    list vec array
    disk file
    pair tuple
    wait sleep delay
    expire deadline timeout
    update apply set
    replace substitute rewrite
    function fn func
    property prop
    value val
    between range";

/// The stems that `stem` may stand for.
pub(super) fn related(stem: &str) -> Vec<&'static str> {
    static LINES: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
        let lines = RELATED.lines().chain(names::SYNONYMS.lines());
        lines.map(|line| words::of_identifier(line).collect()).collect()
    });
    let lines = LINES.iter().filter(|line| line.iter().any(|it| it == stem));
    lines.flatten().map(String::as_str).collect()
}
