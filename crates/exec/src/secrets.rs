//! The values of this process's secret variables, which must reach no log and no ledger.

use std::{cmp::Reverse, env};

const HIDDEN: &str = "[secret]";
/// A shorter value would be found in innocent text.
const MIN_BYTES: usize = 8;
/// One of these is in the name of a variable that holds a secret.
const WORDS: [&str; 7] = ["AUTH", "CREDENTIAL", "KEY", "PASSW", "PRIVATE", "SECRET", "TOKEN"];

pub struct Secrets {
    /// The longest first, since one may hold another.
    values: Vec<String>,
}

impl Secrets {
    pub fn of_this_process() -> Secrets {
        Secrets::among(env::vars_os().map(|(name, value)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        }))
    }

    fn among(variables: impl Iterator<Item = (String, String)>) -> Secrets {
        let mut values = Vec::new();
        for (name, value) in variables {
            let name = name.to_uppercase().replace("AUTHOR_", "");
            if WORDS.iter().any(|word| name.contains(word)) && !value.starts_with('/') {
                // Logs are written line by line.
                values.extend(value.lines().map(|it| it.trim().to_owned()));
            }
            let login = value.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
            values.extend(
                login.map(|(login, _)| login.rsplit(':').next().unwrap_or(login).to_owned()),
            );
        }
        values.retain(|it| it.len() >= MIN_BYTES);
        values.sort_by_key(|it| Reverse(it.len()));
        Secrets { values }
    }

    /// Those that no code would hold by chance.
    pub fn long(self) -> Vec<String> {
        self.values.into_iter().filter(|it| it.len() >= 2 * MIN_BYTES).collect()
    }

    pub fn hide(&self, text: &str) -> String {
        self.values.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }

    pub fn hide_in(&self, json: &mut serde_json::Value) {
        match json {
            serde_json::Value::String(text) => *text = self.hide(text),
            serde_json::Value::Array(values) => values.iter_mut().for_each(|it| self.hide_in(it)),
            serde_json::Value::Object(fields) => {
                fields.values_mut().for_each(|it| self.hide_in(it))
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Secrets;

    #[test]
    fn keys_and_passwords_are_hidden_and_other_values_are_not() {
        let variables = [
            ("Api_Key", "sk-12345678"),
            ("DATABASE_URL", "postgres://me:open-sesame@host/db"),
            ("GIT_AUTHOR_NAME", "Some Person"),
            ("SSH_AUTH_SOCK", "/run/agent.sock"),
            ("MAX_TOKENS", "4096"),
        ];
        let secrets = Secrets::among(
            variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())),
        );
        assert_eq!(
            variables.map(|(_, value)| secrets.hide(value)),
            [
                "[secret]",
                "postgres://me:[secret]@host/db",
                "Some Person",
                "/run/agent.sock",
                "4096"
            ]
        );
    }
}
