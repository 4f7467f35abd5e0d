// An inturn worker for Node 20 or later, with no dependencies. It runs ten jobs at once.
//
//   inturn declare greet --object 'person:{name}'
//   INTURN_URL=http://127.0.0.1:8080 node worker.mjs
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

const url = process.env.INTURN_URL ?? "http://127.0.0.1:8080";
const headers = { Authorization: `Bearer ${process.env.INTURN_TOKEN ?? ""}` };
const timeout_ms = 10_000; // short, so that a dead worker's jobs soon run elsewhere

// Throw this to wait without using an attempt, as after a 429 from another service.
class RetryLater {
  constructor(ms) {
    this.ms = ms;
  }
}

// The job's work. `signal` aborts if the job is cancelled or taken back.
async function greet({ name, pause_ms = 0, not_before = 0 }, signal) {
  if (typeof name !== "string") throw new Error("The name must be a string.");
  if (Date.now() < not_before) throw new RetryLater(not_before - Date.now());
  await sleep(pause_ms, null, { signal });
  return `Hello, ${name}!`;
}

const post = (path, body) => fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });

// Repeating a report is harmless, so it is safe to retry.
async function report(job, action, body) {
  for (let tries = 0; tries < 10; tries++) {
    const response = await post(`/v1/activations/${job.key}/${action}`, body).catch(() => null);
    const problem = await response?.text().catch(() => "");
    if (problem) console.error(problem);
    if (response?.status < 500) return response;
    await sleep(1000);
  }
}

async function run(job) {
  const stop = new AbortController();
  const renewal = setInterval(async () => {
    const response = await report(job, "extend", { timeout_ms });
    if (response?.status === 409 || response?.headers.has("Inturn-Stopping")) stop.abort();
  }, timeout_ms / 4);
  try {
    await report(job, "complete", { result: await greet(job.payload, stop.signal) });
  } catch (error) {
    if (error instanceof RetryLater) await report(job, "yield", { retry_after_ms: error.ms });
    else await report(job, "fail", { error: String(error), traceback: error.stack });
  } finally {
    clearInterval(renewal);
  }
}

while (true) {
  try {
    const stream = await post("/v1/streams", { type: "greet", worker: "node", capacity: 10, timeout_ms });
    if (!stream.ok) throw new Error(await stream.text());
    for await (const line of createInterface({ input: Readable.fromWeb(stream.body) })) {
      if (line) run(JSON.parse(line)); // not awaited: the server keeps to the capacity
    }
  } catch (error) {
    console.error(`The stream broke: ${error.message}`);
  }
  await sleep(1000);
}
