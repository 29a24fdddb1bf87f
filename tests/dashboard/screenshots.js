// Retakes the README's picture. With a folder, it also saves every screen there, in both themes and at two widths.

import path from "node:path";
import { Scene } from "./scene.js";

const PLAN = `
- Store rows in pages
  - Read and write pages
  - Add a page cache
  - Check each page's checksum
- Choose a varint encoding
  rivals: 2
- Recover after a crash
  - Frame the log's records
  - Replay the log
  - Truncate the log at a checkpoint
    after: Replay the log
  - Fuzz the log's reader
    after: Replay the log
- Parse SELECT
`;
const SCRIPT = String.raw`
[ -n "$KEELSON_LENS" ] && { case $prompt in *checksum*) keelson review add pager/src/task_$(echo "$prompt" | sed -n 's/.*task_\([0-9]*\).rs.*/\1/p' | head -1).rs:2 \
  --priority 2 'The sum ignores the order of the bytes, so two swapped bytes pass' ;; esac; exec keelson review done; }
keelson usage add --model claude-haiku-4-5 --input $((KEELSON_TASK * 21000)) --output $((KEELSON_TASK * 7000)) --cache-read 900000 > /dev/null
printf 'pub fn sum_%s(page: &[u8]) -> u32 {\n    page.iter().map(|&byte| u32::from(byte)).sum()\n}\n' $KEELSON_TASK > pager/src/task_$KEELSON_TASK.rs
case $KEELSON_TASK_TITLE in
  Frame*) exec keelson ask 'Must a log written by version 1 stay readable?' --option 'Yes, migrate it' --option 'No' ;;
  *cache) echo 'Running cargo test --package pager'; exec sleep 1000 ;;
  Replay*) echo 'Reading wal/src/frame.rs'; exec sleep 1000 ;;
  Parse*) echo 'Adding a test for nested subqueries'; exec sleep 1000 ;;
esac
keelson task done`;

const files = { "Cargo.toml": '[workspace]\nmembers = ["pager", "wal", "sql"]\nresolver = "3"\n' };
for (const [name, uses, modules] of [["pager", "", "lib cache file int"], ["wal", "pager", "lib frame"], ["sql", "wal", "lib lexer parser plan eval"]]) {
  files[`${name}/Cargo.toml`] = `[package]\nname = "${name}"\nversion = "0.1.0"\n[dependencies]\n${uses && `${uses}.path = "../${uses}"`}\n`;
  for (const module of modules.split(" ")) files[`${name}/src/${module}.rs`] = `// ${name} ${module}\n`.repeat(module.length ** 2 * 8);
}
const scene = new Scene(files, SCRIPT, 'approve = true\n[review.lenses.output]\nsees = "diff"');
try {
  scene.write("../plan.md", PLAN);
  scene.keelson("task", "import", "../plan.md");
  await scene.serve();
  scene.start("run", "--jobs=8");
  await scene.until((it) => it.approvals.length === 2 && it.contests.length && it.questions.length);
  scene.keelson("land", "--approve", "keelson-task-2");
  const page = await scene.browse({ viewport: { width: 1200, height: 830 } });
  await page.goto(scene.url("/"));
  await page.screenshot({ path: path.join(import.meta.dirname, "../../docs/dashboard.png") });

  const screens = ["", "tasks", "tasks/new", "tasks/4", "tasks/4/diff", "tasks/3/log", "tasks/5", "agents", "landing", "review", "cost", "code"];
  for (const screen of process.argv[2] ? screens : []) {
    await page.goto(scene.url(`/${screen}`));
    for (const colorScheme of ["light", "dark"]) {
      for (const width of [1200, 390]) {
        await Promise.all([page.emulateMedia({ colorScheme }), page.setViewportSize({ width, height: 830 })]);
        await page.screenshot({ path: path.join(process.argv[2], `${screen.replaceAll("/", "-") || "overview"}-${colorScheme}-${width}.png`) });
      }
    }
  }
} finally {
  await scene.close();
}
