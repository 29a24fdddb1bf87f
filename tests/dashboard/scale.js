// Times the screens with 1,000 worktrees that each hold one of 10,000 tasks, and how soon an event is on the screen.

import { Scene } from "./scene.js";

const [WORKERS, TASKS, SAMPLES] = [1000, 10_000, 21];
const scene = new Scene({ "Cargo.toml": '[package]\nname = "storage"\nversion = "0.1.0"\n', "src/lib.rs": "" }, "");

function report(name, times) {
  times.sort((a, b) => a - b);
  console.log(`${name}: median ${times[times.length >> 1].toFixed()} ms, slowest ${times.at(-1).toFixed()} ms`);
}

async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

try {
  scene.write("../plan.md", Array.from({ length: TASKS }, (_, at) => (at % 100 ? `  - Step ${at}` : `- Part ${at}`)).join("\n"));
  for (let at = 0; at < WORKERS; at++) {
    scene.git("worktree", "add", "--quiet", "-b", `w${at}`, `../w${at}`);
    scene.write(`../w${at}/src/part${at}.rs`, `pub const PART: usize = ${at};\n`);
  }
  scene.keelson("task", "import", "../plan.md");
  for (let at = 0; at < WORKERS; at++) scene.keelson("-C", `../w${at}`, "task", "take");
  scene.write("../w0/large.txt", Array.from({ length: 1_400_000 }, (_, at) => `${at}\n`).join(""));
  await scene.serve();
  const page = await scene.browse();
  for (const screen of ["/", "/tasks", "/tasks?page=100", "/tasks?find=9999", "/agents", "/tasks/2/diff"]) {
    const times = [];
    while (times.length < 5) times.push(await timed(() => page.goto(scene.url(screen))));
    report(`opening ${screen}`, times);
  }
  await page.goto(scene.url("/"));
  const times = [];
  while (times.length < SAMPLES) {
    const text = `Is ${times.length} enough?`;
    // The page notes the time itself, since this process waits for the command.
    await page.evaluate((text) => {
      globalThis.shownAt = new Promise((resolve) => {
        const observer = new MutationObserver(() => document.body.textContent.includes(text) && resolve(Date.now()));
        observer.observe(document.body, { childList: true, subtree: true });
      });
    }, text);
    const { question } = scene.keelson("ask", text);
    times.push((await page.evaluate(() => globalThis.shownAt)) - question.asked_at);
    scene.keelson("answer", question.id, "Yes");
  }
  report("from a question's transaction to the screen", times);
} finally {
  await scene.close();
}
