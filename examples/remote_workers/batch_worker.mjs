// An inturn worker for Node 20 or later that takes batches. It keeps balances in memory, as an
// example only.
//
//   inturn declare book --object 'account:{account}'
//   INTURN_URL=http://127.0.0.1:8080 node batch_worker.mjs
import { setTimeout as sleep } from "node:timers/promises";

const url = process.env.INTURN_URL ?? "http://127.0.0.1:8080";
const headers = { Authorization: `Bearer ${process.env.INTURN_TOKEN ?? ""}` };
const balances = new Map();
const outcomes = new Map(); // by job id, since a job can come again in another batch

// One job's work. An `error` fails that job alone.
function book({ account, cents }) {
  if (!Number.isInteger(cents)) return { error: "The cents must be a whole number." };
  const balance = (balances.get(account) ?? 0) + cents;
  if (balance < 0) return { error: `${account} has too little.` };
  balances.set(account, balance);
  return { result: balance };
}

// Each of these requests can be repeated without harm, so it is sent until a server answers it.
async function post(path, body) {
  while (true) {
    try {
      const response = await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });
      const text = await response.text();
      if (response.ok) return text && JSON.parse(text);
      console.error(text);
      if (response.status < 500) return null;
    } catch (error) {
      console.error(`The request broke: ${error.message}`);
    }
    await sleep(1000);
  }
}

while (true) {
  const batches = await post("/v1/activations", { type: "book", batch: 500, worker: "node" });
  if (!batches) break;
  for (const { key, jobs } of batches) {
    for (const job of jobs) if (!outcomes.has(job.id)) outcomes.set(job.id, book(job.payload));
    await post(`/v1/activations/${key}/complete`, { results: jobs.map((job) => outcomes.get(job.id)) });
    console.log(`Booked ${jobs.length} in one batch.`);
  }
}
process.exit(1); // the server has refused a request, and has said why
