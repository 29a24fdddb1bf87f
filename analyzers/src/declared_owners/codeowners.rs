//! Reads a CODEOWNERS file by GitHub's documented rules.

use keelson_coord::Glob;

/// GitHub uses the first of these that exists, and no other.
pub(super) const PLACES: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

/// GitHub does not load a larger file.
const MAX_BYTES: usize = 3 << 20;

#[derive(Default)]
pub(super) struct CodeOwners {
    rules: Vec<(Glob, Vec<String>)>,
}

impl CodeOwners {
    /// A line that GitHub would find invalid is skipped.
    pub(super) fn parse(text: &str) -> CodeOwners {
        if text.len() > MAX_BYTES {
            return CodeOwners::default();
        }
        CodeOwners { rules: keelson_records::normalize(text).lines().filter_map(rule).collect() }
    }

    /// The last rule that matches decides, even one that names nobody.
    pub(super) fn handles(&self, path: &Glob) -> &[String] {
        let rule = self.rules.iter().rfind(|(glob, _)| glob.overlaps(path));
        rule.map_or(&[], |(_, handles)| handles)
    }
}

fn rule(line: &str) -> Option<(Glob, Vec<String>)> {
    let line = line.trim();
    let mut spaces = line.match_indices(char::is_whitespace).map(|(at, _)| at);
    let end = spaces.find(|&at| !line[..at].ends_with('\\'));
    let (pattern, rest) = line.split_at(end.unwrap_or(line.len()));
    let handles: Vec<_> = rest.split('#').next()?.split_whitespace().map(str::to_owned).collect();
    let is_handle = |it: &String| it.split_once('@').is_some_and(|(_, name)| !name.is_empty());
    let is_valid = !pattern.is_empty()
        && !["#", "\\#", "!"].iter().any(|start| pattern.starts_with(start))
        && handles.iter().all(is_handle);
    Some((glob(pattern).filter(|_| is_valid)?, handles))
}

/// As in `.gitignore`, except that there are no ranges, and `docs/*` stops at `docs`' own files.
fn glob(pattern: &str) -> Option<Glob> {
    let is_anchored = pattern.trim_end_matches('/').contains('/');
    let start = if is_anchored { "" } else { "**/" };
    let end = match pattern {
        _ if pattern.ends_with("/*") => "",
        _ if pattern.ends_with('/') || pattern.ends_with("/**") => "/*/**",
        _ => "/**",
    };
    let mut plain = String::new();
    for c in pattern.chars() {
        if matches!(c, '[' | '{') && !plain.ends_with('\\') {
            plain.push('\\');
        }
        plain.push(c);
    }
    Glob::parse(&format!("{start}{plain}{end}"))?.pop()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, cases: &[(&str, &str)]) {
        let owners = CodeOwners::parse(text);
        for (path, expected) in cases {
            assert_eq!(owners.handles(&Glob::path(path)).join(" "), *expected, "{path}");
        }
    }

    #[test]
    fn the_last_match_wins() {
        check(
            "* @all @org/team\n*.js @js # inline\n/apps/ a@example.com\n/apps/github\n",
            &[
                ("src/lib.rs", "@all @org/team"),
                ("web/main.js", "@js"),
                ("apps/main.js", "a@example.com"),
                ("apps/github/main.js", ""),
            ],
        );
    }

    #[test]
    fn slashes_anchor_a_pattern_and_mark_folders() {
        check(
            "docs/* @docs\napps/ @apps\n/build/logs/ @build\n**/tmp @tmp\n",
            &[
                ("docs/start.md", "@docs"),
                ("docs/deep/more.md", ""),
                ("x/docs/start.md", ""),
                ("x/apps/y/main.rs", "@apps"),
                ("x/apps", ""),
                ("build/logs/a/b", "@build"),
                ("x/build/logs/a", ""),
                ("deeply/nested/tmp/a", "@tmp"),
                ("Docs/start.md", ""),
            ],
        );
    }

    #[test]
    fn what_github_does_not_support_matches_nothing() {
        check(
            "\u{feff}* @all\r\n!a.rs @no\r\n[ab].rs @no\r\n\\#c @no\r\nd.rs nobody\r\ne\\ f @e\r\n",
            &[("a.rs", "@all"), ("#c", "@all"), ("d.rs", "@all"), ("e f/g.rs", "@e")],
        );
    }
}
