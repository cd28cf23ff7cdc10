//! Finds a program's rows in a text table. The relay starts anew for every call, so a table is
//! searched where it lies, and never loaded.

use crate::arguments::fits;

/// The rest of each row whose first column names `program`. A name may end in `*`.
pub fn rows_for<'t>(table: &'t str, program: &str) -> impl Iterator<Item = &'t str> {
    // Every name that can fit starts with these, so most of the table is skipped at memory speed.
    let start = program.get(..program.len().min(SHORTEST_STEM)).unwrap_or(program);
    let mut searched_to = 0;
    let starts = if start.is_empty() { 0 } else { usize::MAX };
    memchr::memmem::find_iter(table.as_bytes(), start.as_bytes()).take(starts).filter_map(
        move |at| {
            if at < searched_to || !(at == 0 || table[..at].ends_with(['\n', '|'])) {
                return None;
            }
            let line_start = table[..at].rfind('\n').map_or(0, |end| end + 1);
            let row = table[line_start..].lines().next()?;
            searched_to = line_start + row.len();
            let (programs, rest) = row.split_once(' ').unwrap_or((row, &row[row.len()..]));
            (!row.starts_with(['#', '>']) && fits(programs, program)).then_some(rest)
        },
    )
}

/// The nearest line above `row` that starts with `>`, without that mark. `row` is part of `table`.
pub fn heading_of<'t>(table: &'t str, row: &str) -> Option<&'t str> {
    let above = &table[..row.as_ptr().addr() - table.as_ptr().addr()];
    above.lines().rev().find_map(|line| line.strip_prefix("> "))
}

/// A name with a wildcard has at least this many letters before it.
const SHORTEST_STEM: usize = 4;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_column_names_a_program() {
        let table = "# git\ngit|hg push\nhub git|x\nmkfs* *\ngitk\njj|git clean";
        let rows = |program| rows_for(table, program).collect::<Vec<_>>();
        assert_eq!(rows("git"), ["push", "clean"]);
        assert_eq!(rows("mkfs.ext4"), ["*"]);
        assert_eq!(rows("gitk"), [""]);
        for unknown in ["x", "gi", "", "名前"] {
            assert_eq!(rows(unknown), [""; 0]);
        }
    }
}
