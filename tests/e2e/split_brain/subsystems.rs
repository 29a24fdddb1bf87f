//! One subsystem built twice, with no function in common.

use super::database;
use crate::support::varint_reader;

const QUERY_PARSER: &str = "
pub enum Token { Select, Where, Join, Column, Table }
pub struct SelectStatement { pub columns: Vec<String>, pub table: String, pub where_clause: String }
pub struct JoinClause { pub table: String, pub column: String }
pub fn parse_select(sql: &str) -> bool { sql.starts_with(\"SELECT\") }
pub fn parse_join_clause(sql: &str) -> bool { sql.contains(\"JOIN\") }
pub fn parse_where(sql: &str) -> bool { sql.contains(\"WHERE\") }
";
const OTHER_QUERY_PARSER: &str = "
pub enum Clause { WhereClause, InnerJoin, OuterJoin, SelectList }
pub struct Select { pub from_table: u32, pub clauses: Vec<Clause>, pub column_count: u32 }
pub struct TableColumn { pub table_id: u32, pub column_id: u32, pub is_joined: bool }
pub fn keywords() -> [&'static str; 3] { [\"SELECT\", \"JOIN\", \"WHERE\"] }
pub fn statement_of(_select: Select) {}
";
const RENDERER: &str = "
pub enum Brush { Solid, Gradient, Pattern, Shadow }
pub struct Canvas { pub pixels: Vec<u8>, pub stride: u32, pub brush: Brush }
pub struct Glyph { pub outline: Vec<u8>, pub advance: u32, pub bearing: u32 }
pub fn paint_glyph(_canvas: &mut Canvas, _glyph: &Glyph) {}
pub fn clear_canvas(_canvas: &mut Canvas) {}
";

#[test]
fn two_crates_are_found_by_their_words() {
    let repo = database();
    repo.write("pager/src/lib.rs", QUERY_PARSER);
    repo.write("wal/src/lib.rs", RENDERER);
    repo.findings("duplicates --by crate").assert_none();

    repo.write("wal/src/lib.rs", OTHER_QUERY_PARSER);
    repo.findings("duplicates").assert_none();
    let text = repo.findings("duplicates --by crate").single().full_message();
    assert!(
        text.contains("`pager` and `wal` seem to do the same job") && text.contains("`join`"),
        "{text}"
    );
}

#[test]
fn two_modules_are_found_unless_one_is_built_on_the_other() {
    let repo = database();
    repo.write("wal/src/lib.rs", "mod draw;\nmod old;\nmod sql;\n");
    repo.write("wal/src/draw.rs", RENDERER);
    repo.write("wal/src/old.rs", QUERY_PARSER);
    repo.write("wal/src/sql.rs", OTHER_QUERY_PARSER);
    let finding = repo.findings("duplicates --by module").single();
    assert!(finding.message.contains("`wal::old` and `wal::sql`"), "{}", finding.message);

    repo.append("wal/src/sql.rs", "pub fn plan(_statement: crate::old::SelectStatement) {}\n");
    repo.findings("duplicates --by module").assert_none();
}

#[test]
fn twins_between_other_workers_are_listed_too() {
    let repo = database();
    repo.worktree("one").write("pager/src/lib.rs", varint_reader("read_varint"));
    repo.worktree("two").write("wal/src/lib.rs", varint_reader("take_number"));
    assert_eq!(repo.findings("duplicates --by crate").single().locations.len(), 2);
}
