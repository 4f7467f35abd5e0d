// Works and produces jobs with @camunda8/orchestration-cluster-api, which checks every answer.
import createCamundaClient from "@camunda8/orchestration-cluster-api";

const [address, token, jobType] = process.argv.slice(2);
const client = createCamundaClient({
  config: {
    CAMUNDA_REST_ADDRESS: address,
    CAMUNDA_AUTH_STRATEGY: "BASIC",
    CAMUNDA_BASIC_AUTH_USERNAME: "js",
    CAMUNDA_BASIC_AUTH_PASSWORD: token,
    CAMUNDA_SDK_VALIDATION: "strict",
  },
});
const waited = new Set();

async function jobHandler(job) {
  const { act, n } = job.variables;
  if (act === "throw") return job.error({ errorCode: "NO_FUNDS", errorMessage: "too poor" });
  if (act === "fail") throw new Error("no luck");
  if (act === "wait" && !waited.has(job.processInstanceKey)) {
    waited.add(job.processInstanceKey);
    return job.fail({ errorMessage: "429", retries: job.retries, retryBackOff: 10 });
  }
  await client.updateJob({ jobKey: job.jobKey, changeset: { timeout: 600_000 } });
  return job.complete({ double: 2 * n, attempt: job.customHeaders.attempt, retries: job.retries });
}

const create = (fields) =>
  client.createProcessInstance({ processDefinitionId: jobType, variables: { n: 21 }, ...fields });

const version = (await client.getTopology()).gatewayVersion;
const { processInstanceKey } = await create();
await client.cancelProcessInstance({ processInstanceKey });
const again = await client.cancelProcessInstance({ processInstanceKey }).catch((e) => e.title);
const undeclared = await create({ processDefinitionId: "nobodys" }).catch((e) => e.title);
client.createJobWorker({ jobType, jobHandler, maxParallelJobs: 10, jobTimeoutMs: 60_000 });
const { variables } = await create({ awaitCompletion: true, requestTimeout: 60_000 });
console.log("saw", JSON.stringify({ version, again, undeclared, double: variables.double }));
