//! The ACP client, with an agent that is a script.

use super::{add, outcomes, workspace};

const AGENT: &str = r#"
say() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
reply() { read -r request; printf '%s\n' "$request" >> ~/requests; id=${request#*\"id\":}; say "\"id\":${id%%,*},$1"; }
ask() {
    say '"id":7,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"c",'"$1"'},"options":[{"kind":"reject_once","optionId":"no"},{"kind":"allow_once","optionId":"yes"}]}'
    read -r answer; printf '%s\n' "$answer" >> ~/answers
}
reply '"result":{"protocolVersion":1}'
[ -e ~/logged-in ] || reply '"error":{"code":-32000,"message":"Authentication required"}'
reply '"result":{"sessionId":"s","configOptions":[{"id":"which","category":"model"}]}'
reply '"result":{}'
read -r prompt
ask '"kind":"execute","rawInput":{"command":"cargo test | tail"}'
ask '"kind":"execute","rawInput":{"command":"cargo test; git push"}'
ask '"kind":"edit","locations":[{"path":"'$PWD'/src/lib.rs"}]'
ask '"kind":"edit","locations":[{"path":"'$PWD'/../lib.rs"}]'
say '"id":8,"method":"fs/read_text_file"'; read -r answer; printf '%s\n' "$answer" >> ~/answers
say '"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"All is well"}}}'
keelson task done > /dev/null
say '"id":"session/prompt","result":{"usage":{"totalTokens":135,"inputTokens":100,"cachedReadTokens":40,"outputTokens":30,"thoughtTokens":5}}'
exec sleep 1000
"#;

#[test]
fn an_agent_gets_its_model_and_only_the_permissions_that_its_job_needs() {
    let repo = workspace("model = 'm'", "");
    let home = repo.beside("home");
    home.write("agent.sh", AGENT);
    repo.replace("keelson.toml", "'command'", "'acp'");
    repo.commit("Speak ACP");
    add(&repo, &["A"]);
    repo.keelson("run").exits(2).says("cannot log in (Authentication required)");
    home.write("logged-in", "");
    repo.keelson("run").succeeds();
    assert_eq!(outcomes(&repo), ["done 1"]);
    assert!(home.read("requests").contains(r#""configId":"which","value":"m""#));
    let verdict =
        |line: &str| ["\"yes\"", "\"no\"", "-32601"].into_iter().find(|it| line.contains(it));
    assert_eq!(
        String::from_iter(home.read("answers").lines().filter_map(verdict)),
        r#""yes""no""yes""no"-32601"#
    );
    let usage = &repo.json("cost")["groups"][0];
    assert_eq!(
        ["input", "cache_read", "output"].map(|it| usage[it].to_string()),
        ["60", "40", "35"]
    );
    repo.keelson("task log 1").says("All is well").says("did not permit");
}
