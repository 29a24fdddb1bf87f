//! The README and the manual: what is generated is current, examples run, and links lead somewhere.

mod commands;
mod configuration;
mod examples;
mod explanations;
mod links;
mod pages;

fn generated_from(source: &str) -> String {
    format!("<!-- Generated from {source} by `UPDATE_EXPECT=1 cargo test manual`. -->")
}
