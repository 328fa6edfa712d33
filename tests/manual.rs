//! The manual's links and examples work both in its files and in rustdoc.

use std::path::{Path, PathBuf};

const RUSTDOC_TARGETS: &str = include_str!("../src/manual/links.md");

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries =
        [root.to_owned(), root.join("docs")].into_iter().flat_map(|it| it.read_dir().unwrap());
    let paths = entries.map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn has_heading(text: &str, anchor: &str) -> bool {
    let headings = text.lines().filter_map(|line| line.strip_prefix('#'));
    headings.map(|heading| heading.trim_start_matches(['#', ' ']).to_lowercase()).any(
        |mut heading| {
            heading.retain(|c| c.is_alphanumeric() || "-_ ".contains(c));
            heading.replace(' ', "-") == anchor
        },
    )
}

#[test]
fn a_link_to_another_page_has_both_of_its_targets() {
    for (path, text) in pages() {
        for (label, target) in
            text.lines().filter_map(|line| line.strip_prefix('[')?.split_once("]: "))
        {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let linked = std::fs::read_to_string(path.with_file_name(file)).expect(target);
            assert!(anchor.is_empty() || has_heading(&linked, anchor), "{path:?}: {target}");
            let in_rustdoc = format!("[{label}]: crate::manual::");
            assert!(RUSTDOC_TARGETS.contains(&in_rustdoc), "src/manual/links.md lacks {label}");
        }
    }
}

/// Rustdoc would find the label in `links.md`, and so miss that the file lacks it.
#[test]
fn a_label_has_its_target_on_its_own_page() {
    for (path, text) in pages() {
        let prose = text.split('`').step_by(2);
        let labels = prose.flat_map(|part| part.split("][").skip(1));
        for label in labels.filter_map(|rest| rest.split(']').next()) {
            assert!(text.contains(&format!("\n[{label}]: ")), "{path:?}: {label}");
        }
    }
}

/// Rustdoc finds a label that has no target, but not a file's name that is written in place.
#[test]
fn a_link_in_place_stays_on_its_page() {
    for (path, text) in pages() {
        for target in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let is_sound = match target.strip_prefix('#') {
                Some(anchor) => has_heading(&text, anchor),
                None => !target.contains(".md"),
            };
            assert!(is_sound, "{path:?}: {target}");
        }
    }
}

/// Rustdoc hides a line that starts so, but a reader of the file sees it and cannot paste it.
#[test]
fn an_example_has_no_hidden_lines() {
    for (path, text) in pages() {
        for example in text.split("```rust").skip(1).filter_map(|rest| rest.split("```").next()) {
            assert!(!example.contains("\n# "), "{path:?}: {example}");
        }
    }
}
